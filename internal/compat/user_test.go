//go:build unix

package compat

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// commandLimit only ends a hang.
const commandLimit = 3 * time.Minute

// user is a scratch home folder, with one build of de-run on its PATH.
type user struct {
	t    *testing.T
	root string
	env  []string
}

// newRoot keeps clear of t.TempDir, whose long names would end up inside clipped messages.
func newRoot(t *testing.T) string {
	dir, err := os.MkdirTemp("", "home")
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	root, err := filepath.EvalSymlinks(dir)
	assert.NoError(t, err)
	return root
}

// newUser has the stand-in as its engine, and one more, bin/broken, that can only name the recorded table of sessions.
func newUser(t *testing.T, binary string) *user {
	u := &user{t: t, root: newRoot(t)}
	engine := u.path("bin/opencode")
	u.env = []string{
		"HOME=" + u.root, "PATH=" + u.path("bin") + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
		"DE_RUN_HOME=" + u.path("state"), "DE_RUN_ENGINE=" + engine, "OPENCODE_CONFIG_CONTENT=" + testkit.Config(model.URL()),
	}
	u.install(binary)
	assert.NoError(t, os.Symlink(standIn, engine))
	assert.NoError(t, testkit.WriteProgram(u.path("bin/broken"), "#!/bin/sh\ntest \"$1\" = db && echo \"$HOME/engine.db\"\n"))
	return u
}

func (u *user) install(binary string) {
	assert.NoError(u.t, os.MkdirAll(u.path("bin"), 0o700))
	assert.NoError(u.t, os.MkdirAll(u.path("project"), 0o700))
	assert.NoError(u.t, os.Symlink(binary, u.path("bin/de-run")))
	u.t.Cleanup(func() { u.must("de-run shutdown --force") })
}

func (u *user) path(name string) string { return filepath.Join(u.root, name) }

func (u *user) command(program string, args ...string) *exec.Cmd {
	// The test's own context has ended by the time of its cleanup.
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = u.path("project")
	cmd.Env = u.env
	cmd.WaitDelay = time.Second
	return cmd
}

type result struct {
	exit           int
	stdout, stderr string
}

func (u *user) run(cmd *exec.Cmd) result {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		assert.NoError(u.t, err)
	}
	return result{exit: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (u *user) deRun(args ...string) result {
	u.t.Helper()
	return u.run(u.command(u.path("bin/de-run"), args...))
}

func (u *user) shell(line string) result {
	u.t.Helper()
	return u.run(u.command("/bin/sh", "-ec", line))
}

// must runs a shell command that has to succeed, and returns its output.
func (u *user) must(line string) string {
	u.t.Helper()
	r := u.shell(line)
	if r.exit != 0 {
		u.t.Fatalf("%s: exit %d\n%s%s", line, r.exit, r.stdout, r.stderr)
	}
	return r.stdout
}

// rootMarker stands for the home folder in a record.
const rootMarker = "{{HOME}}"

func (u *user) withMarker(text string) string { return strings.ReplaceAll(text, u.root, rootMarker) }

func (u *user) withRoot(text string) string { return strings.ReplaceAll(text, rootMarker, u.root) }
