package app

import (
	"cmp"
	"encoding/json"

	"de-run/internal/api"
	"de-run/internal/legacy"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// entry is a task as users see it, with what a snapshot says around it.
type entry struct {
	api.Row
	log      string
	parallel int
	commands []api.PendingCommand
	// state is nil for a task of the Python tool.
	state *task.State
}

func (a *App) space(s *task.State) workspace.Space {
	return workspace.Space{Dir: s.Spec.Dir, Store: a.Home.Task(s.ID), Worktree: s.Spec.Worktree, Env: a.Env, Timing: a.Timing.Workspace}
}

// trouble is a Fault as the keys of a task or a round.
type trouble struct {
	raw   json.RawMessage
	cause string
	kind  *api.Kind
	hint  *string
}

func (a *App) trouble(fault *api.Fault, taskID, engine string) (t trouble) {
	if fault == nil {
		return t
	}
	failure := a.words.Explain(fault, "task", taskID, "engine", engine)
	t = trouble{fault.Engine, failure.Error, &failure.ErrorKind, api.OrNull(failure.ErrorHint)}
	if t.raw == nil {
		t.raw, _ = api.Marshal(t.cause) // a string always encodes
	}
	return t
}

func (a *App) present(record *store.Record) entry {
	s := &record.State
	r, report, status := &s.Round, &s.Round.Report, s.Status()
	runID, _ := api.SplitID(s.ID)
	e := entry{Row: api.Row{RunID: runID}, log: a.Home.RunLog(runID), parallel: s.Spec.Parallel, state: s}
	trouble := a.trouble(s.Fault, s.ID, s.Spec.Engine.Name)
	e.Task = api.Task{
		Dir: s.Spec.Dir, Prompt: &r.Prompt.Text, Title: s.Spec.Title, SessionID: api.OrNull(s.Session), TaskID: s.ID, Status: status,
		Actions: actions(report), TotalActions: report.ToolCalls(), Tokens: report.Tokens, FinalResult: &report.Text,
		Error: trouble.raw, Cause: trouble.cause, ErrorKind: trouble.kind, ErrorHint: trouble.hint,
		Model: api.OrNull(cmp.Or(r.Model, s.Spec.Model)), ModelSource: api.OrNull(r.ModelSource),
		Round: r.N, History: []api.Round{}, Pending: []string{}, UpdatedAt: s.UpdatedAt,
		StartedAt: api.OrNull(r.StartedAt), Finish: api.OrNull(report.Finish), Completed: r.Status != "",
		UpstreamStatus: api.OrNull(report.Upstream), Changed: r.Changed, Unread: record.ReadEnds < s.Ends, Ends: s.Ends,
		Name: api.OrNull(s.Spec.Name), Project: s.Spec.Project, Engine: s.Spec.Engine.Name, WorkDir: s.Spec.Dir,
		HasSchema: s.Spec.Schema != nil,
	}
	t := &e.Task
	if s.Spec.Model != "" {
		t.ModelSource = new("explicit")
	}
	// An earlier round's answer must not pass for that of a task which has moved on.
	if status == r.Status {
		t.Answer, t.Check, t.Output = report.Answer, r.Check, r.Output
	}
	if s.RoundOpen {
		t.MessageID, t.IdleSince = api.OrNull(report.MessageID), api.OrNull(report.IdleSince)
	}
	if s.RoundOpen && !status.Ended() {
		t.Activity = new(report.Activity)
		t.Activity.Calls = append([]api.Step{}, t.Activity.Calls...)
		if s.Stage == task.Checking {
			t.Activity.Calls = append(t.Activity.Calls, api.Step{Kind: "check", Text: s.Spec.Check, State: api.StepRunning, At: s.UpdatedAt})
		}
	}
	if block := s.Blocked(); block != nil {
		t.Blocked = &api.Blocked{Kind: block.Kind, Message: a.words.Say(block.Why), Until: api.OrNull(block.Until)}
	}
	if len(s.Asks) > 0 {
		t.Ask = &s.Asks[0].Ask
	}
	if space := a.space(s); space.Worktree && !s.Discarded {
		t.Worktree, t.WorkDir = new(space.Root()), space.WorkDir()
	}
	for _, p := range s.Pending {
		t.Pending = append(t.Pending, p.Text)
	}
	for i := range record.History {
		t.History = append(t.History, a.presentRound(s, &record.History[i]))
	}
	for _, c := range s.Commands {
		e.commands = append(e.commands, api.PendingCommand{ID: c.ID, TaskID: s.ID, Kind: c.Verb, State: api.Pending})
	}
	return e
}

func actions(r *task.Report) map[string]int {
	if r.Actions == nil {
		return map[string]int{}
	}
	return r.Actions
}

func (a *App) presentRound(s *task.State, r *task.Round) api.Round {
	trouble := a.trouble(r.Fault, s.ID, s.Spec.Engine.Name)
	if r.Fault == nil {
		trouble.raw = r.Report.Abort
	}
	return api.Round{
		Round: r.N, MessageID: api.OrNull(r.Report.MessageID), Prompt: r.Prompt.Text, Actions: actions(&r.Report),
		TotalActions: r.Report.ToolCalls(), Tokens: r.Report.Tokens, FinalResult: r.Report.Text,
		Error: trouble.raw, Cause: trouble.cause, ErrorKind: trouble.kind, ErrorHint: trouble.hint,
		Model: api.OrNull(r.Model), ModelSource: api.OrNull(r.ModelSource), Finish: api.OrNull(r.Report.Finish),
		StartedAt: r.StartedAt, Status: r.Status, EndedAt: r.EndedAt,
		Answer: r.Report.Answer, Changed: r.Changed, Check: r.Check, Output: r.Output,
	}
}

func (a *App) presentLegacy(runID string) ([]entry, error) {
	run, err := legacy.Read(a.Home, runID)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(run.Tasks))
	for i := range run.Tasks {
		e := &entries[i]
		*e = entry{Row: api.Row{Task: run.Tasks[i], RunID: runID, WorkerAlive: run.Alive}, log: run.Log, parallel: run.Parallel}
		e.Project, e.WorkDir = workspace.Project(e.Dir), e.Dir
		if run.Abandoned && !e.Status.Ended() {
			t := a.trouble(api.Fail(api.KindCrash, "task.legacy_orphan", "log", run.Log, "command", resumeCommand(&e.Task)), e.TaskID, e.Engine)
			e.Status, e.Error, e.Cause, e.ErrorKind, e.ErrorHint = api.Orphaned, t.raw, t.cause, t.kind, t.hint
		}
		for _, c := range run.Commands {
			if c.TaskID == e.TaskID {
				e.commands = append(e.commands, c)
			}
		}
	}
	return entries, nil
}
