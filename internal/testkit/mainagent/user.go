package mainagent

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// User has one harness and de-run on the PATH of a scratch home, and a repository to work in.
type User struct {
	harness.Caller
	Agent Agent
	// ConfigFile is the harness's settings.
	ConfigFile string

	model *testkit.Model
}

// NewUser sets a harness up in a private home. Its environment is built from nothing.
func NewUser(c harness.Caller, model *testkit.Model, agent Agent) User {
	c.T.Helper()
	root, err := testkit.Root()
	assert.NoError(c.T, err)
	installed := filepath.Join(root, "internal", "testkit", "agents")
	program := filepath.Join(installed, "node_modules", agent.program)
	if !c.Exists(program) {
		c.T.Fatalf("%s is not installed; run `make agents`", agent.Name)
	}
	bin := filepath.Dir(c.Home.Command())
	assert.NoError(c.T, os.Symlink(program, filepath.Join(bin, agent.Command)))
	assert.NoError(c.T, os.Symlink(c.Program, filepath.Join(bin, "de-run")))
	linkTools(c, filepath.Join(installed, ".tools", "bin"), bin)
	path := bin + ":/usr/bin:/bin"
	// A login shell resets PATH.
	c.Write(filepath.Join(c.Home.Dir, ".bash_profile"), "PATH='"+path+"'\n")
	c.WriteEngineConfig(c.Home.ConfigDir(), testkit.Config(model.URL()))

	config, env := agent.offline(model)
	c.Env = slices.Concat(env, closedProxy(c), []string{
		"HOME=" + c.Home.Dir, "PATH=" + path, "LANG=C.UTF-8", "SHELL=/bin/bash", "TMPDIR=" + c.InNewDir("t").Dir,
		"DE_RUN_HOME=" + c.Home.State(), "DE_RUN_ENGINE=" + c.Home.Command(),
		// Without this, each scratch home has Node compile the harness again, and write the result as it exits.
		"NODE_COMPILE_CACHE=" + filepath.Join(installed, "node_modules", ".cache"),
	})
	configFile := c.Write(filepath.Join(c.Home.Dir, agent.configFile), config)
	return User{Caller: c.InNewRepo(), Agent: agent, ConfigFile: configFile, model: model}
}

// linkTools links what the harnesses need into bin. The rest of the PATH stays out, since it may hold agents that are logged in.
func linkTools(c harness.Caller, installed, bin string) {
	c.T.Helper()
	for _, name := range []string{"node", "bwrap", "socat"} {
		path, err := exec.LookPath(filepath.Join(installed, name))
		if err != nil {
			path, err = exec.LookPath(name)
		}
		// Only Linux has the sandbox's tools, and a harness says so itself if it lacks one.
		if err == nil {
			assert.NoError(c.T, os.Symlink(path, filepath.Join(bin, name)))
		}
	}
}

// closedProxy gives the variables of a proxy that refuses everything, in case a harness calls home despite its settings.
func closedProxy(c harness.Caller) []string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.T.Logf("refused a request for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	c.T.Cleanup(proxy.Close)
	return []string{"HTTPS_PROXY=" + proxy.URL, "NO_PROXY=127.0.0.1,localhost"}
}

// WithFolderMoved moves the harness's own folder to where its variable then says.
func (u User) WithFolderMoved() User {
	u.T.Helper()
	folder := u.InNewDir("moved folder").Dir
	config := u.Read(u.ConfigFile)
	assert.NoError(u.T, os.RemoveAll(filepath.Dir(u.ConfigFile)))
	u.ConfigFile = u.Write(filepath.Join(folder, u.Agent.movedConfigFile), config)
	u.Caller = u.WithEnv(u.Agent.FolderVar + "=" + folder)
	return u
}

// Type runs lines that the user types into a shell. They must succeed.
func (u User) Type(lines string) {
	u.T.Helper()
	ctx, cancel := context.WithTimeout(u.T.Context(), harness.WaitLimit)
	defer cancel()
	shell := exec.CommandContext(ctx, "/bin/sh", "-ec", lines)
	shell.Dir = u.Dir
	shell.Env = u.Env
	out, err := shell.CombinedOutput()
	if err != nil {
		u.T.Fatalf("%s: %v\n%s", strings.TrimSpace(lines), err, out)
	}
}
