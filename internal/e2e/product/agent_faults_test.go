package product

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAMissingAgentOrABadCommandStartsNothing(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	// Without this, the test would find an agent that the machine has.
	c.Caller = c.WithEnv("PATH=" + c.Dir)
	for choice, words := range map[string][]string{
		"codex":             {`"codex" was not found`, "npm install -g @agentclientprotocol/codex-acp"},
		"acp:no-such-agent": {`"no-such-agent" was not found`, "PATH"},
		"acp:./a.txt":       {"not executable"},
		"acp":               {"names no command"},
		"acp:KEY=hush x":    {"set KEY in the environment"},
	} {
		refusal := c.Run(2, "--engine", choice, "--prompt", "x").Stderr
		assert.Contains(t, refusal, words...)
		assert.Lacks(t, refusal, "hush")
		assert.Contains(t, c.Run(1, "doctor", "--engine", choice).Stdout, words...)
	}
	assert.Equal(t, "tasks", harness.RunJSON[api.Listing](c.Caller, 0, "list").Summary, api.ListSummary{})
}

func TestAnAgentThatCannotBeginGivesAClearErrorAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for fault, want := range map[kit.ScriptedFault]struct {
		kind  api.Kind
		words []string
	}{
		kit.StaysSilent:      {api.KindEngine, []string{"scriptedagent", "did not answer"}},
		kit.SilentOnSession:  {api.KindEngine, []string{"did not reply in time"}},
		kit.WritesProse:      {api.KindEngine, []string{"What shall we build?"}},
		kit.ExitsAtOnce:      {api.KindEngine, []string{"exited with code 1", "unknown option"}},
		kit.RefusesHandshake: {api.KindEngine, []string{"the engine", "its helper has exited"}},
		kit.NeedsLogin:       {api.KindAuth, []string{"Authentication required", "log in"}},
	} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			c := onScriptedAgent(t)
			if slices.Contains([]kit.ScriptedFault{kit.StaysSilent, kit.SilentOnSession, kit.WritesProse}, fault) {
				c.Caller = c.Retimed(harness.Durations{"Engine.Ready": 3 * time.Second, "Engine.SlowCall": time.Second})
			}
			broken := c.WithEnv(kit.ScriptedFaultVar + "=" + string(fault))
			task := broken.RunToEnd(api.Failed, acting(saying("served")))
			harness.FailedWith(t, task, want.kind)
			assert.Contains(t, string(task.Error)+*task.ErrorHint, want.words...)
			doctor := broken.Run(1, "doctor").Stdout
			assert.Contains(t, doctor, want.words...)
			assert.Lacks(t, doctor+*task.ErrorHint, "deveco", "auth login", "also:")
			harness.AwaitExit(t, c.pids()...)
			assert.Equal(t, "the prompt was kept", c.Task(0, "retry", task.TaskID, "--wait").Answer, "served")
		})
	}
}

func TestARequestThatAnAgentLosesIsSentAgain(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t).WithEnv(kit.ScriptedFaultVar + "=" + string(kit.LosesFirstSession))
	assert.Equal(t, "answer", c.RunToEnd(api.OK, acting(saying("served")), "--retries", "0").Answer, "served")
}

func TestABurstAndAHugeLineLoseNothing(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.Caller = c.WithoutRaceDetector()
	var numbers strings.Builder
	for i := range 20000 {
		fmt.Fprintln(&numbers, i+1)
	}
	task := c.RunToEnd(api.OK, acting(kit.Turn{
		{Say: "before"}, {Run: `head -c 20000000 /dev/zero | tr '\0' x; echo the end`}, {Print: "a stray warning"}, {Count: 20000},
	}))
	assert.Equal(t, "the answer is whole", strings.TrimSpace(task.Answer) == strings.TrimSpace(numbers.String()), true)
	assert.Equal(t, "calls", task.TotalActions, 1)
	assert.Contains(t, c.Run(0, "log", task.TaskID, "--step", "3").Stdout, "the end")

	// de-run's own limit on a round's text is the same as on any engine.
	huge := c.RunToEnd(api.Incomplete, acting(kit.Turn{{SayOutputOf: `head -c 20000000 /dev/zero | tr '\0' x`}}))
	assert.Contains(t, string(huge.Error), "16 M")
}

func TestACommandThatSurvivesAStopIsEnded(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	bystanderCommand, bystanderPID := harness.SleepCommand(t)
	bystander := c.Start(acting(running(bystanderCommand)))
	bystanderPID()
	for _, stop := range []string{"cancel", "send", "timeout"} {
		command, pid := harness.SleepCommand(t)
		script := acting(running(command), saying("went on"))
		var id string
		if stop == "timeout" {
			id = c.Start(script, "--round-timeout", "3")
		} else {
			id = c.Start(script)
		}
		sleeper := pid()
		switch stop {
		case "cancel":
			c.Run(0, "cancel", id)
			c.AwaitEnd(api.Cancelled, id)
		case "timeout":
			c.AwaitEnd(api.Timeout, id)
		}
		assert.Equal(t, "answer", c.Task(0, "send", id, "go on", "--wait").Answer, "went on")
		assert.Equal(t, "the command runs after a "+stop, harness.Alive(sleeper), false)
	}
	assert.Equal(t, "another task's command runs", harness.Alive(bystanderPID()), true)
	assert.Equal(t, "that task", c.Task(0, "status", bystander).Status, api.Running)
}

func TestAnAgentThatDiesOrFreezesInARoundIsNeverOK(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	died := c.RunToEnd(api.Failed, acting(kit.Turn{{Say: "All done."}, {Exit: true}}, saying("went on")))
	harness.FailedWith(t, died, api.KindCrash)
	assert.Equal(t, "answer", c.Task(0, "send", died.TaskID, "go on", "--wait").Answer, "went on")
	harness.FailedWith(t, c.RunToEnd(api.Incomplete, acting(kit.Turn{})), api.KindNoAnswer)
	c.Run(0, "shutdown")

	c.Caller = c.Retimed(harness.Durations{"Engine.StopProof": time.Second})
	frozen := c.Start(acting(kit.Turn{{Say: "Thinking"}, {Freeze: true}}, saying("thawed")))
	c.Await(frozen, func(t api.Task) bool { return api.Value(t.FinalResult) != "" })
	c.Run(0, "cancel", frozen)
	c.AwaitEnd(api.Cancelled, frozen)
	assert.Equal(t, "a process runs", slices.ContainsFunc(c.pids(), harness.Alive), false)
	assert.Equal(t, "answer", c.Task(0, "send", frozen, "go on", "--wait").Answer, "thawed")
}

func TestAnAgentsTaskOutlivesAKilledSupervisor(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	command, pid := harness.SleepCommand(t)
	id := c.Start(acting(kit.Turn{{Say: "All done."}, {Run: command}}, saying("went on")))
	sleeper := pid()
	c.Await(id, func(t api.Task) bool { return t.TotalActions == 1 })
	agent, guard, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, sleeper, agent, guard)

	task := c.WithEnv("DE_RUN_ENGINE=opencode").Task(0, "recover")
	harness.FailedWith(t, task, api.KindCrash)
	assert.Equal(t, "status and tokens", []any{task.Status, task.Tokens}, []any{api.Failed, (*int)(nil)})
	assert.Equal(t, "prompts", len(c.logged("prompt")), 1)
	assert.Equal(t, "answer", c.Task(0, "send", id, "continue", "--wait").Answer, "went on")
}
