package product

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// inSandboxableRepo is a caller with a home and a repository of its own.
func inSandboxableRepo(t *testing.T, files ...string) harness.Caller {
	t.Helper()
	return private(t).ReadyForSandbox().InNewRepo(append(files, "a.txt", "original\n")...)
}

func commandOutput(script *kit.Script) string { return script.Requests()[1].Last("tool") }

func TestASandboxOpensOnlyTheTasksOwnPlaces(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	outside := c.InNewDir("it's outside")
	kept := outside.Write("kept", "kept")
	allowed := c.InNewDir(`an "allowed" (place)`)
	allowedFile := outside.Write("allowed", "")
	assert.NoError(t, os.Symlink(outside.Dir, c.Path("link")))
	database := filepath.Join(c.Home.State(), "de-run.db")
	script := runsCommand(fmt.Sprintf(`echo in >b.txt; mkdir d; mv b.txt d; echo t >"$TMPDIR/t" && echo temp works; echo x >/dev/null && echo null works
		echo yes >'%s/f'; echo yes >%q; echo x >link/new; true >link/kept; rm -f link/kept; mv link/kept .; mkdir link/dir
		true >>%q || echo database closed`, allowed.Dir, allowedFile, database))
	task := c.RunToEnd(api.OK, script, "--sandbox", "--allow-write", allowed.Dir, "--allow-write", "link/allowed")
	assert.Contains(t, commandOutput(script), "temp works", "null works", "database closed")
	assert.Equal(t, "allowed", []string{c.Read("d/b.txt"), allowed.Read("f"), c.Read(allowedFile)}, []string{"in\n", "yes\n", "yes\n"})
	assert.Equal(t, "outside", []any{c.Read(kept), outside.Exists("new"), outside.Exists("dir")}, []any{"kept", false, false})
	assert.Equal(t, "the first places", task.Sandbox.Writable[:3], slices.Concat([]string{c.Dir}, slices.Sorted(slices.Values([]string{allowed.Dir, allowedFile}))))
	assert.Contains(t, strings.Join(task.Warnings, "\n"), `--allow-write "`+outside.Dir+`"`, database+", which no --allow-write")

	free := c.RunToEnd(api.OK, runsCommand("echo x >link/new"))
	assert.Equal(t, "a free task", []any{free.Sandbox == nil, outside.Exists("new"), len(free.Warnings)}, []any{true, true, 0})
	assert.Equal(t, "it shares the confined engine", c.EnginePID(free.TaskID) == c.EnginePID(task.TaskID), false)
	assert.Contains(t, c.Run(0, "status", free.TaskID, "--json").Stdout, `"sandbox":`)
}

func TestConfinedCopiesShareAnEngineAndReachNeitherTheCallerNorAFreeCopy(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	freeCopy := *c.RunToEnd(api.OK, says("free"), "--worktree").Worktree
	closed := []string{c.Path(".git/hooks/pre-commit"), c.Path("opencode.json"), filepath.Join(freeCopy, "new")}
	// Behind env, the engine does not see the paths, so it is the sandbox that refuses them.
	mistake := "echo work >b.txt; env touch " + strings.Join(closed, " ")
	batch := c.Snapshot(0, "--sandbox", "--worktree", "--wait", "--prompt", runsCommand(mistake).Prompt, "--prompt", says("two").Prompt)
	later := c.RunToEnd(api.OK, runsCommand("echo later >c.txt"), "--sandbox", "--worktree")
	assert.Equal(t, "one of the closed places was written", slices.ContainsFunc(closed, c.Exists), false)
	assert.Equal(t, "engines", strings.Count(c.Read(batch.Log), fmt.Sprintf(" pid %d ", c.EnginePID(later.TaskID))), 2)
	c.Run(0, "apply", batch.Tasks[0].TaskID, later.TaskID)
	assert.Equal(t, "applied", c.Read("b.txt")+c.Read("c.txt"), "work\nlater\n")
	c.Run(0, "discard", later.TaskID)
	assert.Equal(t, "the copy stays", c.Exists(*later.Worktree), false)
}

func TestAttemptsAndLaterTasksOfAPlanAreConfined(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t).WithEnv("DE_RUN_SANDBOX=1")
	outside := c.InNewDir("outside")
	check := "touch checked && ! touch " + outside.Path("f")
	tries := model.Script(kit.Reply{Text: "done", Repeat: true})
	c.Run(0, "--prompt", tries.Prompt, "--name", "first", "--attempts", "2", "--check", check, "--wait")
	child := c.RunToEnd(api.OK, runsCommand("touch own "+outside.Path("f")), "--worktree", "--after", "first")
	assert.Equal(t, "written", []bool{c.Exists(filepath.Join(*child.Worktree, "own")), outside.Exists("f")}, []bool{true, false})
}

func TestACheckAndASetupAreConfinedToo(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	outside := c.InNewDir("outside")
	for _, flag := range []string{"--setup", "--check"} {
		args := []string{"--sandbox", "--worktree", flag, "touch inside && touch " + outside.Path("f")}
		script := model.Script(kit.Reply{Text: "done", Repeat: true})
		task := c.RunToEnd(api.Failed, script, args...)
		assert.Equal(t, flag, []bool{c.Exists(filepath.Join(*task.Worktree, "inside")), outside.Exists("f")}, []bool{true, false})
		assert.Contains(t, strings.Join(task.Warnings, "\n"), "--allow-write "+outside.Dir)

		c.RunToEnd(api.OK, script, append(args, "--allow-write", outside.Dir)...)
		assert.NoError(t, os.Remove(outside.Path("f")))
	}
}

func TestOnlyTheFlagGivesAReadOnlyTaskAShell(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	byVariable := says("read")
	task := c.WithEnv("DE_RUN_SANDBOX=1").RunToEnd(api.OK, byVariable, "--read-only")
	assert.Equal(t, "confined, with a shell", []bool{task.Sandbox != nil, slices.Contains(byVariable.Requests()[0].Tools, "bash")}, []bool{true, false})

	inCopy := runsCommand("cat prepared; touch new")
	task = c.RunToEnd(api.OK, inCopy, "--read-only", "--sandbox", "--worktree", "--setup", "echo by the setup >prepared")
	assert.Contains(t, commandOutput(inCopy), "by the setup")
	assert.Equal(t, "the copy was written", c.Exists(filepath.Join(*task.Worktree, "new")), false)

	c.Write("build/old", "")
	c.RunToEnd(api.OK, runsCommand("touch build/new new"), "--read-only", "--sandbox", "--allow-write", "build")
	assert.Equal(t, "written", []bool{c.Exists("build/new"), c.Exists("new")}, []bool{true, false})
}

func TestTheSandboxHoldsAfterASendARetryARecoveryAndAnUpgrade(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	outside := c.InNewDir("outside")
	attempt := "echo >>attempts; touch " + outside.Path("f") + "; true"
	sleep, sleeping := harness.SleepCommand(t)
	script := model.Script(kit.Say("first"), kit.Bash(attempt), kit.Reply{Status: 401, Text: "bad key"}, kit.Bash(attempt), kit.Say("retried"), kit.Bash(sleep))
	// The sleep writes its process ID below this folder.
	pidFiles := filepath.Dir(t.TempDir())
	id := c.AtVersion("v1.0.0").WithEnv("DE_RUN_SANDBOX=1").RunToEnd(api.OK, script, "--allow-write", pidFiles).TaskID

	c = c.AtVersion("v2.0.0").WithEnv("DE_RUN_SANDBOX=0")
	c.Run(1, "send", id, "go on", "--wait")
	c.Run(0, "retry", id)
	c.AwaitEnd(api.OK, id)
	c.Run(0, "send", id, "sleep")
	sleeper := sleeping()
	_, _, supervisor := c.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor, sleeper)
	c.Run(0, "recover", id)
	c.Run(0, "send", id, runsCommand(attempt).Prompt, "--wait")
	assert.Equal(t, "the rounds that tried, and whether one wrote", []any{len(c.Read("attempts")), outside.Exists("f")}, []any{3, false})
}

func TestADirectoryThatWasMadeAnewIsWritableAndALinkInItsPlaceIsNot(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	allowed, other := c.InNewDir("allowed"), c.InNewDir("other")
	write := "touch " + allowed.Path("f")
	id := c.RunToEnd(api.OK, runsCommand(write), "--sandbox", "--allow-write", allowed.Dir).TaskID
	assert.NoError(t, os.RemoveAll(allowed.Dir))
	allowed.Write("other", "")
	c.Run(0, "send", id, runsCommand(write).Prompt, "--wait")
	assert.Equal(t, "written in the new folder", allowed.Exists("f"), true)

	assert.NoError(t, os.RemoveAll(allowed.Dir))
	assert.NoError(t, os.Symlink(other.Dir, allowed.Dir))
	out := c.Try("send", id, runsCommand(write).Prompt, "--wait")
	assert.Contains(t, out.Stdout+out.Stderr, "now leads to "+other.Dir)
	assert.Equal(t, "written through the link", other.Exists("f"), false)
}

func TestASandboxThatWouldOpenTooMuchStartsNothing(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t, ".husky/pre-commit", "", ".opencode/plugin/p.js", "")
	c.Git("config", "core.hooksPath", ".husky")
	dotfiles := c.InNewDir("dotfiles")
	assert.NoError(t, os.Symlink(dotfiles.Write("plugin/p.js", ""), filepath.Join(c.Home.ConfigDir(), "linked.js")))
	for want, flags := range map[string][]string{
		"de-run's database":             {"--sandbox", "--dir", c.Home.Dir},
		"leave / writable":              {"--sandbox", "--allow-write", "/"},
		"global config or plugins":      {"--sandbox", "--allow-write", filepath.Join(c.Home.ConfigDir(), "node_modules")},
		dotfiles.Path("plugin/p.js"):    {"--sandbox", "--dir", dotfiles.Dir},
		c.Dir + ", which --read-only":   {"--sandbox", "--read-only", "--allow-write", ".."},
		".git, which --read-only":       {"--sandbox", "--worktree", "--allow-write", ".git/hooks"},
		".husky, which --read-only":     {"--sandbox", "--worktree", "--allow-write", ".husky"},
		".opencode, which --read-only":  {"--sandbox", "--read-only", "--allow-write", ".opencode/plugin"},
		"elsewhere in each process":     {"--sandbox", "--allow-write", "/dev/stdout"},
		"a file or folder that exists":  {"--sandbox", "--allow-write", "missing"},
		"--allow-write needs --sandbox": {"--allow-write", "."},
	} {
		assert.Contains(t, c.Run(2, append(flags, "--prompt", "p")...).Stderr, want)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_SANDBOX=yes please").Run(2, "--prompt", "p").Stderr, "must be 1 or 0")
	assert.Equal(t, "something was stored", c.Exists(filepath.Join(c.Home.State(), "de-run.db")), false)

	free := c.RunToEnd(api.OK, says("free"))
	assert.Contains(t, c.WithEnv("DE_RUN_SANDBOX=1").Run(2, "send", free.TaskID, "more").Stderr, "started without a sandbox")
}

func TestAConfinedTaskIsRefusedALessConfinedOne(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t, "sub/b.txt", "").WithEnv("DE_RUN_MAX_DEPTH=2")
	outside := c.InNewDir("outside")
	never := says("never")
	free := outside.RunToEnd(api.Failed, model.Script(kit.Reply{Status: 401, Text: "bad key"})).TaskID
	deRun := c.Program + " "
	start := fmt.Sprintf("%s--prompt '%s' ", deRun, never.Prompt)
	refusals := [][2]string{
		{start + "--dir " + outside.Dir, "may write to " + outside.Dir},
		{start + "--allow-write " + outside.Dir, "may write to " + outside.Dir},
		{start + "--worktree --read-only", "may write to " + c.Home.State()},
		{"DE_RUN_SANDBOX=0 " + start, "a task that has none"},
		{"DE_RUN_SANDBOX=0 " + start + "--after " + free, "a task that has none"},
		{deRun + "send " + free + " more", "a task that has none"},
		{deRun + "send " + free + " more --queue", "a task that has none"},
		{deRun + "send " + free + " more --steer", "a task that has none"},
		{"DE_RUN_SANDBOX=0 " + start + "--attempts 2 --check true", "a task that has none"},
		{deRun + "retry " + free, "a task that has none"},
		{deRun + "clean --older-than 0", "cannot be run from a task's sandbox"},
		{deRun + "apply " + free, "cannot be run from a task's sandbox"},
		{deRun + "undo " + free, "cannot be run from a task's sandbox"},
		{deRun + "models", "cannot be run from a task's sandbox"},
		{deRun + "doctor | grep ' state'", "cannot be run from a task's sandbox"},
	}
	if runtime.GOOS == "linux" {
		refusals = append(refusals, [2]string{"env -u DE_RUN_SANDBOX -u DE_RUN_CONFINED " + start, "a task that has none"})
	}
	var replies []kit.Reply
	for _, refusal := range refusals {
		replies = append(replies, kit.Bash(refusal[0]))
	}
	narrower := runsCommand("touch inside ../above")
	replies = append(replies, kit.Bash(fmt.Sprintf("%s--prompt '%s' --dir sub --wait", deRun, narrower.Prompt)), kit.Say("done"))
	script := model.Script(replies...)
	c.RunToEnd(api.OK, script, "--sandbox")
	for i, refusal := range refusals {
		assert.Contains(t, script.Requests()[i+1].Last("tool"), refusal[1])
	}
	assert.Equal(t, "calls of the refused tasks", never.Calls(), 0)
	assert.Equal(t, "what the narrower task wrote", []bool{c.Exists("sub/inside"), c.Exists("above")}, []bool{true, false})
}

func TestGoTestAndNpmTestWorkInTheSandbox(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t,
		"go.mod", "module m\n\ngo 1.21\n",
		"m_test.go", "package m\n\nimport \"testing\"\n\nfunc TestTemp(t *testing.T) { t.TempDir() }\n",
		"package.json", `{"scripts": {"test": "node -e \"fs.mkdtempSync(os.tmpdir() + '/t'); console.log('npm', 'passed')\""}}`)
	// An empty cache would have Go compile its whole library.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	assert.NoError(t, err)
	c = c.WithEnv("GOCACHE="+strings.TrimSpace(string(cache)), "CGO_ENABLED=0", "GOPROXY=off", "npm_config_update_notifier=false", "npm_config_offline=true")
	c.Write(filepath.Join(c.Home.Dir, ".config", "go", "telemetry", "mode"), "off")
	script := runsCommand("go test -vet=off . && npm test")
	task := c.RunToEnd(api.OK, script, "--sandbox", "--read-only")
	assert.Contains(t, commandOutput(script), "ok  \tm", "npm passed")
	assert.Equal(t, "warnings", task.Warnings, []string{})
	assert.Equal(t, "npm's cache was written", c.Exists(filepath.Join(c.Home.Dir, ".npm", "_logs")), true)
}
