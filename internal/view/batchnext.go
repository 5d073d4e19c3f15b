package view

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// maxIDsInCommand bounds a printed command.
const maxIDsInCommand = 12

// joinIDs is the arguments of a command. Too many stand as ID..., since a part of them would pass for all.
func joinIDs(ids []string) string {
	if len(ids) > maxIDsInCommand {
		return "ID..."
	}
	return strings.Join(ids, " ")
}

func (b *batch) waitAnyCommand() string {
	return b.Command(strings.TrimSpace("de-run wait "+joinIDs(b.snapshot.AskedFor)) + " --any")
}

// idsFor names tasks by their runs, except where the caller asked for only some tasks of a run.
func (b *batch) idsFor(tasks []*api.Task) string {
	var ids []string
	for _, t := range tasks {
		id, _ := api.SplitID(t.TaskID)
		if len(b.snapshot.AskedFor) > 0 && !slices.Contains(b.snapshot.AskedFor, id) {
			id = t.TaskID
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return joinIDs(ids)
}

// hintLine is the hint that some failures share.
func (b *batch) hintLine(sameHint []*api.Task) string {
	first := sameHint[0]
	hint := api.Value(first.ErrorHint)
	if len(sameHint) > 1 {
		hint = forAnyTask(first, hint)
	}
	return b.labelledLine("view.next", hint)
}

func (b *batch) nextForFailures([]*api.Task) string { return "" }

func (b *batch) nextForWork(succeeded []*api.Task) string {
	unapplied := only(succeeded, (*api.Task).HasUnappliedWork)
	if len(unapplied) == 0 {
		return ""
	}
	return b.Line("batch.unapplied", "count", len(unapplied), "command", b.Command("de-run diff|apply "+b.idsFor(unapplied)))
}
