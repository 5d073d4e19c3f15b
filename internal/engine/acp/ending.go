package acp

import "de-run/internal/task"

// evidence is all that is known of a turn that the agent has ended with no error.
type evidence struct {
	stopReason string
	hasAnswer  bool
	hasThought bool
	// wasDenied means that a permission was denied in the turn.
	wasDenied bool
	// hasOpenCall means that a tool call has no result, and that nothing was said after it.
	hasOpenCall bool
	// isCut and isTooLong are the agent's own signs.
	isCut, isTooLong bool
	// tokens is nil if the agent gave no counts. countsArePromised means that it does after every whole reply.
	tokens            *int
	countsArePromised bool
}

// ending decides with no I/O. Agents end a turn in the same words after a cut stream, a refused login and a whole answer.
// mayPass means that the stream broke, so that going on may help.
func (e evidence) ending() (ending task.Ending, mayPass bool) {
	// A provider gives its counts last, so a stream that broke has none.
	lacksCounts := e.tokens == nil && e.countsArePromised || e.tokens != nil && *e.tokens == 0
	switch {
	case e.stopReason == stopMaxTokens || e.isTooLong:
		return task.TooLong, false
	case e.wasDenied && (e.stopReason == stopCancelled || e.stopReason == stopEndTurn && !e.hasAnswer):
		return task.Denied, false
	case e.stopReason != stopEndTurn:
		return task.Cut, false
	case e.isCut || lacksCounts || e.hasOpenCall:
		return task.Cut, true
	case e.hasAnswer:
		return task.Answered, false
	case e.hasThought:
		return task.OnlyThought, false
	}
	return task.Empty, false
}
