package opencode

// These limits count polls, so that the computer's sleep does not use them up.
const (
	// maxIdlePolls is how long sessions may be idle, or a busy one silent, with the round unfinished.
	maxIdlePolls = 6
	// maxStartPolls is how long the engine may take to store a prompt.
	maxStartPolls = 12
)

// idleRound is what is known of a round whose sessions were all idle before its transcript was read.
type idleRound struct {
	promptStored bool
	// changedWhileRead means that a first reply or a child has appeared since the sessions were seen idle.
	changedWhileRead bool
	answered         bool
	// lastCompleted means that the last message is finished, and no child has yet to wake the session.
	lastCompleted bool
	// failed is true after any error, and errorGraceOver once the prompt can no longer follow that error.
	failed, errorGraceOver bool
	// promptIgnored means that the engine has taken the prompt for one that it had answered.
	promptIgnored bool
	idlePolls     int
}

// verdict answers "is the round over?".
type verdict int

const (
	notOver verdict = iota
	// askAgain means that the sessions must be seen idle once more.
	askAgain
	over
	// overAfterAbort means that only an abort's reply makes the session safe for the next prompt.
	overAfterAbort
	// neverTaken means that the engine may yet take the prompt up, and no abort can prevent that.
	neverTaken
	// sessionStuck means that the session will ignore every prompt.
	sessionStuck
)

// judge decides with no I/O and no clock. Being idle proves little by itself: a
// session looks idle just after a prompt, and an error's first idle comes before its message is final.
func (r idleRound) judge() verdict {
	switch {
	case !r.promptStored:
		return r.judgeUnstored()
	case r.changedWhileRead:
		return askAgain
	case r.answered:
		return over
	case r.failed:
		return overAfterAbort
	case r.lastCompleted:
		return over
	case r.promptIgnored:
		return sessionStuck
	case r.idlePolls > maxIdlePolls:
		return overAfterAbort
	}
	return notOver
}

func (r idleRound) judgeUnstored() verdict {
	switch {
	case r.failed && r.errorGraceOver:
		return over
	case !r.failed && r.idlePolls > maxStartPolls:
		return neverTaken
	}
	return notOver
}
