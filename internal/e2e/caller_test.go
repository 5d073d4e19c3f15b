package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// patience bounds every wait for a condition. It is no claim about speed.
const patience = 3 * time.Minute

// caller is a main agent's shell. Its methods that change it return a copy.
type caller struct {
	t *testing.T
	*testkit.Home
	env   []string
	dir   string
	stdin io.Reader
	// program is another build to run, when it is set.
	program string
}

// shared uses the supervisor and engine that most tests share, in a directory that they share too.
func shared(t *testing.T, engine testkit.Engine) caller {
	return callerIn(t, sharedHomes[engine])
}

// private has a home of its own, for a test that disturbs or counts what is in it.
func private(t *testing.T, engine testkit.Engine) caller {
	t.Helper()
	home, err := newHome(engine)
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, closeHome(home)) })
	return callerIn(t, home)
}

func callerIn(t *testing.T, home *testkit.Home) caller {
	return caller{t: t, Home: home, env: home.Env, dir: filepath.Join(home.Dir, "project")}
}

// onBoth runs a test on each real engine, in parallel with all others.
func onBoth(t *testing.T, test func(*testing.T, caller)) {
	t.Parallel()
	for _, engine := range testkit.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			test(t, shared(t, engine))
		})
	}
}

func (c caller) with(entries ...string) caller {
	c.env = slices.Concat(c.env, entries)
	return c
}

func (c caller) in(dir string) caller {
	c.dir = dir
	return c
}

func (c caller) using(program string) caller {
	c.program = program
	return c
}

func (c caller) reading(text string) caller {
	c.stdin = strings.NewReader(text)
	return c
}

// fresh moves to a new, empty directory with the name.
func (c caller) fresh(name string) caller {
	c.t.Helper()
	parent, err := os.MkdirTemp(scratch, "p")
	assert.NoError(c.t, err)
	assert.NoError(c.t, os.Mkdir(filepath.Join(parent, name), 0o700))
	return c.in(filepath.Join(parent, name))
}

// repo moves to a new repository with one commit, of path, content pairs.
func (c caller) repo(files ...string) caller {
	c.t.Helper()
	c = c.fresh("repo")
	c.git("init", "-q")
	for pair := range slices.Chunk(files, 2) {
		c.write(pair[0], pair[1])
	}
	c.git("add", "-A")
	c.git("commit", "-q", "--allow-empty", "-m", "first")
	return c
}

func (c caller) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email="}, args...)...)
	cmd.Dir, cmd.Env = c.dir, c.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (c caller) path(name string) string { return home.Absolute(nil, c.dir, name) }

func (c caller) write(name, content string) string {
	c.t.Helper()
	assert.NoError(c.t, os.MkdirAll(filepath.Dir(c.path(name)), 0o700))
	assert.NoError(c.t, os.WriteFile(c.path(name), []byte(content), 0o600))
	return c.path(name)
}

// file is a file's content, or "" if there is none.
func (c caller) file(name string) string {
	content, _ := os.ReadFile(c.path(name))
	return string(content)
}

func (c caller) exists(name string) bool {
	_, err := os.Lstat(c.path(name))
	return err == nil
}

func (c caller) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), binary, args...)
	if c.program != "" {
		cmd.Path = c.program
	}
	cmd.Dir, cmd.Env, cmd.Stdin = c.dir, c.env, c.stdin
	return cmd
}

type output struct {
	stdout, stderr string
	code           int
}

// unworded is what the catalogue prints for a value or a code that it lacks.
var unworded = regexp.MustCompile(`<no value>|\b[a-z]+\.[a-z_]+ map\[`)

// try runs a command, whatever its exit code.
func (c caller) try(args ...string) output {
	c.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := c.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Start()
	if err == nil {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		err = cmd.Wait()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		c.t.Errorf("de-run %.200q: %v", args, err)
	}
	out := output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	if unworded.MatchString(out.stdout + out.stderr) {
		c.t.Errorf("de-run %.200q has a hole in its words:\n%.2000s%s", args, out.stdout, out.stderr)
	}
	return out
}

// run runs a command that must exit with the code.
func (c caller) run(code int, args ...string) output {
	c.t.Helper()
	out := c.try(args...)
	if out.code != code {
		c.t.Fatalf("de-run %.200q exited %d, want %d\n%.3000s%s", args, out.code, code, out.stdout, out.stderr)
	}
	return out
}

// parsed runs a command with --json.
func parsed[T any](c caller, code int, args ...string) (value T) {
	c.t.Helper()
	out := c.run(code, append(slices.Clone(args), "--json")...)
	if err := json.Unmarshal([]byte(out.stdout), &value); err != nil {
		c.t.Fatalf("de-run %.200q: %v\n%.2000s", args, err, out.stdout)
	}
	return value
}

func (c caller) snapshot(code int, args ...string) api.Snapshot {
	c.t.Helper()
	return parsed[api.Snapshot](c, code, args...)
}

// task is the first task of a command's snapshot.
func (c caller) task(code int, args ...string) api.Task {
	c.t.Helper()
	return c.snapshot(code, args...).Tasks[0]
}

func (c caller) receipt(code int, args ...string) api.Receipt {
	c.t.Helper()
	return parsed[api.Receipt](c, code, args...)
}

// start starts a task on a script, and returns its ID.
func (c caller) start(s *testkit.Script, flags ...string) string {
	c.t.Helper()
	return c.task(0, append([]string{"--prompt", s.Prompt}, flags...)...).TaskID
}

// finish runs a task on a script to its end, which must have the status.
func (c caller) finish(status api.Status, s *testkit.Script, flags ...string) api.Task {
	c.t.Helper()
	return c.ends(status, c.start(s, flags...))
}

// ends waits for a task, which must end with the status.
func (c caller) ends(status api.Status, id string) api.Task {
	c.t.Helper()
	code := 1
	if status == api.OK {
		code = 0
	}
	task := c.task(code, "wait", id)
	if task.Status != status {
		c.t.Fatalf("%s ended %s, want %s: %s", id, task.Status, status, task.Error)
	}
	return task
}

// until waits for a task's status to meet a condition.
func (c caller) until(id string, met func(api.Task) bool) (task api.Task) {
	c.t.Helper()
	eventually(c.t, "a condition on "+id, func() bool {
		if task = c.task(0, "status", id); !met(task) && task.Status.Ended() {
			c.t.Fatalf("%s ended %s first: %s", id, task.Status, task.Error)
		}
		return met(task)
	})
	return task
}

func blockedBy(kind string) func(api.Task) bool {
	return func(t api.Task) bool { return t.Blocked != nil && t.Blocked.Kind == kind }
}

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for limit, pause := time.Now().Add(patience), 10*time.Millisecond; !met(); pause = min(pause*3/2, 500*time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// called waits until the model has had n calls on the script.
func called(t *testing.T, s *testkit.Script, n int) {
	t.Helper()
	eventually(t, "the model to be called", func() bool { return s.Calls() >= n })
}

func contains(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Errorf("want %q in:\n%.3000s", fragment, text)
		}
	}
}

func lacks(t *testing.T, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if strings.Contains(text, fragment) {
			t.Errorf("want no %q in:\n%.3000s", fragment, text)
		}
	}
}

// failedWith checks a task's error kind, and that it has a hint.
func failedWith(t *testing.T, task api.Task, kind api.Kind) {
	t.Helper()
	if api.Value(task.ErrorKind) != kind || api.Value(task.ErrorHint) == "" {
		t.Errorf("error_kind %q, want %q; hint %q; error %s", api.Value(task.ErrorKind), kind, api.Value(task.ErrorHint), task.Error)
	}
}

func statuses(history []api.Round) (all []api.Status) {
	for _, round := range history {
		all = append(all, round.Status)
	}
	return all
}
