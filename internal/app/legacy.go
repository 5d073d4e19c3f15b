package app

import (
	"runtime"
	"strings"
	"unicode"

	"de-run/internal/api"
	"de-run/internal/legacy"
	"de-run/internal/workspace"
)

// loadLegacyRun returns the tasks of one of the Python tool's runs.
func (a *App) loadLegacyRun(runID string) ([]loadedTask, error) {
	run, err := legacy.Read(a.Home, runID)
	if err != nil {
		return nil, err
	}
	tasks := make([]loadedTask, len(run.Tasks))
	for i := range run.Tasks {
		t := &tasks[i]
		t.Row = api.Row{Task: run.Tasks[i], RunID: runID, WorkerAlive: run.Alive}
		t.runLog = run.Log
		t.parallel = run.Parallel
		t.Project = workspace.Project(t.Dir)
		t.WorkDir = t.Dir
		t.Warnings = []string{}
		if run.Abandoned && !t.Status.Ended() {
			t.Status = api.Orphaned
			a.setError(&t.Task, api.Fail(api.KindCrash, "task.legacy_orphan", "log", run.Log, "command", resumeCommand(&t.Task)))
		}
		for _, command := range run.Commands {
			if command.TaskID == t.TaskID {
				t.pendingCommands = append(t.pendingCommands, command)
			}
		}
	}
	return tasks, nil
}

// legacyIDsWithPrefix stops once the prefix is known to be ambiguous, since each run is a database of its own.
func (a *App) legacyIDsWithPrefix(prefix string) (ids []string) {
	for _, runID := range legacy.Runs(a.Home) {
		if len(ids) > 1 {
			break
		}
		if !strings.HasPrefix(runID, runIDOf(prefix)) {
			continue
		}
		if isRunID(prefix) {
			ids = append(ids, runID)
			continue
		}
		run, err := legacy.Read(a.Home, runID)
		if err != nil {
			continue
		}
		for i := range run.Tasks {
			if id := run.Tasks[i].TaskID; strings.HasPrefix(id, prefix) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func (a *App) isInLegacyRun(id string) bool { return legacy.Has(a.Home, runIDOf(id)) }

// legacyTaskError refuses a command on a task of the Python tool, and says how to continue its session.
func legacyTaskError(t *loadedTask) error {
	return api.Usage("usage.legacy", "task", t.TaskID, "command", resumeCommand(&t.Task))
}

func resumeCommand(t *api.Task) string {
	command := "de-run --dir " + shellQuote(t.Dir)
	if t.SessionID != nil {
		command += " --session " + shellQuote(*t.SessionID)
	}
	return command + " --prompt TEXT"
}

// shellQuote makes text one word of a command that the caller may paste into a shell.
func shellQuote(text string) string {
	switch {
	case consistsOf(text, isShellSafe):
		return text
	case runtime.GOOS == "windows":
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func isShellSafe(c rune) bool { return c < unicode.MaxASCII && (c == '/' || isNameCharacter(c)) }
