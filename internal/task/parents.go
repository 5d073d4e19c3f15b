package task

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// HandedOver ends a Prepare that began while the task awaited its parents. Such a job waits until
// all of them are ok, takes what they hand over, and does nothing else. It has no slot and no lock.
type HandedOver struct {
	// Text goes below the caller's prompt.
	Text string
	// Warnings are kept for the task's life.
	Warnings []api.Message
}

func (e HandedOver) applyTo(m *machine) {
	if m.isStopping() {
		m.enterStopped()
		return
	}
	m.AwaitsParents = false
	m.warn(e.Warnings)
	m.appendToFirstPrompt(e.Text)
	m.enter(Preparing, Prepare{})
}

// appendToFirstPrompt needs a task that has had no round. Its prompt is pending or, after a cancel, only the round's.
func (m *machine) appendToFirstPrompt(text string) {
	i := slices.IndexFunc(m.Pending, func(prompt Prompt) bool { return prompt.Source == CallerPrompt })
	if i < 0 {
		m.Round.Prompt.Text += text
		return
	}
	m.Pending = slices.Clone(m.Pending)
	m.Pending[i].Text += text
	m.Round.Prompt.Text = m.Pending[i].Text
}

// WaitsForParents reports whether the task is live, and has yet to get what its parents hand over.
func (s *State) WaitsForParents() bool { return s.AwaitsParents && s.Stage == Preparing }

// The codes of a child that was never sent because of a parent.
const (
	// parentFailed is mended by a retry of the child's run, and parentLeft only by a retry that names more.
	parentFailed = "plan.parent_failed"
	parentLeft   = "plan.parent_left"
	parentGone   = "plan.parent_gone"
)

// ParentGone is the fault of a child whose parent can never be ok.
func ParentGone(parentID string) *api.Fault {
	return api.Fail(api.KindDependency, parentGone, "parent", parentID)
}

// DependencyFault is the fault of a child whose parent has ended, and is not ok. It names the task at which
// the trouble began, so all the tasks below that one have one cause, and what a retry must name to revive them.
func DependencyFault(child, parent *State) *api.Fault {
	childRun, _ := api.SplitID(child.ID)
	parentRun, _ := api.SplitID(parent.ID)
	inherited := api.Value(parent.Fault)
	origin, status := parent.ID, string(parent.Outcome)
	var retryAlso []string
	switch {
	case parent.Discarded:
		return ParentGone(parent.ID)
	case inherited.Code == parentGone:
		return parent.Fault
	case inherited.Code == parentFailed || inherited.Code == parentLeft:
		origin, status = inherited.Args["parent"], inherited.Args["status"]
		retryAlso = append(strings.Fields(inherited.Args["also"]), parentRun)
	case parent.LeftByRetry(true) != "" || parentRun != childRun:
		retryAlso = []string{child.parentsAround(parent.ID)}
	}
	retryAlso = slices.DeleteFunc(slices.Compact(retryAlso), func(id string) bool { return id == childRun })
	if len(retryAlso) == 0 {
		return api.Fail(api.KindDependency, parentFailed, "parent", origin, "status", status)
	}
	return api.Fail(api.KindDependency, parentLeft, "parent", origin, "status", status, "also", strings.Join(retryAlso, " "))
}

// FailedForParent reports whether the task was never sent for want of a parent, and a retry can still revive it.
func (s *State) FailedForParent() bool {
	code := api.Value(s.Fault).Code
	return s.Stage == Ended && !s.Discarded && (code == parentFailed || code == parentLeft)
}

// parentsAround names a parent with those that stand next to it in its run, such as the other items or attempts, which may have failed too.
func (s *State) parentsAround(parentID string) string {
	isParent := map[string]bool{}
	for _, id := range s.Spec.After {
		isParent[id] = true
	}
	runID, n := api.SplitID(parentID)
	around := api.TaskRange{First: n, Last: n}
	for isParent[api.TaskID(runID, around.First-1)] {
		around.First--
	}
	for isParent[api.TaskID(runID, around.Last+1)] {
		around.Last++
	}
	if around.Count() == 1 {
		return parentID
	}
	return around.ID(parentID)
}
