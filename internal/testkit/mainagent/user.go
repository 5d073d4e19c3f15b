package mainagent

import (
	"context"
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
	installed, err := testkit.AgentsDir()
	assert.NoError(c.T, err)
	program := filepath.Join(installed, "node_modules", agent.program)
	if !c.Exists(program) {
		c.T.Fatalf("%s is not installed; run `make agents`", agent.Name)
	}
	bin := filepath.Dir(c.Home.Command())
	assert.NoError(c.T, os.Symlink(program, filepath.Join(bin, agent.Command)))
	assert.NoError(c.T, os.Symlink(c.Program, filepath.Join(bin, "de-run")))
	env, err := testkit.PrepareForAgents(c.Home.Dir, model.URL())
	assert.NoError(c.T, err)
	c.WriteEngineConfig(c.Home.ConfigDir(), testkit.Config(model.URL()))

	recipe := testkit.OfflineRecipe(agent.engine, model.URL())
	c.Env = slices.Concat(env, recipe.Env, []string{"TMPDIR=" + c.InNewDir("t").Dir, "DE_RUN_HOME=" + c.Home.State(), "DE_RUN_ENGINE=" + c.Home.Command()})
	configFile := c.Write(filepath.Join(c.Home.Dir, recipe.ConfigFile), agent.extraConfig+recipe.Config)
	return User{Caller: c.InNewRepo(), Agent: agent, ConfigFile: configFile, model: model}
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
