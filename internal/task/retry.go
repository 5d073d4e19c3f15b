package task

import (
	"slices"

	"de-run/internal/api"
)

// LeftByRetry is why a retry leaves the task as it is, or "". A task that
// was stopped on purpose goes on only when it is named, and not with its run.
func (s *State) LeftByRetry(cameWithRun bool) api.LeftReason {
	kind := api.Value(s.Fault).Kind
	switch {
	case s.Stage != Ended:
		return api.LeftLive
	case s.Outcome == api.OK:
		return api.LeftOK
	case !cameWithRun:
		return ""
	case s.Discarded:
		return api.LeftDiscarded
	case s.Outcome == api.Orphaned:
		return api.LeftOrphaned
	case s.Outcome == api.Cancelled:
		return api.LeftCancelled
	case kind == api.KindBudget:
		return api.LeftBudget
	case kind == api.KindLoop:
		return api.LeftLoop
	}
	return ""
}

// WasStoppedOnPurpose reports whether a retry of the task's run leaves it, while one that names it has it go on.
func (s *State) WasStoppedOnPurpose() bool {
	stops := []api.LeftReason{api.LeftCancelled, api.LeftBudget, api.LeftLoop}
	return slices.Contains(stops, s.LeftByRetry(true)) && !s.HasLost()
}

// needsNewTask has the faults that lie in what neither a retry nor a send can change.
var needsNewTask = []string{
	"task.fallback_unknown", "engine.agent", "engine.region", "harmony.no_device_session", "workspace.worktree_gone", "attach.engine_takes_none", "attach.lost", "attach.picture_refused",
	"engine.session_missing", "engine.session_elsewhere", "engine.session_unreadable", "engine.session_stuck",
	parentGone,
}

// IsWorthRetrying reports whether a retry of the task's run would have it go on, with a hope of ending otherwise.
func (s *State) IsWorthRetrying() bool {
	code := api.Value(s.Fault).Code
	return s.LeftByRetry(true) == "" && code != parentLeft && !slices.Contains(needsNewTask, code)
}

// retry has a task that ended badly go on, with all of its tries anew.
func (m *machine) retry(command api.Command) api.Receipt {
	reason := m.LeftByRetry(command.CameWithRun)
	switch {
	case reason != "":
		return api.Receipt{Left: reason}
	case m.Outcome == api.Orphaned:
		return api.Receipt{Fault: api.Fail(api.KindCrash, "task.is_orphaned")}
	case m.Discarded:
		return api.Receipt{Fault: api.Usage("task.discarded")}
	}
	m.startAfresh()
	m.changeOptions(command.Changes)
	m.FailedChecks = 0
	m.AutoPrompts = nil
	m.CancelUnconfirmed = false
	syncIsOwed := m.SyncFailed || m.CancelledSync != ""
	m.putNextPromptFirst()
	if syncIsOwed {
		m.Pending = slices.Clone(m.Pending)
		m.Pending[0].SyncDue = command.ID
	}
	m.enter(Preparing, Prepare{})
	return api.Receipt{}
}

// startAfresh gives a task that had ended a whole budget, and its own model again.
func (m *machine) startAfresh() {
	m.Used = Budget{}
	m.Fallback.N = 0
}

// putNextPromptFirst makes the first pending prompt the one that takes the task up where it stopped.
func (m *machine) putNextPromptFirst() {
	switch {
	case m.cancelledPrompt() != "" || m.CancelledSync != "":
		m.replacePendingPrompts()
	case m.hasPromptDue():
	case m.Round.Check != nil && m.Round.Status != api.OK:
		m.runFirst(Prompt{Source: Recheck, Text: goOnAfterStop})
	default:
		m.runFirst(Prompt{Source: Restart, Text: goOnAfterStop})
	}
}

// replacePendingPrompts puts the caller's prompts that never went out, as one, before the follow-ups.
func (m *machine) replacePendingPrompts() {
	followUps := slices.DeleteFunc(slices.Clone(m.Pending), func(prompt Prompt) bool { return prompt.Source != FollowUp })
	m.replacePending(api.Command{})
	m.Pending = append(m.Pending, followUps...)
}

// hasPromptDue is false for a follow-up that waits behind unfinished work.
func (m *machine) hasPromptDue() bool {
	if len(m.Pending) == 0 {
		return false
	}
	wasHandedBack := m.Round.Prompt.Source == FollowUp && m.Round.engineLacksPrompt()
	return m.Pending[0].Source != FollowUp || m.Round.Status == api.OK || wasHandedBack || m.SyncFailed
}

// RecheckDue reports whether the next round only runs the check again, and so needs no engine.
func (s *State) RecheckDue() bool { return len(s.Pending) > 0 && s.Pending[0].Source == Recheck }

// ReadyToRecheck ends a Prepare that began with a recheck due. Such a job only gets a slot.
type ReadyToRecheck struct{}

func (ReadyToRecheck) applyTo(m *machine) {
	switch {
	case m.isStopping():
		m.enterStopped()
	case m.RecheckDue():
		m.testLastAnswerAgain()
	default:
		m.enter(Preparing, Prepare{}) // a send has come since the job began
	}
}

// changeOptions takes the changes of a send or a retry, which may be nil.
func (m *machine) changeOptions(changes *api.OptionChanges) {
	if changes == nil {
		return
	}
	modelBefore := m.NamedModel()
	changes.ApplyTo(&m.Spec.Options)
	if changes.Model != "" {
		m.Fallback = Fallback{}
	}
	if m.NamedModel() != modelBefore {
		m.modelChanged = true
	}
}

// takeDueChanges changes the options for a follow-up once its turn has come, since the rounds before it were not meant.
func (m *machine) takeDueChanges() {
	if m.Pending[0].Changes == nil {
		return
	}
	m.Pending = slices.Clone(m.Pending)
	m.changeOptions(m.Pending[0].Changes)
	m.Pending[0].Changes = nil
}
