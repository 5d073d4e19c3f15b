// Package opencode drives OpenCode 1.x, and its fork DevEco Code, through their
// HTTP API. It starts a server, opens sessions, and turns a transcript into a
// round's report. What is particular to DevEco is in deveco.go.
package opencode

import (
	"regexp"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
	"de-run/internal/timing"
)

const openCodeName = "opencode"

// driver serves one of the two products. Each puts its own name in its variables and paths.
type driver struct {
	name   string
	timing timing.Engine
	// configKeeper is one for all engines, since they may load the same files.
	configKeeper *configKeeper
	unforeseen   *unforeseenProviders
}

// Drivers returns the drivers of DevEco and OpenCode, in order of preference.
func Drivers(limits timing.Engine) engine.Drivers {
	keeper := &configKeeper{}
	return engine.Drivers{
		devEcoDriver{driver{name: devEcoName, timing: limits, configKeeper: keeper}},
		driver{name: openCodeName, timing: limits, configKeeper: keeper, unforeseen: &unforeseenProviders{}},
	}
}

func (d driver) Name() string { return d.name }

func (d driver) Locate(env api.Env) string { return driverkit.FindProgram(d.name, env) }

// Drives takes any program for OpenCode. One that is not is refused when it starts.
func (driver) Drives(string) bool { return true }

// ValidateDir refuses a name such as a%41, which the engine would decode into another.
func (driver) ValidateDir(dir string) error {
	if strings.Contains(dir, "%") && regexp.MustCompile(`%[0-9A-Fa-f]{2}`).MatchString(dir) {
		return api.Usage("usage.percent", "dir", dir)
	}
	return nil
}

// ValidateSpec refuses a malformed session ID, which would become part of a route.
func (driver) ValidateSpec(spec *api.Spec) error {
	if spec.Session != "" && !regexp.MustCompile(`^ses_[0-9A-Za-z]+$`).MatchString(spec.Session) {
		return api.Usage("usage.session", "value", spec.Session)
	}
	return nil
}
