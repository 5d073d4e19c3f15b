package opencode

import (
	"cmp"

	"de-run/internal/api"
	"de-run/internal/task"
)

// A child that fails may give its parent an empty result that counts as completed. The parent
// then answers as if the work were done, so only the child's own session shows what is missing.

// reportChildren adds to the report what became of the children that gave no answer.
func (r *reader) reportChildren(report *task.Report) {
	var names []string
	var causes []*api.Fault
	for _, child := range r.children() {
		cause := r.childFault(child)
		if cause != nil {
			report.ChildFaults = append(report.ChildFaults, cause)
		}
		// Until the parent has answered, a child with no answer may be at work, or may have been stopped.
		wasSilent := report.Ending == task.Answered && len(child.messages) > 0 && !child.whatWasSaid().answered
		if cause == nil && wasSilent {
			cause = api.Fail(api.KindNoAnswer, "engine.child_silent")
		}
		if cause != nil {
			names = append(names, cmp.Or(child.description, child.id))
			causes = append(causes, cause)
		}
	}
	switch len(causes) {
	case 0:
	case 1:
		report.Warnings = append(report.Warnings, api.NewMessage("engine.child_failed", "name", names[0], "cause", causes[0]))
	default:
		report.Warnings = append(report.Warnings, api.NewMessage("engine.children_failed", "count", len(causes), "name", names[0], "cause", causes[0]))
	}
}

// childFault is the error that ended a child's work, or nil. An abort is no error of the child's.
func (r *reader) childFault(child *sessionLog) *api.Fault {
	last := child.last()
	failure := last.Error
	if len(failure) == 0 {
		failure = child.failure
	}
	switch {
	case child.whatWasSaid().answered:
		return nil
	case len(failure) == 0:
		return refusedTokenFault(last)
	case parseError(failure).Name == errorAborted:
		return nil
	}
	return r.session.classify(failure)
}

// noteChildError keeps a child's first error, which is the readable one. The engine recovers from an overflow by itself.
func (log *sessionLog) noteChildError(raw []byte) {
	if len(log.failure) == 0 && parseError(raw).Name != errorOverflow {
		log.failure = raw
	}
}
