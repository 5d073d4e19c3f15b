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
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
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

func TestACommandsOutputIsShownWhileItRunsAndAfterwards(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, c harness.Caller) {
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
