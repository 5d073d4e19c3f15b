package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// InNewDir moves to a new, empty directory with the name.
func (c Caller) InNewDir(name string) Caller {
	c.T.Helper()
	parent, err := os.MkdirTemp(filepath.Dir(c.Home.Dir), "p")
	assert.NoError(c.T, err)
	dir := filepath.Join(parent, name)
	assert.NoError(c.T, os.Mkdir(dir, 0o700))
	return c.In(dir)
}

// InNewRepo moves to a new repository with one commit. The arguments are pairs of a path and its content.
func (c Caller) InNewRepo(files ...string) Caller {
	c.T.Helper()
	c = c.InNewDir("repo")
	c.Git("init", "-q")
	for pair := range slices.Chunk(files, 2) {
		c.Write(pair[0], pair[1])
	}
	c.Git("add", "-A")
	c.Git("commit", "-q", "--allow-empty", "-m", "first")
	return c
}

// Git runs a git command that must succeed, and returns what it printed.
func (c Caller) Git(args ...string) string {
	c.T.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email="}, args...)...)
	cmd.Dir = c.Dir
	cmd.Env = c.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.T.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Path makes a name absolute.
func (c Caller) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// Write writes a file and the folders above it, and returns its path.
func (c Caller) Write(name, content string) string {
	c.T.Helper()
	path := c.Path(name)
	assert.NoError(c.T, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(c.T, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// WriteEngineConfig writes the engine's config file in a folder.
func (c Caller) WriteEngineConfig(dir, content string) {
	c.T.Helper()
	path := c.Write(filepath.Join(dir, c.Home.Engine.Name+".json"), content)
	// de-run watches the file under DevEco's name, but the build that plays DevEco reads its own.
	openCodes := filepath.Join(filepath.Dir(path), testkit.OpenCode.Name+".json")
	if !c.Exists(openCodes) {
		assert.NoError(c.T, os.Symlink(path, openCodes))
	}
}

// Read is a file's content, or "" if there is none.
func (c Caller) Read(name string) string {
	content, _ := os.ReadFile(c.Path(name))
	return string(content)
}

// Exists reports whether anything has the name, even a broken link.
func (c Caller) Exists(name string) bool {
	_, err := os.Lstat(c.Path(name))
	return err == nil
}
