package product

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// gatedAnswer is a script whose one reply comes when open is called.
func gatedAnswer() (script *kit.Script, open func()) {
	gate := make(chan struct{})
	return model.Script(kit.Reply{Text: "done", Gate: gate}), func() { close(gate) }
}

func heldBy(holders ...string) func(api.Task) bool {
	return func(t api.Task) bool {
		blocked := api.Value(t.Blocked)
		return blocked.Kind == "lock" && fmt.Sprint(blocked.Holders) == fmt.Sprint(holders)
	}
}

// untilExists is a command that notes its start, and ends when the file exists.
func untilExists(started, file string) string {
	return fmt.Sprintf(": >%q; until [ -e %q ]; do sleep 0.05; done", started, file)
}

func awaitFile(c harness.Caller, name string) {
	c.T.Helper()
	harness.Eventually(c.T, name+" to exist", func() bool { return c.Exists(name) })
}

func TestAWaiterNamesEachHolderInTurnAndTakesNoSlot(t *testing.T) {
	t.Parallel()
	c := private(t).WithEnv("DE_RUN_MAX_ACTIVE=2")
	first := c.Start(model.Script(kit.Say("done")), "--lock", "phone", "--check", untilExists(c.Path("checking"), c.Path("go")))
	awaitFile(c, "checking")
	secondScript, endSecond := gatedAnswer()
	second := c.Start(secondScript, "--lock", "PHONE=1")
	lastScript := model.Script(kit.Say("done"))
	last := c.Task(0, "--prompt", lastScript.Prompt, "--lock", "phone", "--lock", "database")
	assert.Equal(t, "the receipt names the holder, which is in its check", heldBy(first)(last), true)
	assert.Contains(t, c.Run(0, "status", last.TaskID).Stdout, "blocked (lock)", "phone", first)
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(0, "status", last.TaskID).Stdout, "等待锁 phone", first)

	// Two tasks wait, and neither has the second slot, or the lock that is free.
	c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--lock", "database")
	c.Write("go", "")
	now := c.Await(last.TaskID, heldBy(second))
	assert.Equal(t, "the handover wrote nothing for this waiter", now.UpdatedAt, last.UpdatedAt)
	assert.Equal(t, "its requests so far", lastScript.Calls(), 0)
	endSecond()
	c.Run(0, "wait", first, second, last.TaskID)
}

func TestTheSmallestLimitOfALockHolds(t *testing.T) {
	t.Parallel()
	c := shared(t)
	name := api.NewID("lock")
	oneScript, endOne := gatedAnswer()
	twoScript, endTwo := gatedAnswer()
	aloneScript, endAlone := gatedAnswer()
	one := c.Start(oneScript, "--lock", name+"=2")
	two := c.Start(twoScript, "--lock", name+"=2")
	harness.AwaitCalls(t, twoScript, 1)
	alone := c.Start(aloneScript, "--lock", name)
	third := c.Start(model.Script(kit.Say("done")), "--lock", name+"=2")
	c.Await(third, heldBy(one, two))
	endOne()
	c.Await(alone, heldBy(two))
	assert.Contains(t, c.Await(third, heldBy()).Blocked.Message, "earlier tasks")
	endTwo()
	c.Await(third, heldBy(alone))
	endAlone()
	c.Run(0, "wait", one, two, alone, third)
}

func TestSetupsRoundsAndChecksNeverOverlapUnderALock(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "a")
	note := func(step string) string { return fmt.Sprintf("echo %s >>%q", step, c.Path("../steps")) }
	var tasks []string
	for _, locks := range []string{`["a", "b"]`, `["b", "a"]`, `"c"`, `[]`} {
		script := model.Script(kit.Bash(note("round")), kit.Say("done"))
		tasks = append(tasks, fmt.Sprintf(`{"prompt": %q, "lock": %s}`, script.Prompt, locks))
	}
	file := c.Write("../tasks.json", "["+strings.Join(tasks, ",")+"]")
	c.Run(0, "--tasks", file, "--lock", "phone", "--worktree", "--setup", note("setup"), "--check", note("check"), "--wait")
	assert.Equal(t, "steps", c.Read("../steps"), strings.Repeat("setup\nround\ncheck\n", len(tasks)))
}

func TestACancelFreesALockAndASendWaitsForItAgain(t *testing.T) {
	t.Parallel()
	c := shared(t)
	name := api.NewID("lock")
	command, pid := harness.SleepCommand(t)
	first := c.Start(model.Script(kit.Bash(command), kit.Say("continued")), "--lock", name)
	pid()
	dropped := c.Start(model.Script(), "--lock", name)
	script, end := gatedAnswer()
	mcp := overMCP(c)
	mcp.startTasks(toolArgs{"dir": c.Dir, "prompt": script.Prompt, "name": name, "lock": []string{name}})
	second := c.Await(name, heldBy(first)).TaskID
	c.Run(0, "cancel", dropped)
	c.Run(0, "cancel", first)
	c.Run(0, "send", first, "go on")
	c.Await(first, heldBy(second))
	end()
	c.Run(0, "wait", first, second)
}

func TestAnOrphanKeepsItsLockUntilItIsRecovered(t *testing.T) {
	t.Parallel()
	c := private(t).WithEnv("DE_RUN_MAX_ACTIVE=1")
	orphan := c.Start(model.Script(kit.Say("done")), "--lock", "phone", "--check", untilExists(c.Path("checking"), c.Path("go")))
	awaitFile(c, "checking")
	neverHeld := c.Start(model.Script(kit.Say("done")), "--lock", "phone", "--lock", "database")
	_, _, supervisor := c.PIDsBehind(orphan)
	harness.Signal(t, supervisor, syscall.SIGKILL)
	harness.AwaitExit(t, supervisor)

	// The wait for a large run goes on until only those that are shut out are left.
	free := fmt.Sprintf(`{"prompt": %q}`, model.Script(kit.Say("done")).Prompt)
	run := c.Snapshot(0, "--tasks", c.Write("tasks.json", "["+strings.Repeat(`{"prompt": "x", "lock": "phone"},`, 20)+free+"]")).RunID
	assert.Equal(t, "tasks that are ok", c.Snapshot(3, "wait", run).Summary.OK, 1)
	assert.Contains(t, c.Run(3, "wait", run).Stdout, "next: de-run recover "+orphan)
	c.Run(0, "cancel", run)
	// The supervisor after this one finds the orphan stored as such.
	c.Run(0, "shutdown")

	waiter := c.Start(model.Script(kit.Say("done")), "--lock", "phone")
	assert.Contains(t, c.Run(3, "wait", waiter).Stdout, "orphaned "+orphan, "next: de-run recover "+orphan)
	assert.Equal(t, "the orphan in JSON", c.Task(3, "wait", waiter, "--any").Blocked.Orphan, orphan)
	assert.Contains(t, overMCP(c).await(false, waiter).shown, "de-run recover "+orphan)

	// The check that is run again needs the one slot, and keeps the lock while it waits for that.
	script, end := gatedAnswer()
	other := c.Start(script, "--lock", "database")
	harness.AwaitCalls(t, script, 1)
	c.Try("recover", orphan)
	c.Await(orphan, harness.BlockedBy("slot"))
	assert.Equal(t, "the orphan that is named", c.Await(waiter, heldBy(orphan)).Blocked.Orphan, "")
	c.Write("go", "")
	end()
	c.Try("recover", neverHeld)
	c.Run(0, "wait", orphan, other, waiter, neverHeld)
}

func TestAnOrphanWhoseEngineIsGoneGivesUpItsLock(t *testing.T) {
	t.Parallel()
	c := private(t)
	orphan := c.Start(model.Script(kit.Say("done")), "--lock", "phone", "--check", untilExists(c.Path("checking"), c.Path("go")))
	awaitFile(c, "checking")
	_, _, supervisor := c.PIDsBehind(orphan)
	harness.Signal(t, supervisor, syscall.SIGKILL)
	harness.AwaitExit(t, supervisor)
	engine := c.Home.Command()
	assert.NoError(t, os.Rename(engine, engine+".moved"))
	assert.Contains(t, c.Run(1, "recover", orphan).Stderr, orphan+" was not recovered")
	assert.NoError(t, os.Rename(engine+".moved", engine))

	script, end := gatedAnswer()
	holder := c.Start(script, "--lock", "phone")
	harness.AwaitCalls(t, script, 1)

	// A later recovery still finds the answer, and its check waits for the lock.
	assert.NoError(t, os.Remove(c.Path("checking")))
	c.Try("recover", orphan)
	c.Await(orphan, heldBy(holder))
	assert.Equal(t, "the check has begun", c.Exists("checking"), false)
	end()
	awaitFile(c, "checking")
	waiter := c.Start(model.Script(kit.Say("done")), "--lock", "phone")
	c.Await(waiter, heldBy(orphan))
	c.Write("go", "")
	c.Run(0, "wait", orphan, holder, waiter)
}

func TestAChildIsRefusedItsParentsLock(t *testing.T) {
	t.Parallel()
	c := private(t).WithEnv("DE_RUN_MAX_DEPTH=2")
	child := c.Write("child.txt", model.Script(kit.Reply{Text: "from the child", Repeat: true}).Prompt)
	nested := func(lock string) kit.Reply {
		return kit.Bash(fmt.Sprintf("%q --prompt-file %q --prompt-file %[2]q --lock %s --wait; echo exit $?", c.Program, child, lock))
	}
	script := model.Script(nested("phone"), nested("emulator=2"), kit.Say("done"))
	c.RunToEnd(api.OK, script, "--lock", "phone", "--lock", "emulator=2")
	assert.Contains(t, script.Requests()[1].Last("tool"), "cannot wait for the lock phone", "without --lock phone", "exit 2")
	assert.Contains(t, script.Requests()[2].Last("tool"), "from the child", "exit 0")
}

func TestABadLockStartsNothing(t *testing.T) {
	t.Parallel()
	c := shared(t)
	assert.Contains(t, c.Run(2, "--prompt", "x", "--lock", "a,b").Stderr, `"a,b"`, "one --lock for each name")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--lock", "a=0").Stderr, "from 1 to 1000", "--lock a=2")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--lock", "a", "--lock", "a=2").Stderr, "two limits, 1 and 2")
	assert.Contains(t, c.Run(2, "--tasks", c.Write("tasks.json", `[{"prompt": "x", "locks": ["a"]}]`)).Stderr, "locks")
}
