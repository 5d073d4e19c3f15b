package product

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestTheCallersEnvironmentAppliesAndStaysPrivate(t *testing.T) {
	t.Parallel()
	var proxied atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer proxy.Close()
	c := private(t).WithEnv("http_proxy="+proxy.URL, "HTTP_PROXY="+proxy.URL, "NO_PROXY=inside.invalid", "OPENCODE_SERVER_PASSWORD=the-harness's")
	// A path this long does not fit a socket's name.
	state := filepath.Join(c.Home.Dir, strings.Repeat("deep", 30))
	c = c.WithEnv("DE_RUN_HOME=" + state)
	defer c.Run(0, "shutdown")

	script := model.Script(kit.Bash(`echo "$TOKEN $no_proxy $DE_RUN_DEPTH $OPENCODE_SERVER_PASSWORD"`), kit.Say("one"), kit.Bash("echo $TOKEN"), kit.Say("two"))
	id := c.WithEnv("TOKEN=first-secret").RunToEnd(api.OK, script).TaskID
	seen := strings.Fields(script.Requests()[1].Last("tool"))
	assert.Equal(t, "the task's environment", seen[:3], []string{"first-secret", "inside.invalid,127.0.0.1,localhost,::1", "1"})
	password := seen[3]
	c.WithEnv("TOKEN=second-secret").Run(0, "send", id, "again", "--wait")
	assert.Contains(t, script.Requests()[3].Last("tool"), "second-secret")
	assert.Equal(t, "calls through the proxy", proxied.Load(), 0)

	repeats := model.Script(kit.Bash("echo "+password), kit.Say(password+" "+kit.APIKey))
	c.WithEnv("TOKEN=first-secret").RunToEnd(api.OK, repeats)
	assert.NoError(t, filepath.WalkDir(state, func(path string, entry os.DirEntry, err error) error {
		assert.NoError(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		assert.Lacks(t, c.Read(path), password, kit.APIKey, "first-secret", "second-secret")
		return err
	}))
	for _, line := range commandLines(t) {
		assert.Lacks(t, line, password, "second-secret")
	}
}

func TestAnIdleEngineAndItsSupervisorLeave(t *testing.T) {
	t.Parallel()
	c := private(t).WithEnv("DE_RUN_LINGER=0", "DE_RUN_MAX_ACTIVE=1", "DE_RUN_MAX_DEPTH=2")
	// A sub-agent's own task has a slot apart, or it would wait for its parent's.
	inner := model.Script(kit.Say("from depth two"))
	innerPrompt := c.Write("inner.txt", inner.Prompt)
	gate := make(chan struct{})
	nested := kit.Bash(fmt.Sprintf("%q --prompt-file %q --wait; DE_RUN_MAX_DEPTH=1 %[1]q --prompt x", c.Program, innerPrompt))
	nested.Gate = gate
	outer := model.Script(nested, kit.Say("done"))
	id := c.Start(outer)
	harness.AwaitCalls(t, outer, 1)
	other := c.Start(model.Script(kit.Say("other run")))
	assert.Equal(t, "another run's task", c.Task(0, "status", other).Blocked.Kind, "slot")
	engine, guard, supervisor := c.PIDsBehind(id)
	close(gate)
	c.Run(0, "wait", id, other)
	assert.Contains(t, outer.Requests()[1].Last("tool"), "from depth two", "may not delegate")
	harness.AwaitExit(t, engine, guard, supervisor)
}

func TestEnginesAreRecycledOverManyDirectories(t *testing.T) {
	t.Parallel()
	c := private(t)
	script := model.Script(kit.Reply{Text: "hi", Repeat: true})
	args := []string{"--prompt", script.Prompt, "--wait"}
	for range 11 {
		args = append(args, "--dir", c.InNewDir("d").Dir)
	}
	first := c.Snapshot(0, args...).Tasks[0]
	engine := c.EnginePID(first.TaskID)
	// The first directory has been disposed of by now, and loads again.
	assert.Equal(t, "answer", c.Task(0, "send", first.TaskID, "more", "--wait").Answer, "hi")
	assert.Equal(t, "the engine of the 12th directory", c.EnginePID(c.RunToEnd(api.OK, script).TaskID), engine)
	c.InNewDir("one too many").RunToEnd(api.OK, script)
	harness.AwaitExit(t, engine)
}

func TestAnIdleOlderSupervisorStepsDown(t *testing.T) {
	t.Parallel()
	c := private(t)
	old := c.AtVersion("v1.0.0")
	newer := c.AtVersion("v1.1.0")
	version := func(c harness.Caller) string {
		return strings.Split(harness.RunJSON[api.Diagnosis](c.WithEnv("DE_RUN_ENGINE=./none"), 1, "doctor").Checks[2].Detail, ",")[0]
	}
	script := model.Script(kit.Reply{Stall: true})
	id := old.Start(script)
	harness.AwaitCalls(t, script, 1)
	assert.Equal(t, "while it is busy", version(newer), "v1.0.0")
	newer.Run(0, "cancel", id)
	harness.Eventually(t, "the older supervisor to step down", func() bool { return version(newer) == "v1.1.0" })
	newer.Start(model.Script(kit.Reply{Stall: true}))
	assert.Equal(t, "for an older caller", version(old), "v1.1.0")
}

func commandLines(t *testing.T) (lines []string) {
	t.Helper()
	all, err := process.Processes()
	assert.NoError(t, err)
	for _, p := range all {
		line, _ := p.Cmdline() // it may have ended
		lines = append(lines, line)
	}
	return lines
}
