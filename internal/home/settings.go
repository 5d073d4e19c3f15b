// Package home reads the settings, and knows where things lie: in the state
// folder, and behind the paths that a caller types.
package home

import (
	"cmp"
	"strconv"
	"time"

	"de-run/internal/api"
)

const (
	defaultLinger    = "5m"
	defaultMaxActive = "24"
)

// Settings are a caller's DE_RUN_* variables.
type Settings struct {
	Home      Dir
	Linger    time.Duration
	MaxActive int
	MaxDepth  int
	// SandboxesAll means that every task that the caller starts gets a sandbox.
	SandboxesAll bool
}

// ReadSettings refuses a value that it cannot use. A relative home is from cwd.
func ReadSettings(env api.Env, cwd string) (Settings, error) {
	home := env.Get("DE_RUN_HOME")
	if home == "" && env.Home() == "" {
		return Settings{}, api.Usage("usage.no_home")
	}
	// Worktrees lie in the home, and the engine names them without links, such as /tmp on macOS.
	s := Settings{Home: Dir(Canonical(Absolute(env, cwd, cmp.Or(home, "~/.local/share/de-run"))))}
	linger := cmp.Or(env.Get("DE_RUN_LINGER"), defaultLinger)
	var err error
	if s.Linger, err = ParseDuration(linger); err != nil {
		return s, api.Usage("usage.duration", "name", "DE_RUN_LINGER", "value", linger)
	}
	if _, err := MemoryBudgetOf(env); err != nil {
		return s, err
	}
	if s.MaxActive, err = positive(env, "DE_RUN_MAX_ACTIVE", defaultMaxActive); err != nil {
		return s, err
	}
	if _, err := readRations(env); err != nil {
		return s, err
	}
	// A value that was meant as a yes must not pass for a no.
	sandbox := cmp.Or(env.Get(api.SandboxVar), "0")
	s.SandboxesAll, err = strconv.ParseBool(sandbox)
	if err != nil {
		return s, api.Usage("confine.variable", "value", strconv.Quote(api.Clip(sandbox, 80)))
	}
	s.MaxDepth, err = positive(env, "DE_RUN_MAX_DEPTH", "1")
	return s, err
}

// LingerOf reads one setting of a caller, who has refused a bad value already.
func LingerOf(env api.Env) time.Duration {
	linger, _ := ParseDuration(cmp.Or(env.Get("DE_RUN_LINGER"), defaultLinger))
	return linger
}

// MaxActiveOf is like LingerOf.
func MaxActiveOf(env api.Env) int {
	maxActive, _ := positive(env, "DE_RUN_MAX_ACTIVE", defaultMaxActive)
	return max(maxActive, 1)
}

func positive(env api.Env, name, preset string) (int, error) {
	value := cmp.Or(env.Get(name), preset)
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, api.Usage("usage.positive", "name", name, "value", value)
	}
	return n, nil
}

// ParseDuration reads 0, 90s, 5m, 12h or 30d.
func ParseDuration(text string) (time.Duration, error) {
	scale := time.Duration(1)
	if n := len(text) - 1; n > 0 && text[n] == 'd' {
		text, scale = text[:n]+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err == nil && (d < 0 || d*scale/scale != d) {
		err = strconv.ErrRange
	}
	return d * scale, err
}
