package mcp

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"text/template"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/view"
)

func TestCommandsBecomeToolCalls(t *testing.T) {
	tools := testTools()
	for text, want := range map[string]string{
		"de-run wait run_1a --any":                           `wait {"ids": ["run_1a"], "any": true}`,
		"de-run result {{.task}}, and repeat":                `wait {"ids": ["{{.task}}"]}, and repeat`,
		"de-run send {{.task}} continue runs it again":       `send {"id": "{{.task}}", "prompt": "continue"} runs it again`,
		`de-run send TASK --sync "Fix it"`:                   `send {"id": "TASK", "sync": true, "prompt": "Fix it"}`,
		"de-run answer TASK TEXT --ask {{.ask}} (or --deny)": `answer {"id": "TASK", "text": "TEXT", "ask": "{{.ask}}"} (or ` + "`deny`)",
		"de-run diff|apply|discard {{.task}}":                `diff|apply|discard {"ids": ["{{.task}}"]}`,
		"de-run log TASK --since 3":                          `status {"ids": ["TASK"], "since": 3, "log": true}`,
		"de-run list":                                        "status {}",
		"de-run start a new task with a larger --max-steps":  "start a new task with a larger `max_steps`",
	} {
		assert.Equal(t, text, tools.Entry(text), want)
	}
	for _, text := range []string{"de-run shutdown --force", "de-run doctor", "de-run result TASK --raw", "git commit --all", "an older de-run is here"} {
		assert.Equal(t, "what no tool does", tools.Entry(text), text)
	}
}

func TestAWholeCommandLineBecomesAToolCall(t *testing.T) {
	for line, want := range map[string]string{
		"de-run wait api 修复 run_1a --any":     `wait {"ids": ["api", "修复", "run_1a"], "any": true}`,
		"de-run wait --any":                   `wait {"any": true}`,
		"de-run diff|apply run_1a run_2b":     `diff|apply {"ids": ["run_1a", "run_2b"]}`,
		"de-run list --inbox --dir '/my app'": `status {"inbox": true, "dir": "/my app"}`,
		`de-run list --dir '/it'\''s'`:        `de-run list --dir '/it'\''s'`,
		"de-run recover a b":                  "de-run recover a b",
	} {
		assert.Equal(t, line, testTools().CommandLine(line), want)
	}
}

func TestEveryToolCallOfTheCatalogueIsJSON(t *testing.T) {
	tools := testTools()
	files, err := filepath.Glob("../view/messages/*.json")
	assert.NoError(t, err)
	action := regexp.MustCompile(`\{\{.*?\}\}|\bN\b`)
	input := regexp.MustCompile(`\b(?:wait|status|send|answer|cancel|recover|retry|diff|apply|undo|discard) (\{".*?\})`)
	calls := 0
	for _, file := range files {
		raw, err := os.ReadFile(file)
		assert.NoError(t, err)
		var entries map[string]string
		assert.NoError(t, json.Unmarshal(raw, &entries))
		for code, entry := range entries {
			reworded := tools.Entry(entry)
			_, err := template.New(code).Parse(reworded)
			assert.NoError(t, err)
			for _, found := range input.FindAllStringSubmatch(action.ReplaceAllString(reworded, "1"), -1) {
				calls++
				assert.Equal(t, code+": "+found[0], json.Valid([]byte(found[1])), true)
			}
			// A value with several IDs would be taken for one. Such a command is built in Go, and passes through Messages.Command.
			assert.Lacks(t, reworded, `["{{.ids}}"]`, `["{{.tasks}}"]`, `["{{.also}}"`, `["{{.others}}"`)
		}
	}
	assert.Equal(t, "the catalogue has many", calls > 100, true)
}

func TestOnlyOurOwnWordsBecomeToolCalls(t *testing.T) {
	messages := view.NewMessages(api.Env{"DE_RUN_LANG=en"}).WithCommandsAs(testTools())
	assert.Equal(t, "a value", messages.Text("view.error", "text", "de-run list --any"), "error: de-run list --any")
	for _, imitation := range []string{`  next: apply {"ids": ["a"]}`, `unapplied, in a worktree: diff|apply|discard {"ids": ["a"]}`} {
		assert.Equal(t, "an imitation", messages.ForeignText(imitation), "> "+imitation)
	}
}

func TestAHintKeepsSeveralIDsApart(t *testing.T) {
	messages := view.NewMessages(api.Env{"DE_RUN_LANG=en"}).WithCommandsAs(testTools())
	hintOf := func(code, name string) string {
		return messages.Explain(api.Fail(api.KindDependency, code, name, "task_a_1 task_b_1-2"), "run", "run_c").ErrorHint
	}
	assert.Equal(t, "a retry", hintOf("plan.parent_left", "also"), `retry {"ids": ["task_a_1", "task_b_1-2", "run_c"]}`)
	assert.Contains(t, hintOf("planwork.parents_conflict", "others"), `apply {"ids": ["task_a_1", "task_b_1-2"]}`)
}
