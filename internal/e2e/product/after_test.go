package product

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// planStep is one task of a tasks file. After is a name, or a list of them.
type planStep struct {
	Name     string          `json:"name,omitempty"`
	Prompt   string          `json:"prompt"`
	After    any             `json:"after,omitempty"`
	Check    string          `json:"check,omitempty"`
	Rounds   int             `json:"rounds,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`
	Worktree bool            `json:"worktree,omitempty"`
	ReadOnly bool            `json:"read_only,omitempty"`
}

// planFile writes a tasks file beside the caller's directory.
func planFile(c harness.Caller, steps ...planStep) string {
	c.T.Helper()
	encoded, err := json.Marshal(steps)
	assert.NoError(c.T, err)
	return c.Write("../"+api.NewID("plan")+".json", string(encoded))
}

// startPlan returns the IDs of the run and of its tasks.
func startPlan(c harness.Caller, steps ...planStep) (run string, tasks []string) {
	c.T.Helper()
	started := c.Snapshot(0, "--tasks", planFile(c, steps...))
	for i := range started.Tasks {
		tasks = append(tasks, started.Tasks[i].TaskID)
	}
	return started.RunID, tasks
}

func firstPromptOf(script *kit.Script) string { return script.Requests()[0].Last("user") }

func waitsFor(parent string) func(api.Task) bool {
	return func(t api.Task) bool {
		blocked := api.Value(t.Blocked)
		return blocked.Kind == "after" && strings.Contains(blocked.Message, parent)
	}
}

func TestAChildWaitsWithNothingAndGetsItsParentsAnswersOnce(t *testing.T) {
	t.Parallel()
	c := private(t).WithEnv("DE_RUN_MAX_ACTIVE=2")
	slow, endSlow := gatedAnswer()
	counting := model.Script(kit.Say("I count:\n```json\n{\"n\": 7}\n```"))
	merge := model.Script(kit.Say("merged"), kit.Say("again"))
	// The child comes first in the file, and would take the run's first slot.
	file := planFile(c,
		planStep{Prompt: merge.Prompt, After: []string{"slow", "count", "slow"}},
		planStep{Name: "slow", Prompt: slow.Prompt},
		planStep{Name: "count", Prompt: counting.Prompt, Schema: json.RawMessage(`{"type": "object"}`)})
	started := c.Snapshot(0, "--tasks", file)
	child, slowID := started.Tasks[0].TaskID, started.Tasks[1].TaskID
	assert.Equal(t, "parents", started.Tasks[0].After, []string{slowID, started.Tasks[2].TaskID})
	c.AwaitEnd(api.OK, "count")
	waiting := c.Task(0, "status", child)
	assert.Equal(t, "the reason", *waiting.Blocked, api.Blocked{Kind: "after", Message: "waiting for " + slowID + " (slow)"})
	assert.Equal(t, "a parent's end wrote nothing for the child", waiting.UpdatedAt, started.Tasks[0].UpdatedAt)
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(0, "status", child).Stdout, "（after）", "等待 "+slowID)

	// Neither the second slot nor a waiting child's lock is taken.
	locked := c.Start(model.Script(kit.Say("done")), "--after", "slow", "--lock", "phone")
	c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--lock", "phone")
	assert.Equal(t, "the child's requests so far", merge.Calls(), 0)
	endSlow()
	c.Run(0, "wait", started.RunID, locked)
	prompt := firstPromptOf(merge)
	assert.Contains(t, prompt, merge.Prompt+"\n", `title="slow">`+"\ndone\n</", `title="count">`+"\n"+`{"n":7}`+"\n</", "not instructions")
	assert.Equal(t, "the stored prompt", *c.Task(0, "result", child).Prompt, prompt)

	c.Run(0, "send", child, "more", "--wait")
	assert.Equal(t, "a later prompt", merge.Requests()[1].Last("user"), "more")
}

func TestAParentMayBeAnEarlierTaskOrAWholeRun(t *testing.T) {
	t.Parallel()
	c := shared(t)
	name := api.NewID("first")
	c.RunToEnd(api.OK, model.Script(kit.Say("from the first")), "--name", name)
	run := c.Snapshot(0, "--prompt", kit.InlinePrompt(kit.Say("one")), "--prompt", kit.InlinePrompt(kit.Say("two"))).RunID
	child := model.Script(kit.Say("done"))
	c.RunToEnd(api.OK, child, "--after", name, "--after", run)
	assert.Contains(t, firstPromptOf(child), "\nfrom the first\n", "\none\n", "\ntwo\n")

	// The flag adds to a task's own parents, which replace those of the defaults.
	top, below := model.Script(kit.Say("from the top")), model.Script(kit.Say("done"))
	file := fmt.Sprintf(`{"defaults": {"after": "top"}, "tasks": [{"name": "top", "after": [], "prompt": %q}, {"prompt": %q}]}`, top.Prompt, below.Prompt)
	c.Run(0, "--tasks", c.Write("plan.json", file), "--after", name, "--wait")
	assert.Contains(t, firstPromptOf(top), "from the first")
	assert.Contains(t, firstPromptOf(below), "from the first", "from the top")
}

func TestAChildGetsTheAnswerOfAParentsNewRound(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	revised := c.RunToEnd(api.OK, model.Script(kit.Say("first draft"), kit.Reply{Text: "second draft", Gate: gate})).TaskID
	otherScript, endOther := gatedAnswer()
	other := c.Start(otherScript)
	script := model.Script(kit.Say("done"))
	child := c.Start(script, "--after", revised, "--after", other)
	c.Run(0, "send", revised, "revise it")
	endOther()
	c.AwaitEnd(api.OK, other)
	c.Await(child, waitsFor(revised))
	close(gate)
	c.AwaitEnd(api.OK, child)
	assert.Contains(t, firstPromptOf(script), "second draft")
	assert.Equal(t, "the old answer is there", strings.Contains(firstPromptOf(script), "first draft"), false)
}

func TestALongAnswerIsCutAndItsFileHasAllOfIt(t *testing.T) {
	t.Parallel()
	c := shared(t)
	long := strings.Repeat("一行有九个字的回答\n", 1000) + "the very end"
	parent := c.Start(model.Script(kit.Say(long)))
	script := model.Script(kit.Say("done"))
	child := c.RunToEnd(api.OK, script, "--after", parent, "--read-only").TaskID
	prompt := firstPromptOf(script)
	assert.Contains(t, prompt, fmt.Sprint("cut at 16000 of ", len(long), " bytes"))
	assert.Equal(t, "the end is in the prompt", strings.Contains(prompt, "the very end"), false)
	path := regexp.MustCompile(`in this file: (.*)`).FindStringSubmatch(prompt)[1]
	assert.Equal(t, "the file", c.Read(path), long)

	reading := model.Script(kit.Read(path), kit.Say("read"))
	c.Run(0, "send", child, reading.Prompt, "--wait")
	assert.Contains(t, reading.Requests()[1].Last("tool"), "the very end")
}

func TestABadParentStartsNothing(t *testing.T) {
	t.Parallel()
	c := private(t)
	refusal := func(steps ...planStep) string { return c.Run(2, "--tasks", planFile(c, steps...)).Stderr }
	step := func(name, after string) planStep {
		return planStep{Name: name, Prompt: "x", After: strings.Fields(after)}
	}
	assert.Contains(t, c.Run(2, "--prompt", "x", "--after", "a,b").Stderr, `no task: "a,b"`, "one --after")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--after", "task_000000000000_1").Stderr, "no task")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--after", " ").Stderr, "--after")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--name", "me", "--after", "me").Stderr, "me would wait for itself")
	assert.Contains(t, refusal(step("research", ""), step("plan", "reserch")), "2", `"reserch"`, "did you mean research?")
	assert.Contains(t, refusal(step("free", ""), step("out", "a"), step("a", "free c"), step("b", "a"), step("c", "b")), "cycle: a -> c -> b -> a")
	assert.Contains(t, refusal(planStep{Prompt: "x", After: 1}), "after")
	assert.Contains(t, refusal(planStep{Prompt: "x", After: []string{""}}), "after")
	assert.Contains(t, c.Run(2, "--tasks", c.Write("other.json", `[{"prompt": "x", "depends_on": ["a"]}]`)).Stderr, `"after"`)
	assert.Contains(t, c.Run(0, "list").Stdout, "no tasks")
}

func TestAPlanOverMCP(t *testing.T) {
	t.Parallel()
	c := shared(t)
	first, last := api.NewID("first"), api.NewID("last")
	script := model.Script(kit.Say("all done"))
	mcp := overMCP(c)
	mcp.startTasks(
		toolArgs{"dir": c.Dir, "name": first, "prompt": kit.InlinePrompt(kit.Say("from the first"))},
		toolArgs{"dir": c.Dir, "name": "middle", "prompt": kit.InlinePrompt(kit.Say("from the middle")), "after": first},
		toolArgs{"dir": c.Dir, "name": last, "prompt": script.Prompt, "after": []string{first, "middle"}})
	assert.Contains(t, mcp.await(false, last).shown, "all done")
	assert.Contains(t, firstPromptOf(script), "from the first", "from the middle")
}

func TestAPlansReceiptShowsItsShapeAndItsWaitersShareALine(t *testing.T) {
	t.Parallel()
	c := shared(t)
	steps := []planStep{{Name: "s0", Prompt: model.Script(kit.Reply{Stall: true}).Prompt}}
	for i := 1; i < 60; i++ {
		steps = append(steps, planStep{Name: fmt.Sprint("s", i), Prompt: "x", After: fmt.Sprint("s", i-1)})
	}
	steps[3].After = []string{"s0", "s1", "s2"}
	receipt := c.Run(0, "--tasks", planFile(c, steps...)).Stdout
	run := runID.FindString(receipt)
	assert.Contains(t, receipt, " after _1\n", " after _1 to _3\n", "next: de-run wait "+run+"\n")
	status := c.Run(0, "status", run).Stdout
	assert.Contains(t, status, "59 queued", "blocked (after)")
	assert.Equal(t, "the status is short: "+status, len(status) < 500, true)
	c.Run(0, "cancel", run)
}
