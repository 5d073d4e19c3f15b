package app

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
)

const runIDLength = len("run_") + 12

func isRunID(id string) bool { return strings.HasPrefix(id, "run_") }

func looksLikeID(ref string) bool { return isRunID(ref) || strings.HasPrefix(ref, "task_") }

// runIDOf takes the ID of a run or of a task.
func runIDOf(id string) string {
	if isRunID(id) {
		return id
	}
	runID, _ := api.SplitID(id)
	return runID
}

// isWholeID tells an ID from a prefix of one.
func isWholeID(id string) bool {
	_, taskNumber := api.SplitID(id)
	return len(runIDOf(id)) == runIDLength && (isRunID(id) || taskNumber > 0)
}

// hasOnlyIDCharacters guards the paths that are made from an ID.
func hasOnlyIDCharacters(id string) bool {
	_, digits, _ := strings.Cut(id, "_")
	return consistsOf(digits, func(c rune) bool { return strings.ContainsRune("0123456789abcdef_", c) })
}

// Resolve turns a ref, which is an ID, a unique prefix of one or a task's name, into the ID of a run or a task.
func (a *App) Resolve(ref string) (string, error) {
	if !looksLikeID(ref) {
		return a.resolveName(ref)
	}
	if runID, _, isRange := api.SplitRangeID(ref); isRange && hasOnlyIDCharacters(runID) {
		return ref, nil
	}
	if !hasOnlyIDCharacters(ref) {
		return "", api.Usage("usage.unknown_id", "id", ref)
	}
	var matches []string
	err := a.withStore(func(db *store.Store) (err error) {
		matches, err = db.IDsWithPrefix(ref)
		return err
	})
	if slices.Contains(matches, ref) {
		return ref, nil
	}
	// The Python tool's runs can be read even when our own store cannot.
	if isWholeID(ref) && a.isInLegacyRun(ref) {
		return ref, nil
	}
	if err != nil {
		return "", err
	}
	matches = append(matches, a.legacyIDsWithPrefix(ref)...)
	switch len(matches) {
	case 0:
		return "", api.Usage("usage.unknown_id", "id", ref)
	case 1:
		return matches[0], nil
	}
	return "", api.Usage("usage.ambiguous_id", "id", ref, "matches", strings.Join(matches[:min(len(matches), 4)], ", "))
}

// resolveName never picks another project's task, which a command could then cancel by mistake.
func (a *App) resolveName(name string) (string, error) {
	var id string
	var inThisProject bool
	err := a.withStore(func(db *store.Store) (err error) {
		id, inThisProject, err = db.Named(name, a.projectOf("."))
		return err
	})
	switch {
	case err != nil:
		return "", err
	case inThisProject:
		return a.idOfNamesakes(id)
	case id != "":
		return "", api.Usage("usage.name_elsewhere", "name", name, "task", id)
	}
	return "", api.Usage("usage.unknown_id", "id", name)
}

func (a *App) resolveAll(refs []string) (ids []string, err error) {
	for _, ref := range refs {
		id, err := a.Resolve(ref)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}
