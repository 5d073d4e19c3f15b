package app

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

const cleanTasks = `[
  {"dir": "鸿蒙 app", "prompt": "line one\r\n// not a comment", "read_only": true, "max_steps": 5},
  {"dir": "b", "prompt": "two", "timeout": 60, "schema": {"type": "object"}}
]`

func readTasks(raw string, defaults api.TaskInput) ([]api.TaskInput, []api.Message, error) {
	text, err := decodeText([]byte(raw), "t.json")
	if err != nil {
		return nil, nil, err
	}
	file, err := parseTasksFile(text, "t.json")
	if err != nil {
		return nil, nil, err
	}
	inputs := slices.Repeat([]api.TaskInput{defaults}, len(file.tasks))
	err = file.applyTo(inputs)
	return inputs, file.warnings(), err
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func equivalentFiles() map[string]string {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTasks) }
	return map[string]string{
		"clean":                cleanTasks,
		"BOM":                  "\ufeff" + cleanTasks,
		"UTF-16LE":             utf16(unicode.LittleEndian, unicode.UseBOM, edit("\n", "\r\n")),
		"UTF-16BE":             utf16(unicode.BigEndian, unicode.UseBOM, cleanTasks),
		"CR and comments":      "// first\r" + edit("\n", " // note\r") + " /* block */ // last",
		"trailing commas":      edit("}\n]", ",},\n]"),
		"key case":             edit(`"dir"`, `"Dir"`, `"prompt"`, `"PROMPT"`, "read_only", "readOnly", "max_steps", "Max-Steps"),
		"wrapped":              `{"Tasks": ` + cleanTasks + `}`,
		"fenced":               "```json\r\n" + cleanTasks + "\r\n```\r\n",
		"JSON Lines":           edit("[\n", "", "},\n", "}\r\n\n", "\n]", "\n"),
		"lines, with comments": edit("[\n", "// a [list]\n", "},\n", "} // it's \"{\n", "\n]", ""),
		"lines, with commas":   edit("[\n", "", "\n]", ","),
		"as jq prints them":    edit("[\n", "", "},\n", "\n}\n", "\n]", "", `", "`, "\",\n\""),
		"defaults":             `{"defaults": {"read_only": true, "dir": "b"}, "tasks": ` + edit(`"read_only": true, `, "", `"dir": "b"`, `"read_only": false`) + `}`,
		"an alias":             edit(`"timeout"`, `"round-timeout"`),
		"numbers":              edit(": 5", `: "5"`, ": 60", ": 60.0"),
		"nulls":                edit(`"b",`, `"b", "session": null, "title": null,`),
	}
}

func TestEquivalentFilesGiveTheSameTasks(t *testing.T) {
	defaults := api.TaskInput{Options: api.Options{Model: "p/m", Timeout: 10}}
	want := []api.TaskInput{
		{Dir: "鸿蒙 app", Prompt: "line one\r\n// not a comment", Options: api.Options{ReadOnly: true, MaxSteps: 5, Model: "p/m", Timeout: 10}},
		{Dir: "b", Prompt: "two", Options: api.Options{Timeout: 60, Model: "p/m", Schema: json.RawMessage(`{"type":"object"}`)}},
	}
	for name, raw := range equivalentFiles() {
		inputs, warnings, err := readTasks(raw, defaults)
		if diff := cmp.Diff(want, inputs); err != nil || warnings != nil || diff != "" {
			t.Errorf("%s: %v, %v\n%s", name, err, warnings, diff)
		}
	}
	inputs, warnings, err := readTasks(`{"prompt": "alone", "task": "T-1", "notes": []}`, api.TaskInput{})
	if err != nil || len(inputs) != 1 || inputs[0].Prompt != "alone" || len(warnings) != 2 {
		t.Errorf("a single object with other keys: %v, %v, %v", inputs, warnings, err)
	}
}

func TestBadFilesNameTheirCause(t *testing.T) {
	for raw, want := range map[string]string{
		"[{\"prompt\": \"\xc4\xe3\"}]":                         "usage.encoding",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM, "[{}]"): "usage.encoding",

		``:                                          "input.empty",
		" \n// nothing\n# yet\n":                    "input.empty",
		"```json\n```":                              "input.empty",
		"# tasks\n- prompt: a\n  dir: b":            "input.yaml",
		"```yaml\ntasks:\n  - prompt: a\n```":       "input.yaml",
		"[[tasks]]\nprompt = \"a\"":                 "input.toml",
		"Fix the tests.":                            "input.not_json",
		"```\n[{}]\n```\n```\n[{}]\n```":            "input.not_json",
		"# tasks\n[{}]":                             "input.hash_comment",
		"[{\"prompt\": \"a\" # why\n}]":             "input.hash_comment",
		`[{"prompt": "a"`:                           "input.cut_short",
		`[{"read_only": True}]`:                     "input.python_literal",
		`[{"prompt": "a" "dir": "b"}]`:              "input.json_syntax",
		`[{'prompt': 'a'}]`:                         "usage.syntax",
		"{}\n{}\n{prompt: 1}":                       "line 3",
		"{}\n{\"prompt\": \"a\"":                    "input.cut_short",
		"Here:\n```\n[\n{prompt: 1}]\n```":          "line 4",
		`{"defaults": [], "tasks": [{}]}`:           "usage.not_object",
		`{"default": {"ask": true}, "tasks": [{}]}`: "meant:defaults",
		`{"readonyl": true, "tasks": [{}]}`:         "meant:read_only",
		`{"max_parallel": 1, "tasks": [{}]}`:        "input.key_is_flag",
		`[{"timeout": 1, "round_timeout": 2}]`:      "usage.key_twice",
		"[\n{prompt: 1}]":                           "line 2, column 2",
		`[{"dir": "C:\Users"}]`:                     "usage.syntax",
		`[]`:                                        "usage.no_tasks",
		`["text"]`:                                  "usage.not_object",
		`[{"promt": "x"}]`:                          "meant:prompt",
		`[{"dri": "x"}]`:                            "meant:dir",
		`[{"session_id": "x"}]`:                     "meant:session",
		`[{"readonyl": true}]`:                      "meant:read_only",
		`[{"dir": "a", "DIR": "b"}]`:                "usage.key_twice",
		`[{"read_only": "true"}]`:                   "usage.want_bool",
		`[{"timeout": 1.5}]`:                        "usage.want_number",
		`[{"timeout": "5m"}]`:                       "usage.want_number",
		`[{"prompt": ["a"]}]`:                       "usage.want_text",
		`[{"prompt": "\ud83d"}]`:                    "usage.surrogate",
		`{"read_only": true, "tasks": [1]}`:         "usage.key_outside",
		strings.Repeat("[", maxTasksFileBytes):      "usage.nesting",
	} {
		if _, _, err := readTasks(raw, api.TaskInput{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %s", raw, err, want)
		}
	}
}

func TestAnUnknownKeyIsRefusedIfIgnoringItCouldDoHarm(t *testing.T) {
	for member, want := range map[string]string{
		`"isolation": "worktree"`:          "input.key_protection",
		`"verify": "npm test"`:             "input.key_protection",
		`"allowedTools": []`:               "input.key_protection",
		`"can_write": false`:               "input.key_protection",
		`"TEST_CMD": "make"`:               "input.key_protection",
		`"只读": true`:                       "input.key_protection",
		`"do_not_modify": ["a"]`:           "input.key_protection",
		`"must_pass": "make"`:              "input.key_protection",
		`"repo": "../api"`:                 "input.key_place",
		`"working-directory": "api"`:       "input.key_place",
		`"baseBranch": "main"`:             "input.key_place",
		`"depends_on": ["a"]`:              "input.key_order",
		`"blockedBy": 1`:                   "input.key_order",
		`"options": {"read_only": true}`:   "input.key_nested",
		`"config": {"run": {"repo": "a"}}`: "input.key_place",

		`"locks": ["db"]`: "usage.key_misspelt",
		`"aftr": "a"`:     "usage.key_misspelt",
		`"sandbx": true`:  "usage.key_misspelt",

		`"files": ["a.ts"]`:                    "",
		`"attempt": 2`:                         "",
		`"after_all": "make clean"`:            "",
		`"entries": 3`:                         "",
		`"block": 1`:                           "",
		`"later": true`:                        "",
		`"meta": {"file": "a.ts"}`:             "",
		`"version": 1`:                         "",
		`"module": "cart"`:                     "",
		`"id": 1`:                              "",
		`"description": "Check the repo"`:      "",
		`"priority": "high"`:                   "",
		`"tags": ["test"]`:                     "",
		`"latest": true`:                       "",
		`"meta": {"title": "a", "owner": "b"}`: "",
		`"depends_on": []`:                     "",
		`"isolation": null`:                    "",
	} {
		for _, layout := range []string{`[{@}]`, `{"defaults": {@}, "tasks": [{}]}`, `{@, "tasks": [{}]}`} {
			raw := strings.Replace(layout, "@", member, 1)
			_, warnings, err := readTasks(raw, api.TaskInput{})
			code := ""
			if fault, ok := errors.AsType[*api.Fault](err); ok {
				code = fault.Code
			}
			assert.Equal(t, raw, code, want)
			if want == "" && len(warnings) != 1 && !strings.HasSuffix(member, "null") {
				t.Errorf("%s has the warnings %v", raw, warnings)
			}
		}
	}
}

func TestAnIgnoredKeyThatIsCloseToAnOptionNamesIt(t *testing.T) {
	inputs, warnings, err := readTasks(`{"files": ["a.ts"], "afterAll": true}`, api.TaskInput{})
	assert.NoError(t, err)
	assert.Equal(t, "inputs", inputs, []api.TaskInput{{}})
	assert.Equal(t, "warnings", warnings, []api.Message{
		api.NewMessage("input.key_is_no_order", "file", "t.json", "key", "afterAll"),
		api.NewMessage("input.key_ignored_near", "file", "t.json", "key", "files", "meant", "file"),
	})
}

func TestNothingInAFileIsIgnoredInSilence(t *testing.T) {
	_, warnings, err := readTasks("Do these:\n```\n"+`{"k1":1,"k2":1,"k3":1,"k4":1,"k5":1,"k6":1,"k7":1}`+"\n```", api.TaskInput{})
	assert.NoError(t, err)
	assert.Equal(t, "first", warnings[0].Code, "input.outside_fence")
	assert.Equal(t, "last", warnings[len(warnings)-1], api.NewMessage("input.more_keys_unknown", "file", "t.json", "count", 2))
}

func TestATasksOwnChecksReplaceAllOthers(t *testing.T) {
	fromFlags := api.TaskInput{Options: api.Options{Check: "a", MoreChecks: []string{"b"}}}
	inputs, _, err := readTasks(`[{}, {"check": "c"}, {"check": ["c", "d"]}, {"check": ""}]`, fromFlags)
	assert.NoError(t, err)
	for i, want := range [][]string{{"a", "b"}, {"c"}, {"c", "d"}, nil} {
		assert.Equal(t, "checks", inputs[i].Checks(), want)
	}
}

func FuzzTasksFile(f *testing.F) {
	f.Add(`{"notes": {"a": {"repo": 1}}, "defaults": {"check": ["a", "b"]}, "tasks": [{"checks": []}]}`)
	for _, raw := range equivalentFiles() {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		inputs, _, err := readTasks(raw, api.TaskInput{})
		if err != nil {
			if fault, ok := errors.AsType[*api.Fault](err); !ok || fault.Kind != api.KindUsage {
				t.Fatalf("not a usage error: %v", err)
			}
			return
		}
		if len(inputs) == 0 || len(inputs) > maxTasks {
			t.Fatalf("%d tasks", len(inputs))
		}
		if isPlainJSON := json.Valid([]byte(raw)); isPlainJSON {
			fenced, _, err := readTasks("```json\n"+raw+"\n```", api.TaskInput{})
			if diff := cmp.Diff(inputs, fenced); err != nil || diff != "" {
				t.Fatalf("in a fence: %v\n%s", err, diff)
			}
		}
		for _, input := range inputs {
			badSchema := input.Schema != nil && !json.Valid(input.Schema)
			if badSchema || !utf8.ValidString(input.Prompt+input.Dir) {
				t.Fatalf("an input that cannot be sent: %+v", input)
			}
		}
	})
}
