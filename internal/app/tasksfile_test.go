package app

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"de-run/internal/api"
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
	parser := tasksFileParser{fileName: "t.json", defaults: defaults}
	inputs, err := parser.parse(text)
	return inputs, parser.warnings, err
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func equivalentFiles() map[string]string {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTasks) }
	return map[string]string{
		"clean":           cleanTasks,
		"BOM":             "\ufeff" + cleanTasks,
		"UTF-16LE":        utf16(unicode.LittleEndian, unicode.UseBOM, edit("\n", "\r\n")),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM, cleanTasks),
		"CR and comments": "// first\r" + edit("\n", " // note\r") + " /* block */ // last",
		"trailing commas": edit("}\n]", ",},\n]"),
		"key case":        edit(`"dir"`, `"Dir"`, `"prompt"`, `"PROMPT"`, "read_only", "readOnly", "max_steps", "Max-Steps"),
		"wrapped":         `{"Tasks": ` + cleanTasks + `}`,
		"numbers":         edit(": 5", `: "5"`, ": 60", ": 60.0"),
		"nulls":           edit(`"b",`, `"b", "session": null, "title": null,`),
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

		``:                                     "usage.syntax",
		"[\n{prompt: 1}]":                      "line 2, column 2",
		`[{"dir": "C:\Users"}]`:                "usage.syntax",
		`[]`:                                   "usage.no_tasks",
		`["text"]`:                             "usage.not_object",
		`[{"promt": "x"}]`:                     "meant:prompt",
		`[{"dri": "x"}]`:                       "meant:dir",
		`[{"session_id": "x"}]`:                "meant:session",
		`[{"readonyl": true}]`:                 "meant:read_only",
		`[{"dir": "a", "DIR": "b"}]`:           "usage.key_twice",
		`[{"read_only": "true"}]`:              "usage.want_bool",
		`[{"timeout": 1.5}]`:                   "usage.want_number",
		`[{"timeout": "5m"}]`:                  "usage.want_number",
		`[{"prompt": ["a"]}]`:                  "usage.want_text",
		`[{"prompt": "\ud83d"}]`:               "usage.surrogate",
		`{"read_only": true, "tasks": [1]}`:    "usage.key_outside",
		strings.Repeat("[", maxTasksFileBytes): "usage.nesting",
	} {
		if _, _, err := readTasks(raw, api.TaskInput{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %s", raw, err, want)
		}
	}
}

func FuzzTasksFile(f *testing.F) {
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
		for _, input := range inputs {
			badSchema := input.Schema != nil && !json.Valid(input.Schema)
			if badSchema || !utf8.ValidString(input.Prompt+input.Dir) {
				t.Fatalf("an input that cannot be sent: %+v", input)
			}
		}
	})
}
