package opencode

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
)

// catalogueOf gives each provider the one model, and a key variable named after it.
func catalogueOf(model string, providers ...string) string {
	var members []string
	for _, id := range providers {
		members = append(members, fmt.Sprintf(`%[1]q:{"id":%[1]q,"env":["%[1]s_KEY"],"models":{%q:{"cost":{"input":1.50}}}}`, id, model))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func trimmedFor(t *testing.T, launch engine.Launch, notes string) *trimmedCatalogue {
	d := driver{name: openCodeName, unforeseen: &unforeseenProviders{}}
	return d.newTrimmedCatalogue(launch, engine.Host{Folder: t.TempDir(), Notes: notes})
}

func TestOnlyProvidersThatNothingConnectsLoseTheirModels(t *testing.T) {
	launch := launchInScratchHome(t, "variable_KEY=k", "blank_KEY=", `OPENCODE_CONFIG_CONTENT={"provider": {"inline": {}}}`)
	userHome, notes := launch.Env.Home(), t.TempDir()
	kept := []string{"variable", "login", "global", "project", "inline", "opencode"}
	writeTestFile(t, filepath.Join(cacheDir(launch), "models.json"), catalogueOf("m", append(kept, "blank", "plugin")...))
	writeTestFile(t, loginPath(launch), `{"login": {"type": "oauth"}}`)
	writeTestFile(t, filepath.Join(configDir(launch), "opencode.jsonc"), `{"provider": {"global" : {"options": {env:X}}}}`)
	writeTestFile(t, filepath.Join(userHome, "p", "opencode.json"), `{"provider": {"project": {}}}`)

	first := trimmedFor(t, launch, notes)
	assert.NoError(t, first.prepare(filepath.Join(userHome, "p"), "1"))
	assert.Equal(t, "emptied", first.emptied, []string{"blank", "plugin"})
	text, err := os.ReadFile(first.path())
	assert.NoError(t, err)
	assert.Contains(t, string(text), strings.TrimSuffix(catalogueOf("m", kept...), "}"), `"env":["plugin_KEY"]`)
	assert.NoError(t, first.confirm(append(kept, "custom")))
	assert.Equal(t, "outdated by a plugin's provider", errors.Is(first.confirm([]string{"plugin"}), engine.ErrOutdated), true)

	next := trimmedFor(t, launch, notes)
	assert.NoError(t, next.prepare(filepath.Join(userHome, "p"), "1"))
	assert.Equal(t, "emptied under a later supervisor", next.emptied, []string{"blank"})
}

func TestARefreshOutdatesAnEngineOnlyIfItChangesWhatThatNeeds(t *testing.T) {
	launch := launchInScratchHome(t, "mine_KEY=k")
	c := trimmedFor(t, launch, t.TempDir())
	isOutdatedBy := func(myModel, otherModel string) bool {
		both := strings.TrimSuffix(catalogueOf(myModel, "mine"), "}") + "," + catalogueOf(otherModel, "other")[1:]
		writeTestFile(t, c.fetchedPath, both)
		return errors.Is(c.prepare(launch.Env.Home(), "1"), engine.ErrOutdated)
	}
	got := []bool{isOutdatedBy("m", "m"), isOutdatedBy("m", "newer"), isOutdatedBy("the newest", "newer")}
	assert.Equal(t, "outdated at first, by another's model, and by its own", got, []bool{false, false, true})
}

func TestDevEcosCatalogueAndOneThatTheUserNamesAreLeftAlone(t *testing.T) {
	devEco := launchInScratchHome(t)
	devEco.Name = devEcoName
	for _, launch := range []engine.Launch{
		devEco, launchInScratchHome(t, "OPENCODE_MODELS_PATH=/mine.json"), launchInScratchHome(t, "OPENCODE_MODELS_URL=http://127.0.0.1"),
	} {
		assert.Equal(t, "the environment", trimmedFor(t, launch, t.TempDir()).withPath(launch.Env), launch.Env)
	}
}

func TestACatalogueOfAnUnknownFormIsNotTrimmed(t *testing.T) {
	for _, whole := range []string{``, `[]`, `{"version": 2}`, `{"a": {"env": [], "models": {}}, "b": {"env": []}}`} {
		text, emptied := trimCatalogue([]byte(whole), func(string, []string) bool { return false })
		assert.Equal(t, whole, []any{string(text), len(emptied)}, []any{whole, 0})
	}
}

func TestTheBuiltInCatalogueIsFoundWhereverItLies(t *testing.T) {
	const literal = `{"a-b":{id:"a-b",env:["K"],on:!0,off:!1,n:[1e6,0.5,null],s:['"it\'s" \xE9\u4e2d',` + "`1\n$2`" + `]}}`
	const want = `{"a-b":{"id":"a-b","env":["K"],"on":true,"off":false,"n":[1e6,0.5,null],"s":["\u0022it's\u0022 \u00E9\u4e2d","1\u000a$2"]}}`
	for _, padding := range []int{0, 1<<20 - 300, 1<<20 - 270, 1<<20 - 20, 1 << 20} {
		for _, before := range []string{"()=>(", `[{name:"other",env:[]}];typeof`} {
			program := strings.Repeat("\x00", padding) + before + literal + ");more()"
			assert.Equal(t, fmt.Sprint(before, " at ", padding), string(findCatalogue(strings.NewReader(program))), want)
		}
	}
	for _, program := range []string{"#!/bin/sh\n", `({first:{env:[]},b:{id:"b",env:[]}})`, `({a:{id:"a",env:[f()]}})`, "({a:{id:\"a\",env:[`${x}`]}})", `({a:{id:"a",env:[`} {
		assert.Equal(t, program, string(findCatalogue(strings.NewReader(program))), "")
	}
}

func FuzzLiteralAsJSON(f *testing.F) {
	f.Add(`{a:{id:"a",env:['\xE9'],on:!0}}`)
	f.Fuzz(func(t *testing.T, source string) {
		text := literalAsJSON(bufio.NewReader(strings.NewReader(source)))
		assert.Equal(t, "nothing, or JSON", text == nil || json.Valid(text), true)
	})
}
