package opencode

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// The engine snapshots the whole tree at every step, for an undo of its own that de-run does not use.
// These texts turn that off in the config variable, which outranks the user's files.
const (
	noSnapshotsAlone  = `{"snapshot":false}`
	noSnapshotsPrefix = `{"snapshot":false,`
)

var (
	// snapshotSetting matches the key, and the start of its value.
	snapshotSetting = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"snapshots?"\s*:\s*(\w*)`) })
	// configOpening matches the comments before a config's first brace, that brace, and the first character of what follows it.
	configOpening = sync.OnceValue(func() *regexp.Regexp {
		const blank = `(?:\s|//[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*`
		return regexp.MustCompile(`^(` + blank + `\{)` + blank + `(\S)`)
	})
)

// asksForSnapshots reports whether any config that applies in dir may turn the engine's snapshots on.
// Which of several settings wins is left to the engine.
func asksForSnapshots(launch engine.Launch, dir string) bool {
	if slices.ContainsFunc(configsIn(launch, dir), setsSnapshots) {
		return true
	}
	// Such a login brings an organisation's config, which only the engine can read.
	return slices.ContainsFunc(loginTexts(launch), func(text []byte) bool { return bytes.Contains(text, []byte(`"wellknown"`)) })
}

// loginTexts has the engine's file of logins, and the variable that can stand for it.
func loginTexts(launch engine.Launch) [][]byte {
	file, _, _ := readConfig(loginPath(launch)) // there is none before the first login
	return [][]byte{file, []byte(variable(launch, "AUTH_CONTENT"))}
}

// setsSnapshots searches the text, since a config with a bare {env:NAME} for a value is not JSON until the engine has filled it in.
func setsSnapshots(config []byte) bool {
	if !bytes.Contains(config, []byte("snapshot")) {
		return false
	}
	if withoutComments, err := hujson.Standardize(slices.Clone(config)); err == nil {
		config = withoutComments
	}
	for _, match := range snapshotSetting().FindAllSubmatch(config, -1) {
		if string(match[1]) != "false" {
			return true
		}
	}
	return false
}

// withSnapshotSetting turns the engine's snapshots off, unless the launch keeps them.
func withSnapshotSetting(env api.Env, launch engine.Launch) api.Env {
	name := strings.ToUpper(launch.Name) + "_CONFIG_CONTENT"
	content := env.Get(name)
	if !launch.KeepsSnapshots {
		return env.With(name, withSnapshotsOff(content))
	}
	// A sub-agent that calls de-run hands on the variable of its own engine, which must not outvote this task's config.
	isInherited := launch.Env.Depth() > 0
	switch {
	case isInherited && content == noSnapshotsAlone:
		return env.Without(name)
	case isInherited && strings.HasPrefix(content, noSnapshotsPrefix):
		return env.With(name, "{"+strings.TrimPrefix(content, noSnapshotsPrefix))
	}
	return env
}

// withSnapshotsOff edits the text, since the order of a config's permission rules counts. What is no object is left for the engine to refuse.
func withSnapshotsOff(content string) string {
	if content == "" {
		return noSnapshotsAlone
	}
	opening := configOpening().FindStringSubmatch(content)
	switch {
	case opening == nil || strings.HasPrefix(content, noSnapshotsPrefix):
		return content
	case opening[2] == "}":
		return strings.TrimSuffix(noSnapshotsAlone, "}") + content[len(opening[1]):]
	}
	return noSnapshotsPrefix + content[len(opening[1]):]
}
