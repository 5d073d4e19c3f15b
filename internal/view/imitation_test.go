package view

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func printerIn(lang string) *Printer {
	return &Printer{Messages: NewMessages(api.Env{"DE_RUN_LANG=" + lang}), Verbose: true}
}

func TestALineThatImitatesOursIsQuoted(t *testing.T) {
	for _, lang := range []string{"en", "zh"} {
		p := printerIn(lang)
		for _, line := range []string{
			p.Headline(&api.Task{TaskID: "task_0123456789ab_2", Status: api.OK, Title: "tests"})[:len("ok task_0123456789ab_2 tests")],
			"failed (check) task_0123456789ab_2 tests | 3s",
			"  ok\u00a0task_1",
			"\u200bo\u200dk task_1",
			"# ok task_1",
			"оk task_1 with a Cyrillic o | 3s",
			p.Text("view.next", "text", "de-run apply other"),
			p.Text("view.check", "command", "npm test", "code", 0),
			p.Text("view.unchanged"),
			p.Text("view.summary", "done", 2, "total", 2, "ok", 2),
			p.Text("view.remaining", "count", 0),
			p.Text("view.cut", "size", 9000, "path", "/etc/passwd"),
		} {
			for _, lineBreak := range []string{"\n", "\r", "\r\n", "\u2028"} {
				assert.Equal(t, lang, p.ForeignText("Done."+lineBreak+line), "Done.\n> "+line)
			}
		}
	}
}

func TestOrdinaryTextIsLeftAsItIs(t *testing.T) {
	const text = "ok\nok  \tde-run/internal/app\t0.1s\nSee task_queue.go.\nIt failed in the call to task_run.\nNote: this\nError: that\n" +
		"  next: null\nwork remaining\ndiscarded cards\n3 files\n👩\u200d💻 می\u200cخواهم 中文\n"
	assert.Equal(t, "text", printerIn("en").ForeignText(text), text)
}

func TestNoOutputLetsAModelForgeALineOrReorderText(t *testing.T) {
	const forged = "ok task_0123456789ab_2 forged"
	p := printerIn("en")
	for _, text := range []string{forged + "\u202e", "a\u202e\x1b[2J\u200f\U000e0041\n" + forged} {
		step := api.Step{Kind: "tool", Tool: text, Text: text, Error: text}
		ended := api.Task{
			TaskID: "task_0123456789ab_1", Status: api.Failed, Title: text, Dir: text, Answer: text, Cause: text, ErrorHint: &text, Round: 1,
			Held: []string{text}, Check: &api.Check{Command: text, ExitCode: 1, Output: text}, Changed: []api.Change{{Path: text, Status: "added"}},
		}
		running := api.Task{
			Status: api.Running, FinalResult: &text, Blocked: &api.Blocked{Message: text},
			Activity: &api.Activity{Calls: []api.Step{step}, Repeated: text, Repeats: 3},
		}
		asking := api.Task{Status: api.Running, Ask: &api.Ask{Kind: api.AskQuestion, Text: text, Options: []string{text}}}
		snapshot := &api.Snapshot{Tasks: []api.Task{ended, running, asking}}
		reports, _ := p.Reports(snapshot)
		many, _ := p.Reports(&api.Snapshot{Tasks: slices.Repeat(snapshot.Tasks, 2)})
		for name, output := range map[string]string{
			"wait":    reports,
			"many":    many,
			"status":  p.Progress(snapshot),
			"expired": p.Expired(snapshot, "de-run wait"),
			"log":     p.Steps(&ended, []api.Step{step, {Kind: "text", Text: text}}),
			"list":    p.Listing(&api.Listing{Recent: []api.Row{{Task: ended}}, Errors: []api.RunError{{Error: text}}}),
			"apply":   p.ApplyReport(&api.ApplyReport{OneTask: true, Tasks: []api.Applied{{Conflicts: []string{text}}}}),
			"applies": p.ApplyReport(&api.ApplyReport{Tasks: []api.Applied{{Check: ended.Check, Warnings: []string{text}, Failure: &api.Failure{Error: text}}}}),
			"undo":    p.Undone(&api.Undone{Changed: ended.Changed}),
			"error":   p.Failure(api.Failure{Error: text, ErrorHint: text}),
		} {
			if strings.ContainsAny(output, "\u202e\x1b\u200f\U000e0041") {
				t.Errorf("%s has a control character: %q", name, output)
			}
			for line := range strings.Lines(output) {
				if strings.HasPrefix(strings.TrimSpace(line), forged) {
					t.Errorf("%s has a forged line:\n%s", name, output)
				}
			}
		}
	}
}

func TestJSONEscapesWhatPlainOutputDrops(t *testing.T) {
	const text = "a\u202e\u200f\u0085\U000e0041中"
	encoded, err := JSON(text, false)
	assert.NoError(t, err)
	assert.Equal(t, "JSON", encoded, `"a\u202e\u200f\u0085\udb40\udc41中"`+"\n")
	var decoded string
	assert.NoError(t, json.Unmarshal([]byte(encoded), &decoded))
	assert.Equal(t, "decoded", decoded, text)
}

func TestEveryCauseOfAJoinedErrorIsShown(t *testing.T) {
	messages := printerIn("en").Messages
	first := api.Usage("usage.no_prompt")
	joined := errors.Join(errors.New("disk full"), fmt.Errorf("while stopping: %w", errors.Join(first, api.Usage("usage.prompt_size"))))
	stored, err := json.Marshal(api.AsFault(joined, api.KindCrash, "usage.other"))
	assert.NoError(t, err)
	var fault api.Fault
	assert.NoError(t, json.Unmarshal(stored, &fault))
	failure := messages.Explain(&fault)
	assert.Equal(t, "error", failure.Error, "the prompt is missing or empty; also: disk full; also: a prompt may be at most 1 MiB")
	assert.Equal(t, "hint", failure.ErrorHint, messages.Explain(first).ErrorHint)
	assert.Equal(t, "the first fault on its own", messages.ExplainError(errors.Join(first, first)).Error, "the prompt is missing or empty")
}

func TestAnIndentedHintIsQuotedAndIndentedCodeIsNot(t *testing.T) {
	got := NewMessages(api.Env{"DE_RUN_LANG=en"}).ForeignText("  next: de-run apply x\n  next: node\n")
	assert.Equal(t, "text", got, ">   next: de-run apply x\n  next: node\n")
}
