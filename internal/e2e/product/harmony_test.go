package product

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// DevEco, Studio and hvigor are all stand-ins here.

// inHarmonyProject is a caller of the stand-in with DevEco's tools, in a repository that holds an app with one module.
func inHarmonyProject(t *testing.T, moreFiles ...string) standIn {
	t.Helper()
	files := []string{
		"build-profile.json5", "{}", "oh-package.json5", "{}", "entry/oh-package.json5", "{}",
		"entry/src/Broken.ets", kit.BrokenArkTS, "entry/src/Sound.ets", "let x: number",
	}
	// The tests count engines, whatever memory the machine has.
	return standIn{onStandIn(t, kit.HarmonyTools).WithEnv("DE_RUN_MEMORY=16G").InNewRepo(slices.Concat(files, moreFiles)...)}
}

func (s standIn) install(path, script string) {
	s.T.Helper()
	assert.NoError(s.T, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(s.T, kit.WriteProgram(path, "#!/bin/sh\n"+script+"\n"))
}

// installStudio makes a Studio whose hvigorw runs the script, and saves its path as DevEco does.
func (s standIn) installStudio(name, hvigorw string) (path string) {
	s.T.Helper()
	path = filepath.Join(s.Home.Dir, name)
	s.install(path+"/tools/hvigor/bin/hvigorw", hvigorw)
	s.install(path+"/tools/ohpm/bin/ohpm", "true")
	s.install(path+"/sdk/12/toolchains/hdc", "true")
	s.Write(s.Home.Dir+"/.local/state/deveco/deveco-home.json", fmt.Sprintf(`{"deveco_home": %q}`, path))
	return path
}

// resultOf runs a task that makes one call, and returns what the model was told of it.
func resultOf(c harness.Caller, call kit.Reply, flags ...string) (result string, task api.Task) {
	c.T.Helper()
	script := model.Script(call, kit.Say("done"))
	task = c.RunToEnd(api.OK, script, flags...)
	return script.Requests()[1].Last("tool"), task
}

func arktsCheck(file string) kit.Reply {
	return kit.Call("arkts_check", map[string][]string{"files": {file}})
}

var buildProject = kit.Call("build_project", kit.Args{})

func TestDevEcosToolsTakeRelativePathsFromTheTasksDirectory(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	for _, test := range []struct {
		file, want string
		flags      []string
	}{
		{file: "entry/src/Broken.ets", want: "1 error"},
		{file: "entry/src/Sound.ets", want: "No errors found"},
		{file: "src/Broken.ets", want: "1 error", flags: []string{"--dir", "entry"}},
		{file: "Broken.ets", want: "1 error", flags: []string{"--dir", "entry/src"}},
		{file: "src/Broken.ets", want: "1 error", flags: []string{"--dir", "entry", "--worktree"}},
	} {
		result, _ := resultOf(c.Caller, arktsCheck(test.file), test.flags...)
		assert.Contains(t, result, test.want)
	}
	result, task := resultOf(c.Caller, kit.Call("switch_cwd", kit.Args{"path": "."}), "--worktree")
	assert.Equal(t, "switch_cwd", result, "Switched to "+*task.Worktree)

	// A warm engine would go on looking in the folder that was moved away.
	resultOf(c.Caller, arktsCheck("New.ets"))
	assert.NoError(t, os.Rename(c.Dir, c.Dir+"-old"))
	assert.NoError(t, os.CopyFS(c.Dir, os.DirFS(c.Dir+"-old")))
	c.Write("New.ets", kit.BrokenArkTS)
	result, _ = resultOf(c.Caller, arktsCheck("New.ets"))
	assert.Contains(t, result, "1 error")
}

func TestACheckFromOutsideTheProjectIsNotTrusted(t *testing.T) {
	t.Parallel()
	c := onStandIn(t, kit.HarmonyTools).InNewRepo("apps/phone/build-profile.json5", "{}", "apps/phone/Broken.ets", kit.BrokenArkTS)
	result, task := resultOf(c, arktsCheck("apps/phone/Broken.ets"))
	assert.Contains(t, result, "No errors found")
	assert.Contains(t, fmt.Sprint(task.Warnings), "called arkts_check from a directory that was no HarmonyOS project")

	result, task = resultOf(c, arktsCheck("Broken.ets"), "--dir", "apps/phone")
	assert.Contains(t, result, "1 error")
	assert.Equal(t, "warnings in the project", len(task.Warnings), 0)
	assert.Equal(t, "warnings with no such call", len(c.RunToEnd(api.OK, says("hi")).Warnings), 0)
}

func TestOnlyAHarmonyDirectoryOnDevEcoGetsItsOwnEngine(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	engineFor := func(c harness.Caller) int { return c.EnginePID(c.RunToEnd(api.OK, says("hi")).TaskID) }
	plain := engineFor(c.InNewDir("plain"))
	own := engineFor(c.Caller)
	assert.Equal(t, "the project shares the plain engine", own == plain, false)
	assert.Equal(t, "the project's next task", engineFor(c.Caller), own)
	assert.Equal(t, "another plain directory", engineFor(c.InNewDir("plain")), plain)

	onOpenCode := suite.Private(t, suite.StandIn)
	assert.Equal(t, "on OpenCode", engineFor(onOpenCode.In(c.Dir)), engineFor(onOpenCode))
}

func TestCopiesBuildAtOnceAndTheirEnginesEndWithThem(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	meeting := t.TempDir()
	// Each build lasts until the other has begun.
	c.installStudio("Studio", fmt.Sprintf(`touch %[1]s/$$; until [ $(ls %[1]s | wc -l) -ge 2 ]; do sleep 0.05; done; echo "built $(pwd -P)"`, meeting))
	// The bridge cannot start for a module, which must cost no other directory its builds.
	failure, _ := resultOf(c.Caller, buildProject, "--dir", "entry")
	assert.Contains(t, failure, "failed to start")

	scripts := []*kit.Script{model.Script(buildProject, kit.Say("done")), model.Script(buildProject, kit.Say("done"))}
	run := c.Snapshot(0, "--prompt", scripts[0].Prompt, "--prompt", scripts[1].Prompt, "--worktree", "--no-device", "--wait")
	var engines []int
	for i, task := range run.Tasks {
		assert.Contains(t, scripts[i].Requests()[1].Last("tool"), "built "+*task.Worktree)
		engines = append(engines, c.EnginePID(task.TaskID))
	}
	c.Run(0, "discard", run.Tasks[0].TaskID)
	assert.Equal(t, "the engines after discard", []bool{harness.Alive(engines[0]), harness.Alive(engines[1])}, []bool{false, true})
	c.Run(0, "clean", "--older-than", "0")
	assert.Equal(t, "the engine after clean", harness.Alive(engines[1]), false)
}

func TestACopysIdleEngineMakesWayForTheNextCopy(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t).WithEnv("DE_RUN_MEMORY=600M", "DE_RUN_LINGER=1h")
	first := c.RunToEnd(api.OK, says("hi"), "--worktree").TaskID
	firstEngine := c.EnginePID(first)
	c.RunToEnd(api.OK, says("hi"), "--worktree")
	assert.Equal(t, "the first engine runs", harness.Alive(firstEngine), false)

	later := model.Script(arktsCheck("entry/src/Broken.ets"), kit.Say("done"))
	c.Run(0, "send", first, later.Prompt, "--wait")
	assert.Contains(t, later.Requests()[1].Last("tool"), "1 error")
}

func TestColdBuildsAreNotCut(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	coldBuild := kit.SlowBash("echo built", 800)
	result, _ := resultOf(c.Caller, coldBuild)
	assert.Equal(t, "in the project", result, "built\n")
	result, _ = resultOf(c.WithEnv("DEVECO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS=300000"), coldBuild)
	assert.Contains(t, result, "exceeding its timeout")
	result, _ = resultOf(c.InNewDir("plain"), coldBuild)
	assert.Contains(t, result, "exceeding its timeout")
}

func TestStudioIsFoundOrItsLackIsNamed(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	studioFinding := func(c harness.Caller, code int) api.Finding {
		checks := harness.RunJSON[api.Diagnosis](c, code, "doctor").Checks
		return checks[slices.IndexFunc(checks, func(f api.Finding) bool { return f.Name == "studio" })]
	}
	assert.Contains(t, *studioFinding(c.Caller, 1).Fix, "DEVECO_HOME")
	assert.Contains(t, studioFinding(c.InNewDir("plain"), 0).Detail, "warning", "Studio was not found")
	assert.Contains(t, c.Run(0, "--prompt", says("hi").Prompt, "--wait").Stderr, "Studio was not found", "DEVECO_HOME")
	assert.Lacks(t, c.Run(0, "--prompt", says("hi").Prompt, "--wait", "--read-only").Stderr, "Studio")

	// The engine is warm by now, and must not keep the old path.
	chosen := c.installStudio("Chosen Studio", "echo by the chosen")
	saved := c.installStudio("Saved Studio", "echo by the saved")
	result, _ := resultOf(c.Caller, buildProject)
	assert.Contains(t, result, "by the saved")
	result, _ = resultOf(c.WithEnv("DEVECO_HOME="+chosen), buildProject)
	assert.Contains(t, result, "by the chosen")
	assert.Equal(t, "the finding", studioFinding(c.Caller, 0).Detail, saved+", with hvigorw, ohpm, hdc")
	assert.Lacks(t, c.Run(0, "--prompt", says("hi").Prompt, "--wait").Stderr, "Studio")

	for _, wrong := range []string{c.Path("gone"), c.Path("entry")} {
		assert.Contains(t, studioFinding(c.WithEnv("DEVECO_HOME="+wrong), 1).Detail, "not in "+wrong)
	}
	assert.NoError(t, os.RemoveAll(saved+"/tools/ohpm"))
	assert.Contains(t, studioFinding(c.Caller, 0).Detail, "not found there: ohpm")
}

func TestChecksAndSetupsFindTheToolsOfTheTasksShell(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	studio := c.installStudio("DevEco Studio", "true")
	c.install(c.Home.Dir+"/vendor/cli/bin/devecocli", "true")
	c.set(kit.ShellOnlyPath, c.Home.Dir+"/vendor/cli/bin")
	// A launcher of its own, in a folder beside vendor.
	c.install(c.Home.Dir+"/launcher/deveco", `exec "`+c.Home.Command()+`" "$@"`)
	c = standIn{c.WithEnv("DE_RUN_ENGINE=" + c.Home.Dir + "/launcher/deveco")}

	everyTool := fmt.Sprintf(`devecocli && hvigorw && ohpm && hdc && test "$DEVECO_HOME" = %q`, studio)
	result, task := resultOf(c.Caller, kit.Bash(everyTool+" && echo all | tee made"), "--worktree", "--setup", everyTool, "--check", everyTool)
	assert.Equal(t, "the task's shell", result, "all\n")
	c.Run(0, "apply", task.TaskID, "--check", everyTool)
	assert.Equal(t, "the work", c.Read("made"), "all\n")

	// A tool that is there and fails goes back to the model, as a missing one would not.
	c.install(studio+"/tools/hvigor/bin/hvigorw", "test -f fixed")
	c.RunToEnd(api.OK, model.Script(kit.Say("done"), kit.Bash("touch fixed"), kit.Say("now done")), "--check", "hvigorw")
}

func TestDevecocliIsLearntFromTheTasksShellButNotFromTheModel(t *testing.T) {
	t.Parallel()
	c := inHarmonyProject(t)
	forged := t.TempDir()
	c.install(forged+"/devecocli", "sleep 1")
	forging := model.Script(kit.Bash("true"), kit.Bash("PATH="+forged+":$PATH devecocli build"), kit.Say("done"))
	task := c.RunToEnd(api.Failed, forging, "--check", "devecocli")
	assert.Contains(t, string(task.Error), "devecocli")

	// The build lasts until de-run has seen it.
	unheardOf := t.TempDir()
	c.install(unheardOf+"/devecocli", "until grep -qs / "+c.Home.State()+"/engine-notes/*; do sleep 0.05; done")
	c.set(kit.ShellOnlyPath, unheardOf)
	c.RunToEnd(api.OK, runsCommand("devecocli build"), "--worktree", "--check", "devecocli")
	c.RunToEnd(api.OK, says("done"), "--worktree", "--setup", "devecocli")
}

func TestDevEcoIsAskedForAReport(t *testing.T) {
	t.Parallel()
	systemText := func(c harness.Caller, flags ...string) string {
		script := says("{}")
		c.RunToEnd(api.OK, script, flags...)
		return script.Requests()[0].Last("system")
	}
	c := inHarmonyProject(t)
	assert.Contains(t, systemText(c.Caller, "--worktree"), "your own copy", "asks for a report")
	assert.Lacks(t, systemText(c.Caller, "--schema", `{"type": "object"}`), "asks for a report", "No phone")
	assert.Lacks(t, systemText(suite.Shared(t, suite.StandIn)), "asks for a report")
}
