package contract

import (
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestOnlyItsOwnYesApprovesAPlan(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		exit := kit.Call("plan_exit", kit.Args{})
		script := model.Script(exit, exit, exit, exit, kit.Say("built"))
		id := c.Start(script, "--agent", "plan", "--ask")
		ask := c.Task(3, "wait", id).Ask
		assert.Equal(t, "options", []any{ask.Options, ask.OnlyOptions}, []any{[]string{"Yes", "No"}, true})
		assert.Contains(t, c.Run(2, "answer", id, "not yet").Stdout, "Yes | No")

		for _, refusal := range []string{"--deny", "no"} {
			c.Run(0, "answer", id, refusal)
			assert.Contains(t, string(c.AwaitEnd(api.Incomplete, id).Error), "the plan was refused")
			c.Run(3, "send", id, "think again", "--wait")
		}
		// A reason is no answer, even if it reads as one.
		c.Run(0, "answer", id, "--deny", "Yes")
		c.Run(3, "wait", id)
		assert.Contains(t, script.Requests()[3].Last("user"), "refused what you asked, and said: Yes")
		wasApproved := func(r kit.Request) bool { return !slices.Contains(r.Tools, "plan_exit") }
		assert.Equal(t, "approved by a refusal", slices.ContainsFunc(script.Requests(), wasApproved), false)

		c.Run(0, "answer", id, "yES")
		assert.Equal(t, "answer", c.AwaitEnd(api.OK, id).Answer, "built")
		assert.Equal(t, "approved", wasApproved(script.Requests()[4]), true)
	})
}
