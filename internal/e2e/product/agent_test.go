package product

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// agentCaller is a caller whose DE_RUN_ENGINE is the scripted ACP agent. The stand-in is installed too, as opencode.
type agentCaller struct{ harness.Caller }

func onScriptedAgent(t *testing.T) agentCaller {
	t.Helper()
	c := suite.Private(t, suite.StandIn).InNewRepo("a.txt", "a\n")
	return agentCaller{c.WithEnv("DE_RUN_ENGINE=acp:"+c.Helper("scriptedagent"), kit.ScriptedDirVar+"="+filepath.Join(c.Home.Dir, "agent"))}
}

// installAs puts the scripted agent on PATH under an agent's name.
func (c agentCaller) installAs(program string) {
	assert.NoError(c.T, os.Symlink(c.Helper("scriptedagent"), filepath.Join(c.Home.Dir, "bin", program)))
}

// logged returns the rest of each line of the agent's log that begins with the word.
func (c agentCaller) logged(word string) (rests []string) {
	log := c.Read(filepath.Join(api.Env(c.Env).Get(kit.ScriptedDirVar), kit.ScriptedLog))
	for _, match := range regexp.MustCompile(`(?m)^`+word+` (.*)$`).FindAllStringSubmatch(log, -1) {
		rests = append(rests, match[1])
	}
	return rests
}

// pids has each process of the agent's so far, and each child that one has left running.
func (c agentCaller) pids() (pids []int) {
	for _, rest := range c.logged("(?:start|child)") {
		pid, err := strconv.Atoi(strings.Fields(rest)[0])
		assert.NoError(c.T, err)
		pids = append(pids, pid)
	}
	return pids
}

func acting(turns ...kit.Turn) *kit.Script { return &kit.Script{Prompt: kit.ScriptedPrompt(turns...)} }

// saying is a turn with counts, without which some agents' replies are taken for cut.
func saying(text string) kit.Turn { return kit.Turn{{Say: text}, {Tokens: 10}} }

func running(command string) kit.Turn { return append(kit.Turn{{Run: command}}, saying("ran")...) }

func TestAnAgentIsChosenByNameAndIsNeverTheDefault(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	for _, agent := range []struct{ name, program, args string }{
		{"claude", "claude-agent-acp", "[]"}, {"codex", "codex-acp", "[]"}, {"gemini", "gemini", `["--acp"]`}, {"qwen", "qwen", `["--acp"]`},
	} {
		c.installAs(agent.program)
		task := c.RunToEnd(api.OK, acting(saying("hello")), "--engine", agent.name)
		assert.Equal(t, "engine and answer", []string{task.Engine, task.Answer}, []string{agent.name, "hello"})
		starts := c.logged("start")
		assert.Contains(t, starts[len(starts)-1], agent.args)
	}
	assert.Equal(t, "the default", c.WithEnv("DE_RUN_ENGINE=").RunToEnd(api.OK, says("as ever")).Engine, "opencode")
}

func TestATaskKeepsItsAgentsCommand(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	config := c.Write("my tools/agent.toml", "")
	c.Write("acp", "")
	assert.NoError(t, os.Symlink(c.Helper("scriptedagent"), c.Path("my tools/agent")))
	script := acting(saying("one"), saying("two"))
	id := c.RunToEnd(api.OK, script, "--engine", `acp:"./my tools/agent" acp 'x y' --config=my\ tools/agent.toml`).TaskID
	c.Run(0, "shutdown")

	elsewhere := c.InNewDir("elsewhere").WithEnv("DE_RUN_ENGINE=opencode")
	assert.Equal(t, "answer", elsewhere.Task(0, "send", id, "more", "--wait").Answer, "two")
	starts := c.logged("start")
	assert.Equal(t, "processes", len(starts), 2)
	for _, start := range starts {
		assert.Contains(t, start, fmt.Sprintf("%q", []string{"acp", "x y", "--config=" + config}))
	}
	c.RunToEnd(api.OK, script, "--engine", `acp:"./my tools/agent" other`)
	assert.Equal(t, "processes, with other arguments", len(c.logged("start")), 3)
}

func TestOpenCode2IsToldApartOnce(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.Caller = c.WithEnv("DE_RUN_ENGINE=")
	asked := filepath.Join(c.Home.Dir, "asked")
	install := func(version, program string) {
		script := fmt.Sprintf("#!/bin/sh\n[ $1 = --version ] || exec '%s' \"$@\"\necho >>'%s'\necho '%s'\n", program, asked, version)
		assert.NoError(t, kit.WriteProgram(c.Home.Command(), script))
	}
	install("opencode v2.2.5", c.Helper("scriptedagent"))
	for _, flags := range [][]string{nil, {"--engine", "opencode"}, {"--engine", c.Home.Command()}} {
		assert.Equal(t, "answer", c.RunToEnd(api.OK, acting(saying("two")), flags...).Answer, "two")
	}
	assert.Contains(t, c.logged("start")[0], `["acp"]`)
	install("1.19.5", suite.StandIn.StandIn)
	for range 2 {
		assert.Equal(t, "answer", c.RunToEnd(api.OK, says("one")).Answer, "one")
	}
	assert.Equal(t, "questions for the two versions", len(c.Read(asked)), 2)
}

func TestOnePlanMixesEngines(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.installAs("codex-acp")
	writer := model.Script(kit.Bash("echo written >b.txt"), kit.Say("I wrote b.txt"))
	reviewer := acting(kit.Turn{{SayOutputOf: "cat b.txt"}, {Tokens: 10}})
	plan, err := json.Marshal([]toolArgs{
		{"name": "write", "engine": "opencode", "prompt": writer.Prompt, "worktree": true},
		{"after": "write", "engine": "codex", "prompt": reviewer.Prompt, "worktree": true},
	})
	assert.NoError(t, err)
	review := c.Snapshot(0, "--tasks", c.Write("../plan.json", string(plan)), "--wait").Tasks[1]
	assert.Equal(t, "engine and answer", []string{review.Engine, strings.TrimSpace(review.Answer)}, []string{"codex", "written"})
	assert.Contains(t, c.logged("prompt")[0], "I wrote b.txt")

	overMCP(c.WithEnv("DE_RUN_ENGINE=")).startTasks(toolArgs{"prompt": acting(saying("by MCP")).Prompt, "engine": "acp:codex-acp x", "name": "mcp"})
	assert.Equal(t, "answer", c.AwaitEnd(api.OK, "mcp").Answer, "by MCP")
}

func TestChecksSchemasCopiesAndRetriesWorkOnAnAgent(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	c.Caller = c.Retimed(harness.Durations{"Task.FirstRetryPause": 1})
	schema := c.Write("../schema.json", `{"type": "object", "required": ["n"]}`)
	overloaded := kit.Turn{{Run: "true"}, {Fail: "API Error: 503 the service is overloaded"}}
	script := acting(overloaded, saying("no JSON"), saying(`{"n": 1}`), kit.Turn{{Run: "echo b >b.txt"}, {Say: `{"n": 2}`}})
	task := c.RunToEnd(api.OK, script, "--worktree", "--check", "test -f b.txt", "--schema", schema)
	assert.Equal(t, "rounds", task.Round, 4)
	assert.Contains(t, string(task.Output), "2")
	assert.Equal(t, "the caller has the file", c.Exists("b.txt"), false)
	c.Run(0, "apply", task.TaskID)
	assert.Equal(t, "the file", c.Read("b.txt"), "b\n")

	failed := c.RunToEnd(api.Failed, acting(overloaded, saying("at last")), "--retries", "0")
	harness.FailedWith(t, failed, api.KindProvider)
	c.Run(0, "retry", failed.TaskID, "--model", "large")
	retried := c.AwaitEnd(api.OK, failed.TaskID)
	assert.Equal(t, "answer", retried.Answer, "at last")
	assert.Contains(t, *retried.Model, "large")
}

func TestSendsLocksAndAsksWorkOnAnAgent(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	id := c.Start(acting(kit.Turn{{Ask: "touch allowed"}, {Say: "first"}}, saying("queued")), "--ask", "--lock", "device")
	c.Await(id, harness.BlockedBy("ask"))
	waiter := c.Start(acting(saying("my turn")), "--lock", "device")
	c.Await(waiter, harness.BlockedBy("lock"))
	c.Run(0, "send", id, "then this", "--queue")
	c.Run(0, "answer", id, "--allow")
	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "answers", []string{task.History[0].Answer, task.Answer}, []string{"first", "queued"})
	assert.Equal(t, "the command ran", c.Exists("allowed"), true)
	c.AwaitEnd(api.OK, waiter)
}

func TestCountsThatAnAgentDoesNotGiveAreNull(t *testing.T) {
	t.Parallel()
	c := onScriptedAgent(t)
	id := c.RunToEnd(api.OK, acting(kit.Turn{{Say: "uncounted"}}, saying("counted"))).TaskID
	assert.Contains(t, c.Run(0, "result", id).Stdout, "? tokens")
	assert.Equal(t, "tokens of usage", harness.RunJSON[api.Consumption](c.Caller, 0, "usage").Total.Tokens, nil)

	task := c.Task(0, "send", id, "again", "--wait")
	assert.Equal(t, "tokens of each round, and of both", []*int{task.History[0].Tokens, task.Tokens, task.Totals.Tokens}, []*int{nil, new(10), nil})
	total := harness.RunJSON[api.Consumption](c.Caller, 0, "usage").Total
	assert.Equal(t, "usage", []any{total.Tokens, total.RoundsWithoutTokens, total.Requests, total.Cost}, []any{new(10), 1, (*int)(nil), (*float64)(nil)})
	assert.Contains(t, c.Run(0, "usage").Stdout, "10+", "does not give")
}
