package app

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/legacy"
	"de-run/internal/store"
)

const runIDLength = len("run_") + 12

func looksLikeID(ref string) bool { return isRun(ref) || strings.HasPrefix(ref, "task_") }

func isRun(id string) bool { return strings.HasPrefix(id, "run_") }

func runOf(id string) string {
	if !isRun(id) {
		id, _ = api.SplitID(id)
	}
	return id
}

// Resolve turns an ID, a unique prefix of one, or a name into the ID of a run or a task.
func (a *App) Resolve(ref string) (string, error) {
	if !looksLikeID(ref) {
		return a.named(ref)
	}
	// The ID becomes part of a path.
	if _, rest, _ := strings.Cut(ref, "_"); !consistsOf(rest, func(c rune) bool { return strings.ContainsRune("0123456789abcdef_", c) }) {
		return "", api.Usage("usage.unknown_id", "id", ref)
	}
	var matches []string
	err := a.read(func(db *store.Store) (err error) {
		matches, err = db.IDsWithPrefix(ref)
		return err
	})
	if slices.Contains(matches, ref) {
		return ref, nil
	}
	runID := runOf(ref)
	if _, n := api.SplitID(ref); len(runID) == runIDLength && (isRun(ref) || n > 0) && legacy.Has(a.Home, runID) {
		return ref, nil
	}
	if err != nil {
		return "", err
	}
	switch matches = append(matches, a.legacyMatches(ref)...); len(matches) {
	case 0:
		return "", api.Usage("usage.unknown_id", "id", ref)
	case 1:
		return matches[0], nil
	}
	return "", api.Usage("usage.ambiguous_id", "id", ref, "matches", strings.Join(matches[:min(len(matches), 4)], ", "))
}

func (a *App) legacyMatches(prefix string) (matches []string) {
	for _, runID := range legacy.Runs(a.Home) {
		if !strings.HasPrefix(runID, runOf(prefix)) || len(matches) > 1 {
			continue
		}
		if isRun(prefix) {
			matches = append(matches, runID)
		} else if run, err := legacy.Read(a.Home, runID); err == nil {
			for i := range run.Tasks {
				if id := run.Tasks[i].TaskID; strings.HasPrefix(id, prefix) {
					matches = append(matches, id)
				}
			}
		}
	}
	return matches
}

// named never picks another project's task, which a command could then cancel by mistake.
func (a *App) named(name string) (id string, err error) {
	var local bool
	err = a.read(func(db *store.Store) (err error) {
		id, local, err = db.Named(name, a.project("."))
		return err
	})
	switch {
	case err != nil || local:
		return id, err
	case id != "":
		return "", api.Usage("usage.name_elsewhere", "name", name, "task", id)
	}
	return "", api.Usage("usage.unknown_id", "id", name)
}

func (a *App) resolveAll(refs []string) (ids []string, err error) {
	ids = make([]string, len(refs))
	for i, ref := range refs {
		if ids[i], err = a.Resolve(ref); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// one returns the task that a command is for. A run will do if it has only one.
func (a *App) one(ref string) (*entry, error) {
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, err
	}
	entries, err := a.load(id, false)
	if err != nil {
		return nil, err
	}
	if len(entries) > 1 {
		return nil, api.Usage("usage.want_task", "id", id, "count", len(entries), "task", entries[0].TaskID)
	}
	return &entries[0], nil
}
