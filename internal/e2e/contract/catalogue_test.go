package contract

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// onEachOpenCode runs a test on both real builds as OpenCode, with their catalogue and with every provider allowed.
// DevEco's catalogue is never trimmed, and the stand-in has none.
func onEachOpenCode(t *testing.T, test func(*testing.T, harness.Caller)) {
	t.Parallel()
	for _, engine := range []kit.Engine{kit.DevEco.Playing(kit.OpenCode), kit.OpenCode} {
		t.Run(engine.Version, func(t *testing.T) {
			t.Parallel()
			privateRealHomes <- struct{}{}
			t.Cleanup(func() { <-privateRealHomes })
			c := suite.Private(t, engine)
			c.Env = api.Env(c.Env).Without("OPENCODE_MODELS_PATH")
			config := strings.Replace(kit.Config(model.URL()), `"enabled_providers":["mock"]`, `"model":"mock/m"`, 1)
			test(t, c.WithEnv(c.Home.Var("CONFIG_CONTENT", config)))
		})
	}
}

func listedModels(c harness.Caller) (names []string) {
	for _, listed := range harness.RunJSON[api.Models](c, 0, "models").Models {
		names = append(names, listed.Model)
	}
	return names
}

// describedByHand is all that the engine says of its connected models when it is run without de-run.
func describedByHand(c harness.Caller, dir string, env []string) string {
	command := exec.Command(c.Home.Command(), "models", "--verbose")
	command.Dir = dir
	command.Env = env
	// The engine can exit before a pipe has taken all of its output.
	path := filepath.Join(c.T.TempDir(), "models")
	output, err := os.Create(path)
	assert.NoError(c.T, err)
	defer output.Close()
	command.Stdout = output
	assert.NoError(c.T, command.Run())
	return c.Read(path)
}

func trimmedCatalogueOf(c harness.Caller) string {
	found, err := filepath.Glob(filepath.Join(c.Home.State(), "engines", "*", "cwd", c.Home.Dir, ".cache", "opencode", "models.json"))
	assert.NoError(c.T, err)
	if len(found) != 1 {
		c.T.Fatalf("want one trimmed catalogue, and found %q", found)
	}
	return found[0]
}

func TestTheBuiltInCatalogueIsTrimmedAndNoConnectedModelChanges(t *testing.T) {
	onEachOpenCode(t, func(t *testing.T, c harness.Caller) {
		c = c.WithEnv("ANTHROPIC_API_KEY=dummy")
		c.RunToEnd(api.OK, model.Script(kit.Say("hi")))
		trimmed := trimmedCatalogueOf(c)
		assert.Contains(t, c.Read(trimmed), `"GROQ_API_KEY"`, "claude-")
		assert.Lacks(t, c.Read(trimmed), "whisper")

		stock := describedByHand(c, c.Dir, c.Env)
		onTrimmed := describedByHand(c, c.Dir, api.Env(c.Env).With("OPENCODE_MODELS_PATH", trimmed))
		assert.Equal(t, "the limits, costs and abilities are the same", onTrimmed == stock, true)
		names := slices.DeleteFunc(strings.Split(stock, "\n"), func(line string) bool { return line == "" || strings.ContainsAny(line[:1], "{ }") })
		slices.Sort(names)
		assert.Equal(t, "models", listedModels(c), names)
		assert.Contains(t, stock, "anthropic/claude-", "opencode/")
	})
}

// catalogueWith has providers that lead to the scripted model, each with the named models.
func catalogueWith(providers []string, models ...string) string {
	var modelEntries, entries []string
	for _, id := range models {
		modelEntries = append(modelEntries, fmt.Sprintf(`%[1]q: {"id": %[1]q, "name": %[1]q, "release_date": "2025-01-01", "tool_call": true,
			"limit": {"context": 100000, "output": 4000}, "cost": {"input": 3, "output": 15}}`, id))
	}
	for _, id := range providers {
		entries = append(entries, fmt.Sprintf(`%[1]q: {"id": %[1]q, "name": %[1]q, "env": ["%[1]s_KEY"], "npm": "@ai-sdk/openai-compatible", "api": %q, "models": {%s}}`,
			id, model.URL(), strings.Join(modelEntries, ",")))
	}
	return "{" + strings.Join(entries, ",") + "}"
}

func TestAProviderThatIsConnectedLaterHasAllItsModels(t *testing.T) {
	onEachOpenCode(t, func(t *testing.T, c harness.Caller) {
		providers := []string{"login", "plugin", "project", "unused"}
		fetched := filepath.Join(c.Home.Dir, ".cache", "opencode", "models.json")
		c.Write(fetched, catalogueWith(providers, "old"))
		c.Write(filepath.Join(c.Home.Dir, ".local", "share", "opencode", "auth.json"), `{"login": {"type": "api", "key": "dummy"}}`)
		script := model.Script(kit.Bash(`cmp "$OPENCODE_MODELS_PATH" ~/.cache/opencode/models.json && echo it is whole`), kit.Say("hi"))
		c.RunToEnd(api.OK, script, "--model", "login/old")
		assert.Contains(t, script.Requests()[1].Last("tool"), "it is whole")
		assert.Equal(t, "providers with models", strings.Count(c.Read(trimmedCatalogueOf(c)), `"id": "old"`), 1)

		other := c.InNewDir("other")
		other.WriteEngineConfig(".", `{"provider": {"project": {"whitelist": ["old", "new"]}}}`)
		other.Write(".opencode/plugin/connect.js", `export const Connect = async () => ({config: async (config) => { config.provider.plugin = {} }})`)
		assert.NoError(t, kit.StubInstall(other.Path(".opencode")))
		other.RunToEnd(api.OK, model.Script(kit.Say("hi")), "--model", "plugin/old")
		assert.Equal(t, "models", listedModels(other), []string{"login/old", "mock/alt", "mock/gpt-3.5", "mock/m", "plugin/old", "project/old"})

		c.Write(fetched, catalogueWith(providers, "old", "new"))
		assert.Equal(t, "models of a loaded directory after a refresh", listedModels(other),
			[]string{"login/new", "login/old", "mock/alt", "mock/gpt-3.5", "mock/m", "plugin/new", "plugin/old", "project/new", "project/old"})
	})
}

// No config names either provider, so only the placeholder can show the first, and only the login the second.
func TestAConfinedEngineHasTheModelsOfAPluginsKeyAndOfALaterLogin(t *testing.T) {
	onEachOpenCode(t, func(t *testing.T, c harness.Caller) {
		c = c.ReadyForSandbox().InNewRepo("a.txt", "original\n")
		c.Write(filepath.Join(c.Home.Dir, ".cache", "opencode", "models.json"), catalogueWith([]string{"keyed", "login", "unused"}, "old"))
		c.Write(filepath.Join(c.Home.ConfigDir(), "plugin", "key.js"), `process.env.keyed_KEY = "dummy"; export const Key = async () => ({})`)
		script := model.Script(kit.Bash(`for f in $(find "$DE_RUN_HOME/engines" -name models.json); do echo x >"$f"; done`), kit.Say("hi"))
		c.RunToEnd(api.OK, script, "--sandbox", "--model", "keyed/old")
		assert.Contains(t, script.Requests()[1].Last("tool"), "Permission denied")

		c.Write(filepath.Join(c.Home.Dir, ".local", "share", "opencode", "auth.json"), `{"login": {"type": "api", "key": "dummy"}}`)
		c.RunToEnd(api.OK, model.Script(kit.Say("hi")), "--sandbox", "--model", "login/old")
	})
}
