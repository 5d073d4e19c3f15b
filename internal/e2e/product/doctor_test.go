package product

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestDoctorOnAHealthyMachine(t *testing.T) {
	t.Parallel()
	c := shared(t)
	// A live task is no fault.
	defer c.Run(0, "cancel", c.Start(model.Script(kit.Reply{Stall: true})))
	diagnosis := harness.RunJSON[api.Diagnosis](c, 0, "doctor")
	checksByEngine := map[string]int{kit.OpenCode.Name: 8, kit.DevEco.Name: 9}
	assert.Equal(t, "checks", len(diagnosis.Checks), checksByEngine[c.Home.Engine.Name])
	assert.Contains(t, c.Run(0, "doctor").Stdout, c.Home.Command(), c.Home.Engine.Version, "mock/m", c.Home.State())
}

func TestEngineDiscovery(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn).WithEnv("DE_RUN_ENGINE=", "PATH=/nowhere")
	for _, args := range [][]string{{"--prompt", "x"}, {"models"}, {"--sessions"}} {
		failure := harness.RunJSON[api.Failure](c, 2, args...)
		assert.Equal(t, "kind", failure.ErrorKind, api.KindEngine)
		assert.Contains(t, failure.ErrorHint, "npm install -g @deveco/deveco-code", "opencode-ai")
	}
	out := c.Run(2)
	assert.Contains(t, out.Stdout, "de-run wait")
	assert.Contains(t, out.Stderr, "no engine is installed")
	assert.Contains(t, c.Run(1, "doctor").Stdout, "no engine is installed", "npm install -g")
	assert.Contains(t, c.Run(0, "help", "wait").Stdout+c.Run(0, "send", "--help").Stdout+c.Run(0, "--version").Stdout, "--any", "--queue", "de-run ")
	assert.Contains(t, c.Run(2, "--prompt", "x", "--engine", "./nope").Stderr, "was not found")

	// These programs only have to be found: the receipt names the engine before it has started.
	install := func(path string) {
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		assert.NoError(t, kit.WriteProgram(path, "#!/bin/sh\necho broken\nexit 7\n"))
	}
	install(filepath.Join(c.Home.Dir, "path", "opencode"))
	c = c.WithEnv("PATH=" + filepath.Join(c.Home.Dir, "path"))
	s := c.Snapshot(0, "--prompt", "x")
	assert.Equal(t, "engine", s.Tasks[0].Engine, "opencode")
	assert.Contains(t, s.Warnings[0], "deveco was not found")

	install(filepath.Join(c.Home.Dir, ".local", "bin", "deveco"))
	task := c.Task(1, "--prompt", "x", "--wait")
	assert.Equal(t, "engine", task.Engine, "deveco")
	harness.FailedWith(t, task, api.KindEngine)
	assert.Contains(t, string(task.Error), "code 7", "broken")
	assert.Equal(t, "the flag", c.Task(0, "--prompt", "x", "--engine", "opencode").Engine, "opencode")
	assert.Equal(t, "the variable", c.WithEnv("DE_RUN_ENGINE=opencode").Task(0, "--prompt", "x").Engine, "opencode")
}
