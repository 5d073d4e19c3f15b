package task

import (
	"slices"
	"strconv"

	"de-run/internal/api"
)

// IsUndecided reports whether the task is an attempt that does not know of a winner.
func (s *State) IsUndecided() bool { return s.Spec.Attempts.Count() > 0 && s.Winner == "" }

// HasWon reports whether the task is the attempt that was first to end ok. It stays the winner, whatever becomes of it later.
func (s *State) HasWon() bool { return s.Winner != "" && s.Winner == s.ID }

// HasLost reports whether the task knows that another attempt has won.
func (s *State) HasLost() bool { return s.Winner != "" && s.Winner != s.ID }

// WithWinner returns the state of an attempt that has learnt who won. A loser that
// has ended is discarded at once. One that has not is stopped by the next Apply.
func (s State) WithWinner(winner string) State {
	s.Winner = winner
	s.discardIfLost()
	return s
}

// discardIfLost leaves an orphan alone, since its work may go on until it is recovered.
func (s *State) discardIfLost() {
	if !s.HasLost() || s.Stage != Ended || s.Outcome == api.Orphaned {
		return
	}
	s.Discarded = true
	// Only one attempt is ok, however close the second came.
	if s.Outcome == api.OK {
		s.Outcome = api.Cancelled
	}
}

// giveUpIfLost cancels a live attempt that has lost. That includes one in recovery, which would otherwise go on with its work.
func (m *machine) giveUpIfLost() {
	isCancel := func(command api.Command) bool { return command.Verb == api.Cancel }
	if m.HasLost() && m.Stage != Ended && !slices.ContainsFunc(m.Commands, isCancel) {
		// Receipts are stored by ID, and each such cancel leads to an end of its own.
		cancel := api.Command{ID: "cmd_lost_" + strconv.Itoa(m.Ends), TaskID: m.ID, Verb: api.Cancel}
		Commanded{Command: cancel}.applyTo(m)
		m.runCommands()
	}
	m.discardIfLost()
}

// refuseIfLost refuses a command that would have a loser work again, or is nil.
func (m *machine) refuseIfLost(command api.Command) *api.Fault {
	isRetryByName := command.Verb == api.Retry && !command.CameWithRun
	if m.HasLost() && (addsText(command) || isRetryByName) {
		return api.Usage("attempts.lost", "winner", m.Winner)
	}
	return nil
}

// StandingFor returns the attempt that stands for all of them before their children: the winner or, until there is one, whichever has the best chance.
func StandingFor(attempts []*State) *State {
	for _, fits := range []func(*State) bool{
		(*State).HasWon,
		func(s *State) bool { return s.Stage != Ended },
		func(s *State) bool { return s.Outcome == api.Orphaned },
		(*State).IsWorthRetrying,
		func(s *State) bool { return !s.Discarded },
	} {
		if i := slices.IndexFunc(attempts, fits); i >= 0 {
			return attempts[i]
		}
	}
	return attempts[0]
}
