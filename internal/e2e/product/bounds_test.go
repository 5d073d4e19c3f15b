package product

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/logfile"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// after is a caller whose shell has run the commands. The last of them is given de-run to run.
func after(c harness.Caller, commands string) harness.Caller {
	wrapper := filepath.Join(c.T.TempDir(), "de-run")
	assert.NoError(c.T, kit.WriteProgram(wrapper, fmt.Sprintf("#!/bin/sh\n%s %q \"$@\"\n", commands, c.Program)))
	return c.Using(wrapper)
}

func TestTheLogsOfCommandsAreBoundedAndKeepTheirEnd(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("README", "x")
	flood := "head -c 20000000 /dev/zero | tr '\\0' y; echo; echo the end"
	task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--worktree", "--setup", flood, "--check", flood)
	assert.Equal(t, "the check's output", strings.HasSuffix(task.Check.Output, "the end"), true)
	for _, name := range []string{"setup.log", "check.log"} {
		log := c.Read(filepath.Join(home.Dir(c.Home.State()).Task(task.TaskID), name))
		assert.Equal(t, name, []bool{len(log) <= logfile.MaxBytes, strings.HasSuffix(log, "the end\n")}, []bool{true, true})
	}
}

func TestADaemonThatACheckLeftOutlivesTheSupervisorWithABoundedLog(t *testing.T) {
	t.Parallel()
	c := private(t)
	daemon := "(until [ -e go ]; do sleep 0.05; done; head -c 20000000 /dev/zero && echo still here) &"
	task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--check", daemon)
	c.Run(0, "shutdown")
	c.Write("go", "")
	path := filepath.Join(home.Dir(c.Home.State()).Task(task.TaskID), "check.log")
	harness.Eventually(t, "the daemon's last line", func() bool { return strings.HasSuffix(c.Read(path), "still here\n") })
	assert.Equal(t, "within the limit", len(c.Read(path)) <= logfile.MaxBytes, true)
}

func TestCleanLeavesNoTraceOfASecret(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Write("secret", strings.Repeat("hunter2-secret\n", 200))
	c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--check", "cat secret")
	holders := func() (paths []string) {
		assert.NoError(t, filepath.WalkDir(c.Home.State(), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(c.Read(path), "hunter2-secret") {
				paths = append(paths, path)
			}
			return err
		}))
		return paths
	}
	assert.Equal(t, "it was stored", len(holders()) > 1, true)
	harness.Eventually(t, "the run to go", func() bool {
		return len(harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0").Removed) == 1
	})
	assert.Equal(t, "files that hold it", holders(), nil)
}

func TestCancelAndCleanWorkWhenTheDatabaseCannotGrow(t *testing.T) {
	t.Parallel()
	c := after(suite.Private(t, suite.StandIn), "ulimit -f 800; exec")
	command, pid := harness.SleepCommand(t)
	id := c.Start(model.Script(kit.Bash(command)))
	sleep := pid()
	filler := []string{"--prompt", strings.Repeat("x", 20_000), "--engine", "/bin/false"}
	harness.Eventually(t, "a full disk", func() bool { return strings.Contains(c.Try(filler...).Stderr, "disk space") })
	assert.Equal(t, "cancel", c.Receipt(0, "cancel", id).Status, api.Cancelled)
	assert.Equal(t, "the command runs", harness.Alive(sleep), false)
	assert.Equal(t, "runs were removed", len(harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0").Removed) > 0, true)
	c.RunToEnd(api.OK, model.Script(kit.Say("there is room again")))
}

func TestEachTaskHasItsOwnCallersAttributes(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn)
	const show = `echo "$(umask) $(ulimit -Sn) $(ulimit -St) $(nice) [$DE_RUN_MAX_DEPTH] [$TMPDIR] [$LC_ALL] [$DE_RUN_PROCESS]"; sh -c 'kill -INT $$; echo ignores INT'; true`
	seenBy := func(caller harness.Caller) string {
		script := model.Script(kit.Bash(show), kit.Say("done"))
		task := caller.RunToEnd(api.OK, script, "--check", show)
		assert.Contains(t, script.Requests()[1].Last("tool"), task.Check.Output)
		return task.Check.Output
	}
	plain := seenBy(c)
	c.Run(0, "shutdown")

	odd := after(c, "umask 077; ulimit -Sn 200; ulimit -St 5000; trap '' INT; DE_RUN_MAX_DEPTH=3 LC_ALL=C exec")
	// A live task keeps the odd caller's supervisor in place.
	odd.Start(model.Script(kit.Reply{Stall: true}))
	assert.Contains(t, seenBy(odd), "0077 200 5000", "[3]", "[C] []")
	assert.Equal(t, "a later caller's", seenBy(c), plain)
	assert.Lacks(t, plain, "ignores")
	assert.Contains(t, seenBy(after(c, "exec nice -n 19")), " 19 ")
}

func TestASupervisorWithLowerHardLimitsSaysSoOrGivesWay(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn)
	id := after(c, "ulimit -n 300; exec").Start(model.Script(kit.Reply{Stall: true}))
	assert.Contains(t, strings.Join(c.Snapshot(0, "--prompt", model.Script(kit.Say("done")).Prompt, "--wait").Warnings, ""), "lower limits", "nofile")
	c.Run(0, "cancel", id)
	harness.Eventually(t, "a start with no warning", func() bool {
		s := c.Snapshot(0, "--prompt", model.Script(kit.Say("done")).Prompt, "--check", "test $(ulimit -Hn) != 300 || echo kept", "--wait")
		return len(s.Warnings) == 0 && s.Tasks[0].Check.Output == ""
	})
}

func TestCleanWorksWhenADeadSupervisorsTasksCannotBeMarked(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.RunToEnd(api.OK, model.Script(kit.Say("old")))
	run := c.StartBusyRun(model)
	_, _, supervisor := c.PIDsBehind(run.WorkingID)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor, run.SleepPID)
	// There is room again once the finished run has gone.
	execSQL(t, home.Dir(c.Home.State()).Database(), `CREATE TRIGGER no_room BEFORE UPDATE ON tasks
		WHEN EXISTS (SELECT 1 FROM tasks WHERE shelf = 'finished') BEGIN SELECT RAISE(ABORT, 'no room'); END`)
	assert.Contains(t, c.Run(2, "--prompt", "refused").Stderr, "no room")
	assert.Equal(t, "runs removed", len(harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0").Removed), 1)
	assert.Equal(t, "the dead supervisor's task", c.Task(0, "status", run.WorkingID).Status, api.Orphaned)
	c.RunToEnd(api.OK, model.Script(kit.Say("new")))
}
