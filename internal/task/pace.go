package task

import "de-run/internal/api"

// maxYields is how many rounds in a row may yield without a reply. Then the engine is left to retry, on the task's clock.
const maxYields = 3

// AskedToYield means that the provider refuses all requests for now, and that the round should wait for a new grant.
type AskedToYield struct{}

// MayYield reports whether the open round may be stopped for its provider's sake. With --retries 0 no round is continued.
func (s *State) MayYield() bool { return s.retryLimit() > 0 && s.yields < maxYields }

func (AskedToYield) applyTo(m *machine) {
	if m.Stage == Running && m.MayYield() {
		m.stopJob(byPace)
	}
}

// continueAfterYield costs no retry and takes no pause: the round would have gone on, and the next grant says when it does.
func (m *machine) continueAfterYield() {
	yields := m.yields + 1
	if m.Round.Report.wasServed() {
		yields = 0
	}
	m.recordToContinue(api.Failed, api.Fail(api.KindRateLimit, "rate.yielded"))
	m.yields = yields
	m.enter(Preparing, Prepare{})
}

func (r *Report) wasServed() bool { return r.Tokens > 0 || r.Text != "" || len(r.Actions) > 0 }

// OpensSession reports whether the next round, so placed, may be the first that its provider serves in the session.
func (s *State) OpensSession(next Placement) bool {
	last := &s.Round
	changesProvider := last.Model != "" && api.ProviderOf(last.Model) != api.ProviderOf(next.Model)
	// A later round cannot tell whether one before it was served. Counting a session too many only costs time.
	wasRefused := s.Resends > 0 || api.Value(last.Fault).Kind == api.KindRateLimit && !last.Report.wasServed()
	return next.Cursor == "" || changesProvider || wasRefused
}

// leaveProvidersQueue stops a job that waits for the grant of a model which the task no longer has. Its end then starts another.
func (m *machine) leaveProvidersQueue() {
	isPaced := m.Stage == Preparing && api.Value(m.Wait).Kind == api.BlockedByPace
	if isPaced && m.modelChanged && !m.isStopping() {
		m.Wait = nil
		m.emit(StopJob{})
	}
}
