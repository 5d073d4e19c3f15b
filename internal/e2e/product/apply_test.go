package product

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// runInCopies runs a worktree task for each command, and returns the run once all are ok.
func runInCopies(c harness.Caller, commands ...string) (run string) {
	c.T.Helper()
	args := []string{"--worktree"}
	for _, command := range commands {
		args = append(args, "--prompt", runsCommand(command).Prompt)
	}
	started := c.Snapshot(0, args...)
	// Each task gets a wait of its own, since a real engine takes seconds for every copy.
	for _, task := range started.Tasks {
		c.AwaitEnd(api.OK, task.TaskID)
	}
	return started.RunID
}

func inCopy(c harness.Caller, command string, flags ...string) (id string) {
	c.T.Helper()
	return c.RunToEnd(api.OK, runsCommand(command), append(flags, "--worktree")...).TaskID
}

// countedCheck makes a check that notes the task for which it runs. The function lists those tasks' numbers so far.
func countedCheck(c harness.Caller, command string) (check string, ranFor func() string) {
	log := filepath.Join(c.T.TempDir(), "checks")
	return `echo "${DE_RUN_TASK##*_}" >>` + log + "; " + command, func() string { return strings.Join(strings.Fields(c.Read(log)), " ") }
}

func appliedFlags(report api.ApplyReport) (flags []bool) {
	for _, task := range report.Tasks {
		flags = append(flags, task.Applied)
	}
	return flags
}

func TestThirtyTasksAreMergedByOneCheckedApply(t *testing.T) {
	t.Parallel()
	const build = `for f in src/*; do echo "compiling $f"; done
if grep -q BROKEN src/*; then grep -n BROKEN src/* | sed 's/$/: error TS2304: cannot find this name in the present scope/'; echo "build failed"; exit 2; fi`
	c := shared(t).InNewRepo("build.sh", build, "src/shared", "base\n", ".gitignore", "dist/\n")
	c.Write("notes.txt", "uncommitted\n")
	state := gitState(c)
	commands := make([]string, 30)
	for i := range commands {
		commands[i] = fmt.Sprintf("echo fine >src/%d; mkdir dist; echo built >dist/out.js", i+1)
	}
	for _, n := range []int{7, 19} {
		commands[n-1] = fmt.Sprintf("echo BROKEN >src/%d", n)
	}
	for _, n := range []int{2, 12, 25} {
		commands[n-1] += fmt.Sprintf("; echo %d >src/shared", n)
	}
	run := runInCopies(c, commands...)

	out := c.Run(1, "apply", run, "--check", "sh build.sh")
	printed := out.Stdout + out.Stderr
	t.Logf("%d bytes:\n%s", len(printed), printed)
	assert.Equal(t, "under 1,500 bytes", len(printed) < 1500, true)
	assert.Contains(t, printed, "tasks applied: 26", "left: 4", "src/7:1:BROKEN", "src/19:1:BROKEN", "conflicts in src/shared")
	isLeft := map[int]bool{7: true, 12: true, 19: true, 25: true}
	for n := 1; n <= 30; n++ {
		assert.Equal(t, fmt.Sprint("the file of task ", n), c.Exists(fmt.Sprint("src/", n)), !isLeft[n])
		assert.Equal(t, fmt.Sprint("a next command for task ", n), strings.Contains(printed, "next: de-run send "+api.TaskID(run, n)+" --sync"), isLeft[n])
	}
	assert.Equal(t, "files", []string{c.Read("src/shared"), c.Read("notes.txt")}, []string{"2\n", "uncommitted\n"})
	assert.Equal(t, "the caller's repository", gitState(c), state)

	assert.Equal(t, "what a second apply takes", appliedFlags(harness.RunJSON[api.ApplyReport](c, 1, "apply", run, "--check", "sh build.sh")), make([]bool, 4))
	assert.Contains(t, c.Run(0, "discard", run).Stdout, "tasks discarded: 30", "unapplied work went with "+api.TaskID(run, 7))
	assert.Contains(t, c.Run(0, "discard", run).Stdout, "tasks discarded: 0")
}

func TestTheNextCommandsOfAnApplyGetTheLeftTasksIn(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("shared", "base\n")
	fixedBy := func(work, fix string) string {
		return model.Script(kit.Bash(work), kit.Say("done"), kit.Bash(fix), kit.Say("fixed")).Prompt
	}
	run := c.Snapshot(0, "--worktree", "--wait",
		"--prompt", runsCommand("echo first >shared").Prompt,
		"--prompt", fixedBy("echo second >shared", "echo both >shared"),
		"--prompt", fixedBy("echo >broken", "mv broken mended")).RunID
	const check = "test -e broken && exit 1; true"

	followed := 0
	for line := range strings.Lines(c.Run(1, "apply", run, "--check", check).Stdout) {
		if command, isNext := strings.CutPrefix(line, "next: de-run "); isNext {
			c.Using("sh").Run(0, "-c", `"$0" `+command, c.Program)
			followed++
		}
	}
	assert.Equal(t, "next commands", followed, 2)
	c.Run(0, "wait", run)
	c.Run(0, "apply", run, "--check", check)
	assert.Equal(t, "files", []string{c.Read("shared"), c.Git("status", "--porcelain")}, []string{"both\n", " M shared\n?? mended\n"})
}

func TestOfARunOnlyTheOKTasksAreTakenAndANamedTaskAlways(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n")
	tasks := c.Write(filepath.Join(t.TempDir(), "tasks.json"), mustJSON(t, []toolArgs{
		{"prompt": runsCommand("echo 1 >one").Prompt, "worktree": true},
		{"prompt": runsCommand("echo 2 >two").Prompt, "worktree": true, "check": "false", "rounds": 1},
		{"prompt": runsCommand("true").Prompt, "worktree": true},
		{"prompt": runsCommand("true").Prompt},
	}))
	run := c.Snapshot(1, "--tasks", tasks, "--wait").RunID
	failed := api.TaskID(run, 2)

	c.Run(2, "apply", run, "nobody")
	c.Run(2, "apply", run, "--check", " ")
	assert.Equal(t, "applied in spite of bad input", c.Exists("one"), false)
	report := harness.RunJSON[api.ApplyReport](c, 0, "apply", run)
	assert.Equal(t, "applied", appliedFlags(report), []bool{true})
	assert.Equal(t, "skipped", report.Skipped, []api.SkippedTask{{TaskID: failed, Status: api.Failed}})
	assert.Contains(t, c.Run(0, "apply", run).Stdout, "nothing to apply", failed+" (failed)")
	assert.Equal(t, "files", []bool{c.Exists("one"), c.Exists("two")}, []bool{true, false})

	out := c.Run(1, "apply", api.TaskID(run, 4), run, failed).Stdout
	assert.Contains(t, out, "has no worktree", "tasks applied: 1", "although they are not ok")
	assert.Equal(t, "the named task's file", c.Read("two"), "2\n")
}

func mustJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := api.Marshal(value)
	assert.NoError(t, err)
	return string(data)
}

func TestACheckThatAlreadyFailsDecidesOnceForAll(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("list", "1\n2\n3\n4\n5\n6\n7\n8\n")
	run := runInCopies(c, "echo a >a; sed -i.bak s/1/one/ list; rm list.bak", "echo b >b; echo nine >>list")

	check, ranFor := countedCheck(c, "echo still red; test -e never")
	assert.Contains(t, c.Run(1, "apply", run, "--check", check).Stdout, "both before and after", "| still red", "left: 2")
	assert.Equal(t, "checks, and changes", []string{ranFor(), c.Git("status", "--porcelain")}, []string{"1 2", ""})

	check, ranFor = countedCheck(c, "test -e a && test -e b")
	assert.Contains(t, c.Run(0, "apply", run, "--check", check).Stdout, "tasks applied: 2", "(exit 0)")
	assert.Contains(t, c.Run(0, "apply", run, "--check", check).Stdout, "nothing to apply")
	assert.Equal(t, "checks, and the list", []string{ranFor(), c.Read("list")}, []string{"1 2", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n"})
}

func TestACheckRunsInTheTasksDirectoryAndWithinItsLimit(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("app/keep", "")
	id := inCopy(c, "echo new >new", "--dir", "app", "--timeout", c.ShortTimeout())
	sleep, pid := harness.SleepCommand(t)
	stopped := harness.RunJSON[api.Applied](c, 1, "apply", id, "--check", "trap 'exit 0' TERM; test ! -e new || "+sleep)
	assert.Equal(t, "applied, kind and code", []any{stopped.Applied, stopped.ErrorKind, stopped.Check.ExitCode}, []any{false, api.KindCheck, -1})
	assert.Equal(t, "the file, and the check's process", []bool{c.Exists("app/new"), harness.Alive(pid())}, []bool{false, false})

	fromHook := c.WithEnv("GIT_INDEX_FILE=" + c.Path(".git/index"))
	fromHook.Run(0, "apply", id, "--check", `test -e keep && test "$DE_RUN_SOURCE" = "$(pwd -P)" && test -z "$GIT_INDEX_FILE"`)
	assert.Equal(t, "the file", c.Read("app/new"), "new\n")
}

func TestWorkThatCannotBeTakenBackIsNotSaidToBe(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a", "base\n")
	id := inCopy(c, "echo task >a")
	out := c.Run(1, "apply", id, "--check", "grep -q base a || { echo formatted >a; exit 1; }").Stdout
	assert.Contains(t, out, "STILL in your files")
	assert.Lacks(t, out, "taken back")
}

// killDuringCheck runs an apply whose check hangs, the first time that a file exists, and kills it there. It returns the check.
func killDuringCheck(c harness.Caller, id, file, verdict string, signal os.Signal) (check string, ranFor func() string) {
	c.T.Helper()
	sleep, pid := harness.SleepCommand(c.T)
	once := filepath.Join(c.T.TempDir(), "once")
	check, ranFor = countedCheck(c, fmt.Sprintf("if test -e %s && mkdir %s 2>/dev/null; then %s; fi; %s", file, once, sleep, verdict))
	apply := c.Command("apply", id, "--check", check)
	assert.NoError(c.T, apply.Start())
	sleeping := pid()
	assert.NoError(c.T, apply.Process.Signal(signal))
	_ = apply.Wait() // it was killed
	harness.AwaitExit(c.T, sleeping)
	return check, ranFor
}

func TestAKilledApplyGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		killAt, verdict string
		signal          os.Signal
		applied         []bool
		checks          string
	}{
		"in a check that passes": {"3", "test ! -e 2", os.Kill, []bool{true, false, true, true}, "1 1 2 3 3 4"},
		"in a check that fails":  {"3", "test ! -e 3", os.Interrupt, []bool{true, true, false, true}, "1 1 2 3 3 4"},
		"in the one last check":  {"4", "test -e 4", os.Kill, []bool{true, true, true, true}, "1 4 4"},
		"in a last that fails":   {"4", "false", os.Kill, []bool{false, false, false, false}, "1 4 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := shared(t).InNewRepo()
			run := runInCopies(c, "echo >1", "echo >2", "echo >3", "echo >4")
			check, ranFor := killDuringCheck(c, run, test.killAt, test.verdict, test.signal)
			var report api.ApplyReport
			out := c.Try("apply", run, "--check", check, "--json")
			assert.NoError(t, json.Unmarshal([]byte(out.Stdout), &report))
			assert.Equal(t, "the report", appliedFlags(report), test.applied)
			assert.Equal(t, "exit 1", out.Code == 1, slices.Contains(test.applied, false))
			assert.Equal(t, "files", []bool{c.Exists("1"), c.Exists("2"), c.Exists("3"), c.Exists("4")}, test.applied)
			assert.Equal(t, "checks", ranFor(), test.checks)
		})
	}
}

func TestAKilledCheckIsNeverTakenForPassed(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	run := runInCopies(c, "echo >1", "echo >2")
	first := api.TaskID(run, 1)

	killDuringCheck(c, run, "1", "true", os.Kill)
	assert.Contains(t, c.Run(0, "status", first).Stdout, "has not passed the check", "de-run undo "+first)
	assert.Contains(t, c.Run(1, "apply", first, "--check", "test ! -e 1").Stdout, "taken back")
	assert.Equal(t, "the file after another check", c.Exists("1"), false)

	check, _ := killDuringCheck(c, run, "2", "true", os.Kill)
	c.Git("clean", "-fq")
	c.Run(0, "apply", run, "--check", check)
	assert.Equal(t, "files that were backed out before the repeat", []bool{c.Exists("1"), c.Exists("2")}, []bool{true, true})

	c.Run(0, "undo", first)
	killDuringCheck(c, first, "1", "true", os.Kill)
	assert.Contains(t, c.Run(0, "apply", first).Stdout, "its check never finished")
	assert.Contains(t, c.Run(0, "apply", first, "--check", "false").Stdout, "nothing to apply")
	assert.Equal(t, "a warning once the check is given up", strings.Contains(c.Run(0, "status", first).Stdout, "warning"), false)
}

func TestCleanKeepsWorkWhoseCheckWasKilled(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo()
	run := runInCopies(c, "echo >1")
	killDuringCheck(c, run, "1", "true", os.Kill)
	assert.Contains(t, c.Run(0, "clean", "--older-than", "0s").Stdout, "kept")
	c.Run(0, "undo", api.TaskID(run, 1))
	assert.Equal(t, "the file after the undo", c.Exists("1"), false)
}

func TestAConflictWithTheSetupNamesAWayOutThatWorks(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("lock", "base\n")
	id := c.RunToEnd(api.OK, runsCommand("echo task >>lock"), "--worktree", "--setup", "echo setup >>lock").TaskID
	assert.Contains(t, c.Run(1, "apply", id).Stdout, "next: de-run apply "+id+" --markers\n", "--setup had changed lock")
	c.Write("lock", "base\nsetup\n")
	c.Run(0, "apply", id)
	assert.Equal(t, "the file", c.Read("lock"), "base\nsetup\ntask\n")
}

func TestACheckNeverJudgesWorkThatIsHalfTakenBack(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	id := inCopy(c, "mkdir many; echo >a; for n in $(seq 300); do echo >many/$n; done")
	check, awaitGate, open := gatedCheck(c, "a")
	apply := c.Command("apply", id, "--check", check)
	assert.NoError(t, apply.Start())
	awaitGate()
	open()
	// The first file goes first, and with it the reason for the check to fail. A pause between two looks could miss the rest.
	for deadline := time.Now().Add(harness.WaitLimit); c.Exists("a") && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	_ = apply.Process.Kill() // on a slow day it has ended, and the repeat must say the same
	_ = apply.Wait()

	assert.Contains(t, c.Run(1, "apply", id, "--check", check).Stdout, "taken back")
	assert.Equal(t, "changes", c.Git("status", "--porcelain", "--ignored"), "")
}

// gatedCheck is a check that, once the file exists, waits until it is let through and then fails.
func gatedCheck(c harness.Caller, file string) (command string, awaitGate, open func()) {
	dir := c.T.TempDir()
	command = fmt.Sprintf("test ! -e %s || { : >%s/waiting; until test -e %[2]s/open; do sleep 0.05; done; false; }", file, dir)
	awaitGate = func() { harness.Eventually(c.T, "the check", func() bool { return c.Exists(dir + "/waiting") }) }
	return command, awaitGate, func() { c.Write(dir+"/open", "") }
}

func TestOverMCPACheckedApplyOutlastsItsCall(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo()
	run := runInCopies(c, "echo >1", "echo >2", "echo >3")
	gated, awaitGate, open := gatedCheck(c, "2")
	check, ranFor := countedCheck(c, gated)
	input := toolArgs{"ids": []string{run}, "check": check}
	hurried := overMCP(c.Retimed(harness.Durations{"Caller.MCPCall": 300 * time.Millisecond, "Caller.MCPReply": 0}))
	for range 2 {
		unfinished := hurried.callTool(false, "apply", input)
		assert.Equal(t, "expired", unfinished.Expired, true)
		assert.Contains(t, unfinished.Text, "repeat this call")
		awaitGate()
	}
	assert.Contains(t, hurried.callTool(true, "undo", toolArgs{"id": api.TaskID(run, 1)}).shown, "another apply")

	open()
	harness.Eventually(t, "the last check, with no call waiting", func() bool { return ranFor() == "1 1 2 3" })
	h := overMCP(c)
	assert.Contains(t, h.callTool(true, "apply", input).shown, "tasks applied: 2", "left "+api.TaskID(run, 2))
	assert.Equal(t, "checks, once the outcome is told", ranFor(), "1 1 2 3")
	h.callTool(true, "apply", input)
	assert.Equal(t, "checks, after a new apply", ranFor(), "1 1 2 3 2 2")

	assert.Contains(t, h.callTool(false, "diff", toolArgs{"ids": []string{api.TaskID(run, 1)}, "all": true}).shown, "+++ b/1")
	assert.Contains(t, h.callTool(false, "undo", toolArgs{"id": api.TaskID(run, 1)}).shown, "D  1")
	assert.Contains(t, h.callTool(true, "discard", nil).shown, `"ids" is missing`)
	assert.Contains(t, h.callTool(false, "discard", toolArgs{"ids": []string{run}}).shown, "tasks discarded: 3")
}

func TestWorkThatFailsIsTakenBackAlthoughItsTaskIsSentOnAndDiscarded(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	id := inCopy(c, "echo >1")
	check, awaitGate, open := gatedCheck(c, "1")
	var applied, discarded harness.Output
	var commands sync.WaitGroup
	commands.Go(func() { applied = c.Try("apply", id, "--check", check) })
	awaitGate()
	c.Run(0, "send", id, runsCommand("echo >2").Prompt, "--wait")
	commands.Go(func() { discarded = c.Try("discard", id) })
	open()
	commands.Wait()
	assert.Contains(t, applied.Stdout, "taken back")
	assert.Equal(t, "exit codes, and changes", []any{applied.Code, discarded.Code, c.Git("status", "--porcelain")}, []any{1, 0, ""})
}

func TestATaskThatIsContinuedWhileApplyWaitsIsLeft(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	run := runInCopies(c, "echo >1", "echo >2", "echo >3")
	check, awaitGate, open := gatedCheck(c, "1")
	var applied harness.Output
	var apply sync.WaitGroup
	apply.Go(func() { applied = c.Try("apply", run, "--check", check) })
	awaitGate()
	sleep, pid := harness.SleepCommand(t)
	c.Run(0, "send", api.TaskID(run, 2), model.Script(kit.Bash("echo >half; "+sleep)).Prompt)
	pid()
	c.Run(0, "send", api.TaskID(run, 3), runsCommand("echo >unread").Prompt, "--wait")
	open()
	apply.Wait()
	assert.Contains(t, applied.Stdout, "left: 3", "has not ended", "ran again")
	assert.Equal(t, "changes", c.Git("status", "--porcelain"), "")
	c.Run(0, "cancel", run)
}

func TestApplyRacingDiscardIsWholeOrRefusedInWords(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo()
	const tasks = 5
	var commands []string
	for n := range tasks {
		commands = append(commands, fmt.Sprintf("mkdir %d; for f in a b c d; do echo $f >%[1]d/$f; done", n+1))
	}
	run := runInCopies(c, commands...)
	for n := 1; n <= tasks; n++ {
		id := api.TaskID(run, n)
		var discard sync.WaitGroup
		discard.Go(func() { assert.Equal(t, "discard's exit code", c.Try("discard", id).Code, 0) })
		out := c.Try("apply", id)
		discard.Wait()
		written, _ := os.ReadDir(c.Path(fmt.Sprint(n)))
		if out.Code == 0 {
			assert.Equal(t, "files applied", len(written), 4)
			continue
		}
		assert.Contains(t, out.Stderr, "was discarded")
		assert.Equal(t, "files of a refused apply", len(written), 0)
	}
}
