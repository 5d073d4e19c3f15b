package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestEditsCountFromTheNextRound(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	chosen := func() (string, int) {
		task := c.finish(api.OK, model.Script(kit.Say("hi")))
		return *task.Model, c.enginePID(task.TaskID)
	}
	global := filepath.Join(c.ConfigDir(), "opencode.json")
	c.write(global, `{"model": "mock/alt"}`)
	gate := make(chan struct{})
	running := model.Script(kit.Reply{Text: "undisturbed", Gate: gate})
	id := c.start(running)
	called(t, running, 1)
	got, first := chosen()
	assert.Equal(t, "model, and the engine after it rewrote its own config", []any{got, first}, []any{"mock/alt", c.enginePID(id)})

	c.write(global, `{"model": "mock/gpt-3.5"}`)
	got, _ = chosen()
	assert.Equal(t, "after a global edit", got, "mock/gpt-3.5")
	close(gate)
	assert.Equal(t, "the running task", c.ends(api.OK, id).Answer, "undisturbed")
	gone(t, first)

	c.write("opencode.json", `{"provider": {"x": {"options": {"apiKey": "sk-in-a-broken-file"}}} oops}`)
	task := c.finish(api.Failed, model.Script(kit.Say("fixed")))
	failedWith(t, task, api.KindEngine)
	contains(t, string(task.Error), "opencode.json", "line 1")
	lacks(t, string(task.Error), "sk-in-a-broken-file")
	c.write("opencode.json", `{"model": "mock/m"}`)
	task = c.task(0, "send", task.TaskID, "continue", "--wait")
	assert.Equal(t, "after a project's fix", []string{*task.Model, task.Answer}, []string{"mock/m", "fixed"})
}

func TestANewLoginCountsFromTheNextRound(t *testing.T) {
	t.Parallel()
	for _, engine := range kit.Engines {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel()
			c := private(t, engine)
			c = c.with(c.Var("CONFIG_CONTENT", strings.Replace(kit.Config(model.URL()), fmt.Sprintf(`,"apiKey":%q`, kit.APIKey), "", 1)))
			// The build that plays DevEco keeps its logins under its own name.
			data := filepath.Join(c.Dir, ".local", "share")
			assert.NoError(t, os.MkdirAll(filepath.Join(data, "opencode"), 0o700))
			assert.NoError(t, os.Symlink("opencode", filepath.Join(data, "deveco")))
			var engines []int
			for _, key := range []string{"old-key", "the-new-key"} {
				c.write(filepath.Join(data, "opencode", "auth.json"), fmt.Sprintf(`{"mock": {"type": "api", "key": %q}}`, key))
				// Tasks that arrive together must not take each other for rounds that hold the old login.
				script := model.Script(kit.Reply{Text: "hi", Repeat: true})
				s := c.snapshot(0, "--prompt", script.Prompt, "--prompt", script.Prompt, "--prompt", script.Prompt, "--wait")
				engines = append(engines, c.enginePID(s.Tasks[0].TaskID))
				for _, request := range script.Requests() {
					assert.Equal(t, "key", request.Key, key)
				}
			}
			// DevEco rewrites its login every half hour, which must not cost an engine.
			assert.Equal(t, "the engine was kept", engines[0] == engines[1], engine == kit.DevEco)
		})
	}
}

func TestTheCallersEnvironmentAppliesAndStaysPrivate(t *testing.T) {
	t.Parallel()
	var proxied atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		proxied.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer proxy.Close()
	c := private(t, kit.OpenCode).with("http_proxy="+proxy.URL, "HTTP_PROXY="+proxy.URL, "NO_PROXY=inside.invalid", "OPENCODE_SERVER_PASSWORD=the-harness's")
	// A path this long does not fit a socket's name.
	state := filepath.Join(c.Dir, strings.Repeat("deep", 30))
	c = c.with("DE_RUN_HOME=" + state)
	defer c.run(0, "shutdown")

	script := model.Script(kit.Bash(`echo "$TOKEN $no_proxy $DE_RUN_DEPTH $OPENCODE_SERVER_PASSWORD"`), kit.Say("one"), kit.Bash("echo $TOKEN"), kit.Say("two"))
	id := c.with("TOKEN=first-secret").finish(api.OK, script).TaskID
	seen := strings.Fields(script.Requests()[1].Last("tool"))
	assert.Equal(t, "the task's environment", seen[:3], []string{"first-secret", "inside.invalid,127.0.0.1,localhost,::1", "1"})
	password := seen[3]
	c.with("TOKEN=second-secret").run(0, "send", id, "again", "--wait")
	contains(t, script.Requests()[3].Last("tool"), "second-secret")
	assert.Equal(t, "calls through the proxy", proxied.Load(), 0)

	repeats := model.Script(kit.Bash("echo "+password), kit.Say(password+" "+kit.APIKey))
	c.with("TOKEN=first-secret").finish(api.OK, repeats)
	assert.NoError(t, filepath.WalkDir(state, func(path string, entry os.DirEntry, err error) error {
		assert.NoError(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		lacks(t, c.file(path), password, kit.APIKey, "first-secret", "second-secret")
		return err
	}))
	for _, line := range commandLines(t) {
		lacks(t, line, password, "second-secret")
	}
}

func TestAnIdleEngineAndItsSupervisorLeave(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode).with("DE_RUN_LINGER=0", "DE_RUN_MAX_ACTIVE=1", "DE_RUN_MAX_DEPTH=2")
	// A sub-agent's own task has a slot apart, or it would wait for its parent's.
	inner := model.Script(kit.Say("from depth two"))
	innerPrompt := c.write("inner.txt", inner.Prompt)
	gate := make(chan struct{})
	nested := kit.Bash(fmt.Sprintf("%q --prompt-file %q --wait; DE_RUN_MAX_DEPTH=1 %[1]q --prompt x", binary, innerPrompt))
	nested.Gate = gate
	outer := model.Script(nested, kit.Say("done"))
	id := c.start(outer)
	called(t, outer, 1)
	other := c.start(model.Script(kit.Say("other run")))
	assert.Equal(t, "another run's task", c.task(0, "status", other).Blocked.Kind, "slot")
	engine, guard, supervisor := c.family(id)
	close(gate)
	c.run(0, "wait", id, other)
	contains(t, outer.Requests()[1].Last("tool"), "from depth two", "may not delegate")
	gone(t, engine, guard, supervisor)
}

func TestEnginesAreRecycledOverManyDirectories(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	script := model.Script(kit.Reply{Text: "hi", Repeat: true})
	args := []string{"--prompt", script.Prompt, "--wait"}
	for range 11 {
		args = append(args, "--dir", c.fresh("d").dir)
	}
	first := c.snapshot(0, args...).Tasks[0]
	engine := c.enginePID(first.TaskID)
	// The first directory has been disposed of by now, and loads again.
	assert.Equal(t, "answer", c.task(0, "send", first.TaskID, "more", "--wait").Answer, "hi")
	assert.Equal(t, "the engine of the 12th directory", c.enginePID(c.finish(api.OK, script).TaskID), engine)
	c.fresh("one too many").finish(api.OK, script)
	gone(t, engine)
}

func TestAnIdleOlderSupervisorStepsDown(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	old, err := build("de-run-old", "de-run/cmd/de-run", "-ldflags=-X main.version=v1.0.0")
	assert.NoError(t, err)
	newer, err := build("de-run-new", "de-run/cmd/de-run", "-ldflags=-X main.version=v1.1.0")
	assert.NoError(t, err)
	version := func(c caller) string {
		return strings.Split(parsed[api.Diagnosis](c.with("DE_RUN_ENGINE=./none"), 1, "doctor").Checks[2].Detail, ",")[0]
	}
	script := model.Script(kit.Reply{Stall: true})
	id := c.using(old).start(script)
	called(t, script, 1)
	assert.Equal(t, "while it is busy", version(c.using(newer)), "v1.0.0")
	c.using(newer).run(0, "cancel", id)
	eventually(t, "the older supervisor to step down", func() bool { return version(c.using(newer)) == "v1.1.0" })
	c.using(newer).start(model.Script(kit.Reply{Stall: true}))
	assert.Equal(t, "for an older caller", version(c.using(old)), "v1.1.0")
}
