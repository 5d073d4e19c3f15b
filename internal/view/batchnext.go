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
		id := b.askedForID(t)
		// A child that is retried without its parents fails again.
		if api.Value(t.ErrorKind) == api.KindDependency {
			id, _ = api.SplitID(t.TaskID)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return joinIDs(ids)
}

// hintLine is the hint that some failures share. Where one retry serves them, that is the next command, and the hint names it too.
func (b *batch) hintLine(sameHint []*api.Task) string {
	first := sameHint[0]
	hint := api.Value(first.ErrorHint)
	if len(sameHint) > 1 {
		hint = forAnyTask(first, hint)
	}
	if !first.Retriable {
		return b.labelledLine("view.next", hint)
	}
	for _, id := range []string{first.TaskID, "TASK"} {
		hint = strings.ReplaceAll(hint, b.Command("de-run send "+id+" continue"), b.retryCommand)
	}
	if hint == b.retryCommand {
		return ""
	}
	return b.labelledLine("batch.advice", hint)
}

// retryCommandFor is the one command that has the failures go on, or "" if it would leave them all.
func (b *batch) retryCommandFor(failures []*api.Task) string {
	retriable := only(failures, isRetriable)
	if len(retriable) == 0 {
		return ""
	}
	arguments := b.idsFor(retriable)
	if slices.ContainsFunc(retriable, needsOtherModel) {
		arguments += " --model M"
	}
	return b.Command("de-run retry " + arguments)
}

// needsOtherModel reports whether the task would fail again at once on the model that it has.
func needsOtherModel(t *api.Task) bool {
	kind := api.Value(t.ErrorKind)
	return kind == api.KindQuota || kind == api.KindModel || kind == api.KindContext
}

func isRetriable(t *api.Task) bool { return t.Retriable }

// retryLine ends the full reports of a few tasks, if several of them have failed.
func (p *Printer) retryLine(snapshot *api.Snapshot) string {
	retriable := only(pointersTo(snapshot.Tasks), isRetriable)
	if len(retriable) < 2 {
		return ""
	}
	return p.Line("batch.retry_all", "count", len(retriable), "command", p.newBatch(snapshot).retryCommand)
}

func (b *batch) nextForWork(succeeded []*api.Task) string {
	unapplied := only(succeeded, (*api.Task).HasUnappliedWork)
	if len(unapplied) == 0 {
		return ""
	}
	return b.Line("batch.unapplied", "count", len(unapplied), "command", b.Command("de-run diff|apply "+b.idsFor(unapplied)))
}
