//go:build unix && pin

package compat

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

var release = flag.String("release", "", "the absolute path of a released binary to pin")

func TestPinARelease(t *testing.T) {
	if *release == "" {
		t.Fatal("name the released binary with -release")
	}
	version := strings.TrimPrefix(newUser(t, *release).must("de-run --version"), "de-run ")
	r := record(filepath.Join("testdata", strings.TrimSpace(version)))
	assert.NoError(t, os.MkdirAll(string(r), 0o755))
	t.Run("files", func(t *testing.T) { r.recordFiles(t, *release) })
	t.Run("scenarios", func(t *testing.T) { r.recordScenarios(t, *release) })
	t.Run("flags", func(t *testing.T) { r.recordFlags(t, *release) })
	t.Run("codes", func(t *testing.T) { r.recordCodes(t, *release) })
	t.Run("tools", func(t *testing.T) { r.recordTools(t, *release) })
}

func (r record) recordFiles(t *testing.T, binary string) {
	u := onRealEngine(t, binary)
	u.makeProject()
	u.endTasksInPlace()
	u.endTasksInWorktrees()
	u.crashWithLiveTasks()
	r.save(u)
}

func onRealEngine(t *testing.T, binary string) *user {
	root := newRoot(t)
	home, err := testkit.NewHome(root, testkit.OpenCode, model.URL())
	assert.NoError(t, err)
	u := &user{t: t, root: root, env: home.Env}
	u.install(binary)
	return u
}

// makeProject leaves the caller with staged, unstaged, untracked and ignored files.
func (u *user) makeProject() {
	u.must(`
		mkdir ../plain lib
		git init -q --template= -b main
		git config user.name test
		git config user.email ''
		seq 1 12 >numbers.txt
		seq 21 40 >old-name.txt
		for name in doomed shared staged dirty lib/code; do echo "$name" >"$name.txt"; done
		echo '*.log' >.gitignore
		git add .
		git commit -qm first
		echo 'staged by the caller' >>staged.txt
		git add staged.txt
		echo 'edited by the caller' >>dirty.txt
		echo untracked >untracked.txt
		echo ignored >ignored.log
		echo '{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}' >../schema.json`)
}

func always(text string) testkit.Reply { return testkit.Reply{Text: text, Repeat: true} }

var stall = testkit.Reply{Text: "Let me see", Stall: true}

func (u *user) start(name, prompt string, flags ...string) {
	u.t.Helper()
	if r := u.deRun(append([]string{"--name", name, "--prompt", "Be " + name + ". " + prompt}, flags...)...); r.exit != 0 {
		u.t.Fatalf("starting %s: %s", name, r.stderr)
	}
}

// finish runs a task to its end, and reads its answer.
func (u *user) finish(name, status, prompt string, flags ...string) {
	u.t.Helper()
	u.start(name, prompt, flags...)
	u.deRun("wait", name)
	u.await(name, `"status": "`+status+`"`)
}

func (u *user) until(what string, done func() bool) {
	u.t.Helper()
	for deadline := time.Now().Add(commandLimit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.t.Fatalf("gave up waiting for %s\n%s", what, u.deRun("list").stdout)
		}
	}
}

// await returns once a task's status holds the text.
func (u *user) await(name, text string) {
	u.t.Helper()
	u.until(name+" to have "+text, func() bool { return strings.Contains(u.deRun("status", name, "--brief").stdout, text) })
}

// startStalled returns once the model has been asked for the reply that never ends.
func (u *user) startStalled(name string, before []testkit.Reply, flags ...string) {
	u.t.Helper()
	script := model.Script(append(before, stall)...)
	u.start(name, script.Prompt, flags...)
	u.until(name+" to stall", func() bool { return script.Calls() > len(before) })
}

func (u *user) endTasksInPlace() {
	say, bash := testkit.Say, testkit.Bash
	u.finish("ok", "ok", prompt(bash("echo note >note.txt; exit 4"), testkit.Read("absent.txt"), say("完成 <a & b> 'quoted'\nsecond line")))
	u.finish("parent", "ok", prompt(testkit.Delegate(prompt(say("from the child"))), say("the child is done")), "--model", "mock/alt", "--agent", "build")
	u.finish("outside-git", "ok", prompt(say("looked")), "--dir", "../plain", "--read-only", "--max-tokens", "9000")
	u.finish("check-passed", "ok", prompt(always("fixed")), "--check", "echo passed")
	u.finish("check-failed", "failed", prompt(always("fixed")), "--check", "echo broken; exit 3", "--rounds", "2")
	u.finish("schema-repaired", "ok", prompt(say("one"), say(`{"n": 1}`)), "--schema", "../schema.json")
	u.finish("schema-wrong", "incomplete", prompt(always(`{"n": "one"}`)), "--schema", "../schema.json")
	u.finish("timed-out", "timeout", prompt(stall), "--timeout", "2")
	u.finish("over-budget", "incomplete", prompt(bash("true"), bash("true"), stall), "--max-steps", "1")

	u.start("unread", prompt(say("nobody has read this")))
	u.await("unread", `"status": "ok"`)

	u.startStalled("cancelled", nil)
	u.must("de-run cancel cancelled")

	u.startStalled("rounds", nil)
	u.must("de-run send rounds " + prompt(say("second answer")) + " --wait")
	u.must("de-run send rounds " + prompt(say("third answer")) + " --wait")

	gate := make(chan struct{})
	u.start("held", prompt(testkit.Reply{Status: 400, Text: "the provider says no", Gate: gate}))
	u.must("de-run send held 'the held follow-up' --queue")
	close(gate)
	u.await("held", `"status": "failed"`)
}

func (u *user) endTasksInWorktrees() {
	work := func(command string) string { return prompt(testkit.Bash(command), testkit.Say("edited")) }
	u.finish("unapplied", "ok", work(`
		sed -i 's/^2$/two/' numbers.txt; git commit -qm 'by the task' numbers.txt
		git mv old-name.txt new-name.txt; rm doomed.txt; echo 'edited by the task' >>untracked.txt
		printf '\0\1\377' >blob.bin; echo true >run.sh; chmod +x run.sh; ln -s numbers.txt link; echo ignored >task.log`),
		"--worktree", "--setup", "echo made >by-setup.txt")
	u.finish("partly-applied", "ok", work("echo first >first.txt; echo one >>code.txt"), "--worktree", "--dir", "lib")
	u.must("de-run apply partly-applied")
	u.must("de-run send partly-applied " + work("echo second >second.txt; echo two >>code.txt") + " --wait")
	u.finish("conflicting", "ok", work("echo 'from the task' >shared.txt; sed -i 's/^7$/seven/' numbers.txt"), "--worktree")
	u.finish("applied", "ok", work("echo applied >applied.txt"), "--worktree")
	u.must("de-run apply applied")
	u.finish("discarded", "ok", work("echo unwanted >unwanted.txt"), "--worktree")
	u.must("de-run discard discarded")
	// The caller moves on, so that an apply has to merge.
	u.must(`echo 'from the caller' >shared.txt; sed -i 's/^12$/twelve/' numbers.txt; git commit -qm second numbers.txt`)
}

// crashWithLiveTasks kills the supervisor while it has a task in each stage.
func (u *user) crashWithLiveTasks() {
	// The second task of this run never gets its slot.
	u.startStalled("crashed", []testkit.Reply{testkit.Bash("echo half >half-done.txt")},
		"--name", "queued", "--prompt", `Be queued. @@[{"text":"done"}]@@`, "--worktree", "--max-parallel", "1")
	u.await("crashed", `"state": "completed"`)

	u.start("checking", prompt(always("fixed")), "--check", "sleep 600")
	u.await("checking", `"kind": "check"`)

	question := map[string]any{"question": "Which?", "header": "Choice", "options": []testkit.Args{{"label": "A", "description": "a"}}}
	u.start("asking", prompt(testkit.Call("question", map[string]any{"questions": []any{question}})), "--ask")
	u.await("asking", `"kind": "ask"`)

	u.start("retrying", prompt(testkit.Reply{Status: 429, Text: "rate limit exceeded", RetryAfter: 600}))
	u.await("retrying", `"kind": "rate_limit"`)

	u.startStalled("interrupting", nil)

	u.start("backing-off", prompt(testkit.Reply{Status: 400, Text: "New session request rate exceeded"}))
	u.await("backing-off", `"kind": "rate_limit"`)

	// A frozen engine confirms no stop, so the command stays pending.
	engines := u.query(stateDatabase, `SELECT pid FROM processes WHERE task_id = ''`)
	for _, pid := range engines {
		u.signal(pid, syscall.SIGSTOP)
	}
	send := u.command(u.path("bin/de-run"), "send", "interrupting", "the pending text")
	assert.NoError(u.t, send.Start())
	u.await("interrupting", `"status": "interrupting"`)
	// The caller goes first, or it would start a new supervisor and send again.
	assert.NoError(u.t, send.Process.Kill())
	_ = send.Wait()

	guard := u.parentOf(engines[0])
	u.signal(u.parentOf(guard), syscall.SIGKILL)
	for _, pid := range u.query(stateDatabase, `SELECT pid FROM processes`) {
		u.until("the guard to end process "+pid, func() bool { return u.shell("kill -0 "+pid).exit != 0 })
	}
}

func (u *user) parentOf(pid string) string {
	return strings.TrimSpace(u.must("ps -o ppid= -p " + pid))
}

func (u *user) signal(pid string, signal syscall.Signal) {
	n, err := strconv.Atoi(pid)
	assert.NoError(u.t, err)
	if n <= 1 {
		u.t.Fatalf("process %d is not one of this test's", n)
	}
	assert.NoError(u.t, syscall.Kill(n, signal))
}
