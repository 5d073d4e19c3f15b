package product

import (
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

var (
	// Of an error frame from DevEco's gateway only the message is left, in JSON's quotes.
	overloadFrame = plainError(`"Built-in model service is currently overloaded"`)
	// refusedToken is an empty stream, with no finish reason and no usage.
	refusedToken = kit.Reply{Finish: "cut"}
)

func TestTheCallerHearsOfAChildThatDevEcoPassesOffAsCompleted(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	for cause, reply := range map[string]kit.Reply{
		"rate limiting: New session request rate exceeded":           plainError(`"New session request rate exceeded"`),
		"overloaded: Built-in model service is currently overloaded": overloadFrame,
		"refuses the login":         refusedToken,
		"without a complete answer": {Text: "I found th", Finish: "length"},
	} {
		task := c.RunToEnd(api.OK, model.Script(kit.Delegate(model.Script(reply).Prompt), kit.Say("all is done")))
		assert.Contains(t, strings.Join(task.Warnings, "\n"), `the child session "child" failed`, cause)
		assert.Contains(t, c.Run(0, "result", task.TaskID).Stdout, cause)
	}

	delegate := func(reply kit.Reply) kit.Reply { return kit.Delegate(model.Script(reply).Prompt) }
	parent := model.Script(delegate(overloadFrame), delegate(kit.Say("found")), delegate(refusedToken), kit.Say("all is done"))
	task := c.RunToEnd(api.OK, parent)
	assert.Equal(t, "what the parent was told", parent.Requests()[1].Last("tool"), "")
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "2 child sessions failed", "overloaded")

	stalled := model.Script(kit.Reply{Stall: true})
	id := c.Start(model.Script(kit.Delegate(stalled.Prompt)))
	harness.AwaitCalls(t, stalled, 1)
	c.Run(0, "cancel", id)
	assert.Equal(t, "warnings of a child that was cancelled", len(c.AwaitEnd(api.Cancelled, id).Warnings), 0)
}

func TestAnEmptyReplyOfADevEcoModelSuggestsTheLogin(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	for _, script := range []*kit.Script{model.Script(refusedToken), model.Script(kit.Bash("true"), refusedToken)} {
		task := c.RunToEnd(api.Failed, script)
		harness.FailedWith(t, task, api.KindAuth)
		assert.Contains(t, *task.ErrorHint, "`deveco auth login`; then de-run send "+task.TaskID)
	}
	task := c.RunToEnd(api.Incomplete, model.Script(kit.Reply{}))
	assert.Lacks(t, *task.ErrorHint, "login")
}
