package api

import (
	"cmp"
	"path/filepath"
	"strconv"
	"time"
)

// Settings are the DE_RUN_* variables that shape the supervisor and its state.
type Settings struct {
	Home      Home
	Linger    time.Duration
	MaxActive int
	MaxDepth  int
}

// ReadSettings refuses a value that it cannot use. A relative home is from cwd.
func ReadSettings(env Env, cwd string) (Settings, error) {
	home := env.Get("DE_RUN_HOME")
	if home == "" && env.Home() == "" {
		return Settings{}, Usage("usage.no_home")
	}
	// Worktrees lie in the home, and the engine names them without links, such as /tmp on macOS.
	s := Settings{Home: Home(Canonical(Absolute(env, cwd, cmp.Or(home, "~/.local/share/de-run"))))}
	linger := cmp.Or(env.Get("DE_RUN_LINGER"), "5m")
	var err error
	if s.Linger, err = ParseDuration(linger); err != nil {
		return s, Usage("usage.duration", "name", "DE_RUN_LINGER", "value", linger)
	}
	if s.MaxActive, err = positive(env, "DE_RUN_MAX_ACTIVE", "24"); err != nil {
		return s, err
	}
	s.MaxDepth, err = positive(env, "DE_RUN_MAX_DEPTH", "1")
	return s, err
}

func positive(env Env, name, preset string) (int, error) {
	value := cmp.Or(env.Get(name), preset)
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return 0, Usage("usage.positive", "name", name, "value", value)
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

// Home is the state directory; its methods are the one map of what lies in it.
type Home string

func (h Home) join(parts ...string) string {
	return filepath.Join(append([]string{string(h)}, parts...)...)
}

// Database holds every task.
func (h Home) Database() string { return h.join("de-run.db") }

// Lock is held by the live supervisor.
func (h Home) Lock() string { return h.join("supervisor.lock") }

// Log takes what the supervisor cannot tell a caller.
func (h Home) Log() string { return h.join("supervisor.log") }

// Runs holds a folder for each run.
func (h Home) Runs() string { return h.join("runs") }

// Run is one run's folder.
func (h Home) Run(runID string) string { return h.join("runs", runID) }

// RunLog is one run's log.
func (h Home) RunLog(runID string) string { return h.join("runs", runID, "worker.log") }

// Task holds a task's snapshots and worktree.
func (h Home) Task(taskID string) string {
	runID, n := SplitID(taskID)
	return h.join("runs", runID, strconv.Itoa(n))
}

// Engines holds a folder for each engine that was started.
func (h Home) Engines() string { return h.join("engines") }

// Sessions holds the session locks, which the Python tool takes too.
func (h Home) Sessions() string { return h.join("sessions") }

// Output holds plain output that was too long to print.
func (h Home) Output() string { return h.join("output") }
