package app

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
)

// Status returns the present state of runs and tasks.
func (a *App) Status(refs ...string) (*api.Snapshot, error) {
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	return a.loadSnapshot(ids)
}

// Result is Status or, given a round's number, one task as it stood at the end of that round.
func (a *App) Result(roundNumber *int, refs ...string) (*api.Snapshot, error) {
	snapshot, err := a.Status(refs...)
	if err != nil || roundNumber == nil {
		return snapshot, err
	}
	t := &snapshot.Tasks[0]
	if len(snapshot.Tasks) > 1 {
		return nil, api.Usage("usage.want_task", "id", strings.Join(refs, " "), "count", len(snapshot.Tasks), "task", t.TaskID)
	}
	i := slices.IndexFunc(t.History, func(round api.Round) bool { return round.Round == *roundNumber })
	if i < 0 {
		return nil, api.Usage("usage.round", "task", t.TaskID, "n", *roundNumber, "count", len(t.History))
	}
	rewindToRound(t, t.History[i])
	snapshot.Summary = summarize(snapshot.Tasks, 1)
	return snapshot, nil
}

// rewindToRound makes a task look as it did at the end of one of its rounds.
func rewindToRound(t *api.Task, round api.Round) {
	// Reading an earlier round must not mark the latest one read.
	t.Unread = t.Unread && round.Round == t.Round

	t.Round = round.Round
	t.History = []api.Round{round}
	t.Status = round.Status
	t.Prompt = &round.Prompt
	t.StartedAt = &round.StartedAt
	t.UpdatedAt = round.EndedAt
	t.Model = round.Model
	t.ModelSource = round.ModelSource
	t.Actions = round.Actions
	t.TotalActions = round.TotalActions
	t.Tokens = round.Tokens
	t.Totals = nil
	t.Retriable = false
	t.Finish = round.Finish
	t.FinalResult = &round.FinalResult
	t.Answer = round.Answer
	t.Changed = round.Changed
	t.Check = round.Check
	t.Output = round.Output

	t.Error = round.Error
	t.Cause = round.Cause
	t.ErrorKind = round.ErrorKind
	t.ErrorHint = round.ErrorHint

	t.Completed = true
	t.MessageID = nil
	t.Blocked = nil
	t.Ask = nil
	t.Activity = nil
}

// MarkRead is called once the snapshot's reports have been shown. If the marks cannot be
// stored, as in a read-only home, wait --any would return the same tasks again, and gets a warning.
func (a *App) MarkRead(snapshot *api.Snapshot) (warning string) {
	var shown []api.Task
	for i := range snapshot.Tasks {
		if t := &snapshot.Tasks[i]; t.HasUnreadReport() {
			shown = append(shown, *t)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	err := store.MarkRead(a.Home, shown)
	isWaitAny := snapshot.Remaining != nil
	if err != nil && isWaitAny {
		return a.text("store.stays_unread")
	}
	return ""
}

func (a *App) loadSnapshot(ids []string) (*api.Snapshot, error) {
	tasks, err := a.loadAll(ids, withHistory)
	if err != nil {
		return nil, err
	}
	snapshot := a.newSnapshot(&tasks[0], tasks)
	snapshot.AskedFor = ids
	return snapshot, nil
}

// newSnapshot takes the keys that describe a run from first, which need not be among the tasks.
func (a *App) newSnapshot(first *loadedTask, tasks []loadedTask) *api.Snapshot {
	snapshot := &api.Snapshot{
		RunID:           first.RunID,
		Log:             first.runLog,
		WorkerAlive:     a.isRunLive(first),
		PendingCommands: []api.PendingCommand{},
		Tasks:           make([]api.Task, len(tasks)),
	}
	for i := range tasks {
		snapshot.Tasks[i] = tasks[i].Task
		snapshot.PendingCommands = append(snapshot.PendingCommands, tasks[i].pendingCommands...)
	}
	snapshot.Summary = summarize(snapshot.Tasks, first.parallel)
	return snapshot
}

func summarize(tasks []api.Task, parallel int) api.Summary {
	summary := api.Summary{Total: len(tasks), Parallel: min(parallel, len(tasks))}
	for i := range tasks {
		if tasks[i].Status == api.OK {
			summary.OK++
		}
		if tasks[i].Status.Ended() {
			summary.Done++
		}
	}
	return summary
}
