package product

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAHarmonyCopyGetsAnASCIIPathOrAWarning(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	c.installStudio("Studio", "echo built")
	renamed := filepath.Join(filepath.Dir(c.Dir), "我的应用")
	assert.NoError(t, os.Rename(c.Dir, renamed))
	c = standIn{c.In(renamed)}
	builds := func(c harness.Caller, parent string) api.Task {
		result, task := resultOf(c, buildProject, "--worktree")
		assert.Equal(t, "the build", result, "built\n")
		assert.Equal(t, *task.Worktree+" is in "+parent, strings.HasPrefix(*task.Worktree, parent), true)
		return task
	}
	builds(c.Caller, c.Home.State())

	chinese := c.WithEnv("DE_RUN_HOME=" + filepath.Join(c.Home.Dir, "状态"))
	defer chinese.Run(0, "shutdown", "--force")
	moved := builds(chinese, c.Home.Dir+"/.local/share/de-run-copies")
	chinese.Run(0, "send", moved.TaskID, runsCommand("echo new >New.ets").Prompt, "--wait")
	chinese.Run(0, "apply", moved.TaskID)
	chinese.Run(0, "discard", moved.TaskID)
	assert.Equal(t, "the work, and the copy", []any{c.Read("New.ets"), c.Exists(filepath.Dir(*moved.Worktree))}, []any{"new\n", false})

	// The caller's own choice stands.
	chosen := filepath.Join(c.Home.Dir, "副本")
	started := c.WithEnv("DE_RUN_WORKTREES="+chosen).Snapshot(0, "--prompt", says("a").Prompt, "--prompt", says("b").Prompt, "--worktree", "--no-device", "--wait")
	assert.Contains(t, *started.Tasks[0].Worktree, chosen)
	assert.Equal(t, "warnings", len(started.Warnings), 1)
	assert.Contains(t, started.Warnings[0], "not ASCII", "DE_RUN_WORKTREES")

	assert.Contains(t, *chinese.InNewRepo("a.txt", "a").RunToEnd(api.OK, says("hi"), "--worktree").Worktree, "状态")
}

func TestAHarmonyCopyGetsItsLocalFilesAndNeverGivesThemBack(t *testing.T) {
	t.Parallel()
	const ignore = "build-profile.json5\nlocal.properties\n/sign\n.env\noh_modules\nbuild\n"
	needed := []string{"build-profile.json5", "entry/build-profile.json5", "local.properties", "sign/a.p12", "sign/a.p7b", "sign/a.cer", "sign/material/fd/0/key"}
	unneeded := []string{".env", "oh_modules/lib/build-profile.json5", "entry/build/a.cer", "sign/notes.txt"}
	inRepoWith := func(marker string) harness.Caller {
		c := shared(t).InNewRepo(".gitignore", ignore, marker, "{}", "entry/a.ets", "a")
		for _, name := range append(unneeded, needed[1:]...) {
			c.Write(name, "mine")
		}
		return c
	}
	c := inRepoWith("oh-package.json5")
	c.Write(needed[0], "mine")
	// The task changes them all, and even has git take them up.
	untidy := runsCommand("cd ..; grep -l mine " + strings.Join(needed, " ") + " | wc -l >count; for f in " + strings.Join(needed, " ") + "; do echo theirs >$f; git add -f $f; done")
	task := c.RunToEnd(api.OK, untidy, "--worktree", "--dir", "entry")
	c.Run(0, "apply", task.TaskID)
	assert.Equal(t, "files that the copy had", strings.TrimSpace(c.Read("count")), fmt.Sprint(len(needed)))
	for _, name := range needed {
		assert.Equal(t, name, c.Read(name), "mine")
	}
	for _, name := range unneeded {
		assert.Equal(t, name+" is in the copy", c.Exists(filepath.Join(*task.Worktree, name)), false)
	}

	other := inRepoWith("package.json")
	assert.NoError(t, os.Remove(other.Path("entry/build-profile.json5")))
	task = other.RunToEnd(api.OK, says("hi"), "--worktree")
	assert.Equal(t, "another project's key is in its copy", other.Exists(*task.Worktree+"/sign/a.p12"), false)
}

// startOutside starts a process that has nothing of a task's or a copy's, under a name.
func startOutside(t *testing.T, name string) int {
	cmd := exec.CommandContext(t.Context(), "sleep", "300")
	cmd.Args[0] = name
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	return cmd.Process.Pid
}

func TestRemovingACopyEndsItsHvigorDaemonAndNoOther(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"discard", "clean"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			c := inHarmonyProject(t)
			leaveDaemon, tasksDaemon := daemon(c.Caller, "sleep")
			task := c.RunToEnd(api.OK, runsCommand("cd /; "+leaveDaemon), "--worktree")
			next := c.RunToEnd(api.OK, says("hi"), "--worktree")
			root := *task.Worktree
			daemons := []struct {
				pid     int
				project string
				stays   bool
			}{
				{pid: tasksDaemon(), project: root},
				{pid: startOutside(t, "hvigor-daemon"), project: root + "/entry"},
				{pid: startOutside(t, "hvigor-daemon"), project: c.Dir, stays: true},
				{pid: startOutside(t, "hvigor-daemon"), project: root + "2", stays: true},
				// The daemon has died, and its ID has passed to another program.
				{pid: startOutside(t, "editor"), project: root, stays: true},
			}
			var entries []string
			for i, d := range daemons {
				entries = append(entries, fmt.Sprintf(`"key%d": {"pid": %d, "cwdPath": %q}`, i, d.pid, d.project))
			}
			list := c.Home.Dir + "/.hvigor/daemon/cache/daemon-sec.json"

			// A process that is younger than the list is not the one that was listed.
			younger := startOutside(t, "hvigor-daemon")
			c.Write(list, fmt.Sprintf(`[{"pid": %d, "cwdPath": %q}]`, younger, *next.Worktree))
			assert.NoError(t, os.Chtimes(list, time.Time{}, time.Now().Add(-time.Hour)))
			c.Run(0, "discard", next.TaskID)
			assert.Equal(t, "the younger process runs", harness.Alive(younger), true)

			c.Write(list, "{"+strings.Join(entries, ",")+"}")
			if verb == "discard" {
				c.Run(0, "discard", task.TaskID)
			} else {
				c.Run(0, "clean", "--older-than", "0")
			}
			for i, d := range daemons {
				assert.Equal(t, fmt.Sprint("daemon ", i, " runs"), harness.Alive(d.pid), d.stays)
			}
		})
	}
}
