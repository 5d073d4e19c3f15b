package app

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/ipc"
	"de-run/internal/legacy"
	"de-run/internal/store"
	"de-run/internal/task"
)

// records runs a query, and shows a task that no supervisor holds as the orphan that it is.
func (a *App) records(query func(*store.Store) ([]store.Record, error)) (records []store.Record, err error) {
	fetch := func(db *store.Store) (err error) {
		records, err = query(db)
		return err
	}
	live := func(r store.Record) bool { return r.Err == nil && r.State.Stage != task.Ended }
	if err := a.read(fetch); err != nil || !slices.ContainsFunc(records, live) || ipc.Alive(a.Home) {
		return records, err
	}
	// The supervisor may have finished and left since the first read, or a new one have come since the probe.
	if err := a.read(fetch); err != nil || ipc.Alive(a.Home) {
		return records, err
	}
	for i := range records {
		if r := &records[i]; live(*r) {
			r.State, _ = task.MarkOrphaned(r.State, api.Time(r.State.UpdatedAt))
		}
	}
	return records, nil
}

// load returns the tasks that an ID stands for: at least one, or an error.
func (a *App) load(id string, history bool) (entries []entry, err error) {
	if legacy.Has(a.Home, runOf(id)) {
		entries, err = a.presentLegacy(runOf(id))
		entries = slices.DeleteFunc(entries, func(e entry) bool { return id != e.RunID && id != e.TaskID })
	} else {
		var records []store.Record
		records, err = a.records(func(db *store.Store) ([]store.Record, error) { return db.Get(id, history) })
		for i := range records {
			if records[i].Err != nil {
				return nil, records[i].Err
			}
			entries = append(entries, a.present(&records[i]))
		}
	}
	if err == nil && len(entries) == 0 {
		err = api.Usage("usage.unknown_id", "id", id)
	}
	return entries, err
}

func (a *App) loadAll(ids []string, history bool) (all []entry, err error) {
	seen := map[string]bool{}
	for _, id := range ids {
		entries, err := a.load(id, history)
		if err != nil {
			return nil, err
		}
		for i := range entries {
			if e := &entries[i]; !seen[e.TaskID] {
				seen[e.TaskID], all = true, append(all, *e)
			}
		}
	}
	return all, nil
}

// working reports whether a live supervisor, or worker, holds unfinished work of the entry's run.
func (a *App) working(e *entry) bool {
	if e.state == nil {
		return e.WorkerAlive
	}
	if !e.Status.Ended() {
		return true
	}
	outline, _ := a.db.RunFlags(e.RunID) // the entry has just come from this store
	return outline.Live && ipc.Alive(a.Home)
}

func (a *App) snapshot(ids []string) (*api.Snapshot, error) {
	entries, err := a.loadAll(ids, true)
	if err != nil {
		return nil, err
	}
	return a.gather(&entries[0], entries), nil
}

func (a *App) gather(first *entry, entries []entry) *api.Snapshot {
	s := &api.Snapshot{
		RunID: first.RunID, Log: first.log, WorkerAlive: a.working(first),
		PendingCommands: []api.PendingCommand{}, Tasks: make([]api.Task, len(entries)),
	}
	for i := range entries {
		e := &entries[i]
		s.Tasks[i], s.PendingCommands = e.Task, append(s.PendingCommands, e.commands...)
	}
	s.Summary = summarize(s.Tasks, first.parallel)
	return s
}

func summarize(tasks []api.Task, parallel int) api.Summary {
	s := api.Summary{Total: len(tasks), Parallel: min(parallel, len(tasks))}
	for i := range tasks {
		if tasks[i].Status == api.OK {
			s.OK++
		}
		if tasks[i].Status.Ended() {
			s.Done++
		}
	}
	return s
}

// Status is the present state of runs and tasks.
func (a *App) Status(refs ...string) (*api.Snapshot, error) {
	ids, err := a.resolveAll(refs)
	if err != nil {
		return nil, err
	}
	return a.snapshot(ids)
}

// Result is Status or, given a round, one task as it stood at the end of that round.
func (a *App) Result(round *int, refs ...string) (*api.Snapshot, error) {
	s, err := a.Status(refs...)
	if err != nil || round == nil {
		return s, err
	}
	t, n := &s.Tasks[0], *round
	if len(s.Tasks) > 1 {
		return nil, api.Usage("usage.want_task", "id", strings.Join(refs, " "), "count", len(s.Tasks), "task", t.TaskID)
	}
	i := slices.IndexFunc(t.History, func(r api.Round) bool { return r.Round == n })
	if i < 0 {
		return nil, api.Usage("usage.round", "task", t.TaskID, "n", n, "count", len(t.History))
	}
	r := t.History[i]
	t.Unread = t.Unread && n == t.Round
	t.Round, t.Status, t.Prompt, t.History, t.StartedAt, t.UpdatedAt = n, r.Status, &r.Prompt, t.History[i:i+1], &r.StartedAt, r.EndedAt
	t.Actions, t.TotalActions, t.Tokens, t.Model, t.ModelSource, t.Finish = r.Actions, r.TotalActions, r.Tokens, r.Model, r.ModelSource, r.Finish
	t.Error, t.Cause, t.ErrorKind, t.ErrorHint = r.Error, r.Cause, r.ErrorKind, r.ErrorHint
	t.FinalResult, t.Answer, t.Changed, t.Check, t.Output = &r.FinalResult, r.Answer, r.Changed, r.Check, r.Output
	t.Completed, t.MessageID, t.Blocked, t.Ask, t.Activity = true, nil, nil, nil, nil
	s.Summary = summarize(s.Tasks, 1)
	return s, nil
}

// MarkRead is called once the snapshot's reports have been shown. It returns a
// warning if the home is read-only, where wait --any would give them again.
func (a *App) MarkRead(s *api.Snapshot) (warning string) {
	var shown []api.Task
	for i := range s.Tasks {
		if t := &s.Tasks[i]; t.Unread && t.Status.Ended() {
			shown = append(shown, *t)
		}
	}
	if len(shown) > 0 && store.MarkRead(a.Home, shown) != nil && s.Remaining != nil {
		return a.say("store.stays_unread")
	}
	return ""
}
