package product

import (
	"slices"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

var (
	planExit  = kit.Call("plan_exit", kit.Args{})
	planEnter = kit.Call("plan_enter", kit.Args{})
)

func TestAPlanThatNobodyAnswersIsRefused(t *testing.T) {
	t.Parallel()
	c := standIn{onStandIn(t).Retimed(harness.Durations{"Task.AskLimit": time.Second})}
	id := c.Start(model.Script(planExit), "--agent", "plan", "--ask")
	task := c.Await(id, func(task api.Task) bool { return task.Status.Ended() })
	assert.Contains(t, string(task.Error), "the plan was refused")

	// A session that was made with --ask keeps its plan tools in a task without it.
	again := c.RunToEnd(api.Incomplete, model.Script(planExit), "--agent", "plan", "--session", *task.SessionID)
	assert.Contains(t, string(again.Error), "the plan was refused")
	assert.Equal(t, "replies and rejections", []int{c.requests("/reply"), c.requests("/reject")}, []int{0, 2})
}

func TestAStopApprovesNoPlan(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	script := model.Script(planExit, planExit)
	id := c.Start(script, "--agent", "plan", "--ask")
	assert.Contains(t, c.Run(3, "wait", id).Stdout, "[Yes | No]", "de-run answer "+id+" OPTION", "--deny")
	assert.Contains(t, c.Run(2, "answer", id, "--allow").Stdout, "Yes | No")
	c.Run(3, "send", id, "Yes", "--wait")
	c.Run(0, "cancel", id)
	c.AwaitEnd(api.Cancelled, id)
	assert.Equal(t, "replies", c.requests("/reply"), 0)
	assert.Equal(t, "bash is offered", slices.Contains(script.Requests()[1].Tools, "bash"), false)
}

func TestWorkGoesOnWhenPlanningIsRefused(t *testing.T) {
	t.Parallel()
	c := onStandIn(t)
	script := model.Script(planEnter, kit.Question("May I delete it?"), kit.Say("done"))
	id := c.Start(script, "--ask")
	for range 2 {
		c.Run(3, "wait", id)
		c.Run(0, "answer", id, "--deny")
	}
	c.AwaitEnd(api.OK, id)
	assert.Equal(t, "bash is offered", slices.Contains(script.Requests()[1].Tools, "bash"), true)
	assert.Contains(t, script.Requests()[2].Last("tool"), "approves nothing")
}
