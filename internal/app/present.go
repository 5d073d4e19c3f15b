package app

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// present turns a stored task into what users see.
func (a *App) present(record *store.Record) loadedTask {
	a.showWinner(record)
	state := &record.State
	runID := runIDOf(state.ID)
	loaded := loadedTask{
		Row:      api.Row{Task: a.presentTask(record), RunID: runID},
		runLog:   a.Home.RunLog(runID),
		parallel: state.Spec.Parallel,
		state:    state,
		tooNew:   record.TooNew,
	}
	for _, command := range state.Commands {
		loaded.pendingCommands = append(loaded.pendingCommands, api.PendingCommand{ID: command.ID, TaskID: state.ID, Kind: command.Verb, State: api.Pending})
	}
	return loaded
}

func (a *App) presentTask(record *store.Record) api.Task {
	state := &record.State
	spec := &state.Spec
	round := &state.Round
	report := &round.Report
	t := api.Task{
		TaskID:    state.ID,
		SessionID: api.OrNull(state.Session),
		Status:    state.Status(),
		UpdatedAt: state.UpdatedAt,
		Unread:    record.ReadEnds < state.Ends,
		Ends:      state.Ends,
		History:   []api.Round{},
		Pending:   []string{},
		Warnings:  []string{},
		Work:      a.presentWork(state),
		Totals:    totalsOf(record),
		Attempt:   presentAttempt(state),
		Sandbox:   spec.Confinement.Shown(),

		Dir:          spec.Dir,
		WorkDir:      spec.Dir,
		Project:      spec.Project,
		Title:        spec.Title,
		Name:         api.OrNull(spec.Name),
		Engine:       spec.Engine.Name,
		EngineChoice: spec.Engine.Choice(),
		IsForItem:    spec.Item != "",
		After:        spec.After,
		HasSchema:    spec.Schema != nil,
		Retriable:    state.IsWorthRetrying(),

		Round:       round.N,
		Prompt:      &round.Prompt.Text,
		Model:       api.OrNull(cmp.Or(round.Model, spec.Model)),
		ModelSource: api.OrNull(round.ModelSource),
		StartedAt:   api.OrNull(round.StartedAt),
		Completed:   round.Status != "",
		Changed:     round.Changed,

		Actions:        callsByTool(report),
		TotalActions:   report.ToolCalls(),
		Tokens:         report.KnownTokens(),
		FinalResult:    &report.Text,
		Finish:         api.OrNull(report.Finish),
		UpstreamStatus: api.OrNull(report.Upstream),
	}
	a.setError(&t, state.Fault)
	if spec.Model != "" && round.ModelSource == "" {
		t.ModelSource = new("explicit")
	}
	// An earlier round's answer must not pass for the answer of a task that has moved on.
	if t.Status == round.Status {
		t.Answer = report.Answer
		t.Check = round.Check
		t.Output = round.Output
	}
	if state.RoundOpen {
		t.MessageID = api.OrNull(report.MessageID)
		t.IdleSince = api.OrNull(report.IdleSince)
	}
	if state.RoundOpen && !t.Status.Ended() {
		t.Activity = a.presentActivity(state)
	}
	if block := state.Blocked(); block != nil {
		t.Blocked = &api.Blocked{Kind: block.Kind, Message: a.messages.Render(block.Why), Until: api.OrNull(block.Until)}
	}
	t.Blocked = cmp.Or(a.blockedByParents(state), a.blockedByHolders(state), t.Blocked)
	if len(state.Asks) > 0 {
		t.Ask = &state.Asks[0].Ask
	}
	if spec.Worktree && !state.Discarded && !state.AwaitsParents {
		space := a.workspaceOf(state)
		t.Worktree = new(space.Root())
		t.WorkDir = space.WorkDir()
	}
	warnings := state.AllWarnings()
	if t.Work != nil {
		warnings = slices.Concat(a.workspaceOf(state).MergeWarnings(), warnings)
	}
	for _, warning := range warnings {
		t.Warnings = append(t.Warnings, a.messages.Render(messageAbout(state.ID, warning)))
	}
	for _, prompt := range state.Pending {
		t.Pending = append(t.Pending, prompt.Text)
	}
	t.Held = state.CallersPendingText()
	for i := range record.History {
		t.History = append(t.History, a.presentRound(state, &record.History[i]))
	}
	return t
}

// presentWork asks the task's files, since apply and undo do not pass through the supervisor.
func (a *App) presentWork(state *task.State) *api.Work {
	space := a.workspaceOf(state)
	if state.Discarded && !space.HoldsUndoneWork() {
		return new(api.WorkDiscarded)
	}
	if state.Spec.Worktree && state.AwaitsParents {
		return new(api.WorkNone) // its copy is yet to be made
	}
	return api.OrNull(space.Work())
}

// presentActivity shows a running check as the latest call.
func (a *App) presentActivity(state *task.State) *api.Activity {
	activity := state.Round.Report.Activity
	activity.Calls = append([]api.Step{}, activity.Calls...)
	if state.Stage == task.Checking {
		activity.Calls = append(activity.Calls, api.Step{Kind: "check", Text: strings.Join(state.Spec.Checks(), " && "), State: api.StepRunning, At: state.UpdatedAt})
		activity.Calls[len(activity.Calls)-1].LastLines = a.lastLinesOfCheck(state.ID)
	}
	return &activity
}

func (a *App) presentRound(state *task.State, round *task.Round) api.Round {
	report := &round.Report
	fields := a.errorFieldsOf(round.Fault, state.ID, state.Spec.Engine.Name, state.Spec.Engine.Choice())
	if round.Fault == nil {
		fields.raw = report.Abort
	}
	return api.Round{
		Round:       round.N,
		Prompt:      round.Prompt.Text,
		Model:       api.OrNull(round.Model),
		ModelSource: api.OrNull(round.ModelSource),
		StartedAt:   round.StartedAt,
		EndedAt:     round.EndedAt,
		Status:      round.Status,
		Changed:     round.Changed,
		Check:       round.Check,
		Output:      round.Output,

		MessageID:    api.OrNull(report.MessageID),
		Actions:      callsByTool(report),
		TotalActions: report.ToolCalls(),
		Tokens:       report.KnownTokens(),
		FinalResult:  report.Text,
		Finish:       api.OrNull(report.Finish),
		Answer:       report.Answer,

		Error:     fields.raw,
		Cause:     fields.cause,
		ErrorKind: fields.kind,
		ErrorHint: fields.hint,
	}
}

// callsByTool is never nil, which JSON would show as null.
func callsByTool(report *task.Report) map[string]int {
	if report.Actions == nil {
		return map[string]int{}
	}
	return report.Actions
}

// errorFields is a Fault as the error keys of a task or a round.
type errorFields struct {
	// raw is the engine's own error object if there is one, and otherwise the cause as a JSON string.
	raw   json.RawMessage
	cause string
	kind  *api.Kind
	hint  *string
}

func (a *App) errorFieldsOf(fault *api.Fault, taskID, engineName, engineChoice string) errorFields {
	if fault == nil {
		return errorFields{}
	}
	failure := a.messages.Explain(fault, "task", taskID, "run", runIDOf(taskID), "engine", engineName, "choice", engineChoice)
	fields := errorFields{raw: fault.Engine, cause: failure.Error, kind: &failure.ErrorKind, hint: api.OrNull(failure.ErrorHint)}
	if fields.raw == nil {
		fields.raw, _ = api.Marshal(fields.cause) // a string always encodes
	}
	return fields
}

func (a *App) setError(t *api.Task, fault *api.Fault) {
	fields := a.errorFieldsOf(fault, t.TaskID, t.Engine, t.EngineChoice)
	t.Error = fields.raw
	t.Cause = fields.cause
	t.ErrorKind = fields.kind
	t.ErrorHint = fields.hint
}

func (a *App) workspaceOf(state *task.State) workspace.Space {
	return workspace.Space{TaskID: state.ID, Dir: state.Spec.Dir, Store: a.Home.Task(state.ID), Mark: a.Home.UnappliedMark(state.ID), Worktree: state.Spec.Worktree, Env: a.Env, Timing: a.Timing.Workspace}
}
