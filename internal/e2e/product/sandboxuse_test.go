package product

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestAFilterThatAConfinedTaskSetsUpRunsInItsSandbox(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t, "upper.sh", "cat\n", ".gitattributes", "*.txt filter=upper\n")
	c.Git("config", "filter.upper.clean", "sh upper.sh")
	c.Git("config", "filter.upper.required", "true")
	c.Git("config", "filter.upper.smudge", "cat")
	// Like that of Git LFS, the filter fails unless it can keep something in the git folder.
	c.Write(".git/lfs/objects/old", "")
	outside := c.InNewDir("outside")
	filter := fmt.Sprintf("touch %s 2>/dev/null; touch %s && tr a-z A-Z", outside.Path("f"), c.Path(".git/lfs/objects/new"))
	editsScript := fmt.Sprintf("echo '%s' >upper.sh; echo work >b.txt", filter)

	id := c.RunToEnd(api.OK, runsCommand(editsScript), "--sandbox", "--worktree").TaskID
	assert.Contains(t, c.Run(0, "diff", id).Stdout, "+WORK")
	c.Write("c.md", "meanwhile\n")
	c.Run(0, "send", id, "--sync", "--wait")
	c.Run(0, "apply", id)
	c.Run(0, "undo", id)
	assert.Equal(t, "written by the caller's filter, whose script the task edited", outside.Exists("f"), false)

	setsConfig := fmt.Sprintf("git config filter.upper.clean '%s'; echo work >d.txt", filter)
	itsCopy := *c.RunToEnd(api.OK, runsCommand(setsConfig), "--sandbox", "--worktree").Worktree
	c.RunToEnd(api.OK, says("reviewed"), "--sandbox", "--worktree", "--dir", itsCopy)
	assert.Equal(t, "written by the copy's filter", outside.Exists("f"), false)

	id = c.RunToEnd(api.OK, runsCommand(setsConfig), "--sandbox").TaskID
	assert.Contains(t, c.Run(0, "diff", id).Stdout, "+WORK")
	assert.Equal(t, "written by a filter that was set in place", outside.Exists("f"), false)

	c.RunToEnd(api.OK, runsCommand("echo free >e.txt"))
	assert.Equal(t, "written for a free task", outside.Exists("f"), true)
}

func TestASessionDoesNotLeaveItsSandbox(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	writer := c.RunToEnd(api.OK, says("written"), "--sandbox")
	assert.Contains(t, c.Run(2, "--session", *writer.SessionID, "--prompt", "p").Stderr, "without one", "de-run send "+writer.TaskID)
	c.RunToEnd(api.OK, says("more"), "--session", *writer.SessionID, "--sandbox")

	reviewer := c.RunToEnd(api.OK, says("read"), "--sandbox", "--read-only")
	assert.Contains(t, c.Run(2, "--session", *reviewer.SessionID, "--sandbox", "--prompt", "p").Stderr, "de-run send "+reviewer.TaskID)
}

func TestARefusalOffersOnlyAPlaceThatHelps(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t, "src/b.txt", "b\n", ".gitignore", "deps/\n")
	c.Write("deps/old", "")
	warnings := func(c harness.Caller, command string, flags ...string) string {
		return strings.Join(c.RunToEnd(api.OK, runsCommand(command), append(flags, "--sandbox")...).Warnings, "\n")
	}

	// Behind env, the engine does not see the paths, so it is the sandbox that refuses them.
	mistakes := warnings(c, "env touch "+c.Path("src/b.new")+" "+c.Path("a.new"), "--worktree")
	assert.Contains(t, mistakes, c.Path("src/b.new"), c.Path("a.new"), "not in its copy")
	assert.Equal(t, "the originals are offered", strings.Contains(mistakes, "--allow-write"), false)
	assert.Contains(t, warnings(c, "env touch "+c.Path("deps/cache"), "--worktree"), "--allow-write "+c.Path("deps")+" ")

	assert.Contains(t, warnings(c, "touch sedAb12Cd", "--read-only"), c.Path("*")+" (sed -i), which no --allow-write")
	assert.Contains(t, warnings(c, "git config --global a.b c"), ".gitconfig.lock, which no --allow-write")
	assert.Equal(t, "for a file that is not executable", warnings(c, "./a.txt", "--read-only", "--check", "./src/b.txt; true"), "")
	assert.Contains(t, warnings(c, "touch new", "--read-only", "--worktree"), "which no --allow-write")
	assert.Contains(t, warnings(c, "mkdir build", "--read-only"), "--allow-write "+c.Path("build")+" ")

	linked := c.InNewDir("linked")
	c.Git("worktree", "add", "--detach", linked.Dir)
	commit := "echo x >>a.txt; git -c user.name=test -c user.email= commit -qam linked"
	assert.Contains(t, warnings(linked, commit), "--allow-write "+c.Path(".git")+" ")
	assert.Equal(t, "warnings with that place", warnings(linked, commit, "--allow-write", c.Path(".git")), "")
	assert.Contains(t, linked.Git("log", "-1", "--format=%s"), "linked")
}

func TestALaterRefusalDoesNotHideAnEarlierOne(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	bySetup, byModel, byCheck := c.InNewDir("setup"), c.InNewDir("model"), c.InNewDir("check")
	touch := func(in harness.Caller) string { return "touch " + in.Path("f") + "; true" }
	task := c.RunToEnd(api.OK, runsCommand(touch(byModel)), "--sandbox", "--worktree", "--setup", touch(bySetup), "--check", touch(byCheck))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), bySetup.Path("f"), byModel.Path("f"), byCheck.Path("f"))
}

func TestWhatFreeEnginesAndTasksReadStaysClosed(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	freeCopy := *c.RunToEnd(api.OK, says("free"), "--worktree").Worktree
	catalogues := []string{
		c.Write(filepath.Join(c.Home.Dir, ".cache", c.Home.Engine.Name, "models.json"), "{}"),
		filepath.Join(c.Home.Dir, "models.json"), // the one that a variable names
		c.Write(filepath.Join(c.Home.State(), "engine-notes", "catalogue.json"), "{}"),
		c.Write(filepath.Join(c.Home.State(), "engines", "other", "models.json"), "{}"),
	}
	for _, place := range append(catalogues, filepath.Join(c.Home.State(), "runs")) {
		assert.Contains(t, c.Run(2, "--sandbox", "--allow-write", place, "--prompt", "p").Stderr, "would leave "+home.Canonical(place)+" writable")
	}
	task := c.RunToEnd(api.OK, runsCommand("echo changed | tee "+strings.Join(catalogues, " ")+" b.txt"), "--sandbox", "--dir", freeCopy)
	for _, path := range catalogues {
		assert.Equal(t, path, c.Read(path), "{}")
	}
	assert.Equal(t, "the work in the copy", c.Read(filepath.Join(freeCopy, "b.txt")), "changed\n")
	warnings := strings.Join(task.Warnings, "\n")
	assert.Contains(t, warnings, "which no --allow-write")
	assert.Lacks(t, warnings, "start a new task")
}

func TestTheVariableCostsNoEngineOfItsOwn(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	engineOf := func(c harness.Caller, flags ...string) int {
		return c.EnginePID(c.RunToEnd(api.OK, says("done"), flags...).TaskID)
	}
	assert.Equal(t, "the confined engine", engineOf(c.WithEnv("DE_RUN_SANDBOX=1")), engineOf(c, "--sandbox"))
	assert.Equal(t, "the free engine", engineOf(c.WithEnv("DE_RUN_SANDBOX=0")), engineOf(c))
}

func TestALinkInPlaceOfAConfinedCopyLeadsDeRunNowhere(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	exclude := c.Write(".git/info/exclude", "mine\n")
	task := c.RunToEnd(api.Failed, runsCommand(`copy=$PWD; cd ..; mv "$copy" moved; ln -s `+c.Dir+` "$copy"`), "--sandbox", "--worktree")
	assert.Contains(t, c.Run(1, "send", task.TaskID, "--sync", "--wait").Stdout, "worktree is gone")
	c.Run(0, "discard", task.TaskID)
	assert.Equal(t, "the caller's files", c.Read("a.txt")+c.Read(exclude), "original\nmine\n")
}

func TestAFallbackModelStaysInTheSandbox(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	outside := c.InNewDir("outside")
	script := model.Script(kit.Reply{Status: 401, Text: "bad key"}, kit.Bash("touch inside "+outside.Path("f")), kit.Say("done"))
	task := c.RunToEnd(api.OK, script, "--sandbox", "--fallback-model", "mock/alt")
	assert.Contains(t, strings.Join(task.Warnings, "\n"), "fallback model mock/alt", outside.Path("f"))
	assert.Equal(t, "written", []bool{c.Exists("inside"), outside.Exists("f")}, []bool{true, false})
}
