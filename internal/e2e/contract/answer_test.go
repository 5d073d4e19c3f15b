package contract

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestPairedBatchWritesInEachDirectory(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		plain := c.InNewDir("plain")
		chinese := c.InNewDir("鸿蒙 项目+100%")
		first := model.Script(kit.Bash("echo one > out.txt"), kit.Say("first"))
		file := "out.txt"
		if !c.Home.Engine.Can(kit.RelativePaths) {
			file = chinese.Path(file)
		}
		second := model.Script(kit.Reply{Text: "Let me look.", Tools: kit.Write(file, "二").Tools}, kit.Say("最终报告"))
		out := c.Run(0, "run", "--dir", plain.Dir, "--prompt", first.Prompt, "--dir", chinese.Dir, "--prompt", second.Prompt, "--wait", "--json")
		var s api.Snapshot
		assert.NoError(t, json.Unmarshal([]byte(out.Stdout), &s))
		assert.Contains(t, out.Stderr, s.RunID)
		assert.Contains(t, out.Stdout, "最终报告")
		assert.Equal(t, "summary", s.Summary, api.Summary{Total: 2, OK: 2, Done: 2, Parallel: 2})
		assert.Equal(t, "files", plain.Read("out.txt")+chinese.Read("out.txt"), "one\n二")
		task := s.Tasks[1]
		assert.Equal(t, "texts", []string{task.Title, task.Answer, *task.FinalResult}, []string{"鸿蒙 项目+100%", "最终报告", "Let me look.\n\n最终报告"})
		assert.Equal(t, "calls", task.TotalActions, 1)
		if c.Home.Engine.Can(kit.CallNews) {
			assert.Equal(t, "actions and tokens", []any{task.Actions, *task.Tokens}, []any{map[string]int{"write": 1}, 24})
		}
		assert.Equal(t, "changed outside git", task.Changed, nil)
		assert.Equal(t, "worker_alive", s.WorkerAlive, false)
		assert.Contains(t, c.Read(s.Log), "serve.log")
	})
}

func TestNoOKWithoutACompleteAnswer(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		for name, replies := range map[string][]kit.Reply{
			"narration, then nothing": {{Text: "Let me look.", Tools: kit.Bash("true").Tools}, {}},
			"only white space":        {kit.Say(" \n")},
			"length":                  {{Text: "half a", Finish: "length"}},
			"a cut stream":            {{Text: "half a", Finish: "cut", Repeat: true}},
			"endless compaction":      {{Text: "again", Tokens: 99000, Repeat: true}},
		} {
			t.Log(name)
			script := model.Script(replies...)
			task := c.RunToEnd(api.Incomplete, script, "--retries", "0")
			harness.FailedWith(t, task, api.KindNoAnswer)
			calls := script.Calls()
			c.Run(0, "send", task.TaskID, model.Script(kit.Say("whole")).Prompt, "--wait")
			assert.Equal(t, name+": calls after the end", script.Calls(), calls)
		}
		harness.FailedWith(t, c.RunToEnd(api.Failed, model.Script(kit.Reply{Text: "bad", Finish: "content_filter"})), api.KindProvider)

		// A stop that comes with a tool call is not the end.
		task := c.RunToEnd(api.OK, model.Script(kit.Reply{Text: "first", Tools: kit.Bash("true").Tools, Finish: "stop"}, kit.Say("last")))
		assert.Equal(t, "answer", task.Answer, "last")
	})
}

// The engine streams the first half, calls the model again, and stores only the second try.
func TestTextOfABrokenCallIsNoAnswer(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		for second, status := range map[string]api.Status{"": api.Incomplete, "whole": api.OK} {
			gate := make(chan struct{})
			id := c.Start(model.Script(kit.Reply{Text: "half a", Finish: "reset", Gate: gate}, kit.Say(second)))
			c.Await(id, func(t api.Task) bool { return *t.FinalResult == "half a" })
			close(gate)
			assert.Equal(t, "answer", c.AwaitEnd(status, id).Answer, second)
		}
	})
}

// numberedLines has 16 bytes in each line. They all differ, since an agent may stop a model that repeats itself.
func numberedLines(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "%015d\n", i)
	}
	return lines.String()
}

func TestHugeEventsHarmNoTask(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
		gate := make(chan struct{})
		big := numberedLines(200_000)
		neighbour := model.Script(kit.Reply{Text: "unharmed", Gate: gate})
		id := c.Start(neighbour)
		harness.AwaitCalls(t, neighbour, 1)
		task := c.RunToEnd(api.OK, model.Script(kit.Write(filepath.Join(t.TempDir(), "big"), big), kit.Say(big)))
		assert.Equal(t, "the answer's length", len(task.Answer), len(big)-1)
		close(gate)
		assert.Equal(t, "the neighbour", c.AwaitEnd(api.OK, id).Answer, "unharmed")
	})
}
