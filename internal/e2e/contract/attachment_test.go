package contract

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAttachedFilesReachAModelThatCanSeeThem(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		// The engine's read tool would cut this text, for its lines and for the length of its last.
		text := strings.Repeat("第一行\r\n", 3000) + strings.Repeat("long ", 20000) + "@secret.txt !`echo run` the end"
		picture, pictureURL := kit.Picture(8)
		folder := t.TempDir()
		script := model.Script(kit.Say("seen"))
		blind := c.RunToEnd(api.Failed, script, "--file", c.Write(folder+"/notes.txt", text), "--file", c.Write(folder+"/shot.png", picture))
		harness.FailedWith(t, blind, api.KindModel)
		assert.Equal(t, "calls to the model that cannot see", script.Calls(), 0)

		task := c.Task(0, "retry", blind.TaskID, "--model", "mock/alt", "--wait")
		assert.Equal(t, "answer and prompt", []string{task.Answer, *task.Prompt}, []string{"seen", script.Prompt})
		request := script.Requests()[0]
		assert.Equal(t, "the text is whole", strings.Contains(request.Last("user"), text), true)
		assert.Equal(t, "pictures", request.Pictures, []string{pictureURL})
	})
}

func TestSteeredFilesAreShownOnce(t *testing.T) {
	onEnginesWith(t, kit.Steering, func(t *testing.T, c harness.Caller) {
		picture, pictureURL := kit.Picture(8)
		laterPicture, laterURL := kit.Picture(9)
		folder := t.TempDir()
		steer := func(id, text, picture string) {
			c.Run(0, "send", id, text, "--steer", "--file", c.Write(folder+"/notes.txt", "NOTES "+text), "--file", c.Write(folder+"/shot.png", picture))
			harness.Eventually(t, "the engine to store "+text, func() bool { return strings.Contains(c.Run(0, "log", id).Stdout, "steered: "+text) })
		}
		first, second := make(chan struct{}), make(chan struct{})
		script := model.Script(kit.Reply{Text: "too early", Gate: first}, kit.Reply{Status: 400, Text: "no", Gate: second}, kit.Say("done"))
		id := c.Start(script, "--model", "mock/alt")
		harness.AwaitCalls(t, script, 1)
		steer(id, "ONE", picture)
		assert.Contains(t, c.Run(0, "log", id).Stdout, "notes.txt", "shot.png")
		close(first)
		harness.AwaitCalls(t, script, 2)
		steer(id, "TWO", laterPicture)
		close(second)
		c.AwaitEnd(api.Failed, id)
		c.Run(0, "retry", id, "--wait")
		requests := script.Requests()
		assert.Equal(t, "pictures", [][]string{requests[1].Pictures, requests[2].Pictures}, [][]string{{pictureURL}, {pictureURL, laterURL}})
		assert.Equal(t, "times shown", [][]int{script.TimesShown("NOTES ONE"), script.TimesShown("NOTES TWO")}, [][]int{{0, 1, 1}, {0, 0, 1}})
	})
}

func TestACommandsOutputIsShownWhileItRunsAndAfterwards(t *testing.T) {
	onEnginesWith(t, kit.LiveOutput, func(t *testing.T, c harness.Caller) {
		release := t.TempDir() + "/go"
		// The output is over the engine's own limit for a tool's result.
		command := "seq 1 30000; until test -e " + release + "; do sleep 0.1; done; echo finished; exit 3"
		id := c.Start(model.Script(kit.Bash(command), kit.Say("done")))
		c.Await(id, func(task api.Task) bool {
			calls := api.Value(task.Activity).Calls
			return len(calls) == 1 && slices.Equal(calls[0].LastLines, []string{"29996", "29997", "29998", "29999", "30000"})
		})
		c.Write(release, "")
		c.AwaitEnd(api.OK, id)
		step := harness.RunJSON[api.FullStep](c, 0, "log", id, "--step", "2")
		assert.Contains(t, step.Input, command)
		assert.Contains(t, step.Output, "29999\n30000\nfinished")
		assert.Equal(t, "exit code, cut and last lines", []any{api.Value(step.ExitCode), step.OutputCut, len(step.LastLines)}, []any{3, true, 0})
	})
}
