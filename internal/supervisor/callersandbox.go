package supervisor

import (
	"de-run/internal/api"
	"de-run/internal/callersandbox"
)

// isOutsider reports whether a request would run under a sandbox that is not its caller's own.
func (s *supervisor) isOutsider(req *api.Request) bool {
	return s.sandbox.Confines() && callersandbox.In(req.Env).ID != s.sandbox.ID && req.NeedsSupervisorsRights()
}

// turnAway has the supervisor make way for an outsider, or refuses the outsider while it is in use. It never makes anyone wait.
func (s *supervisor) turnAway(outsider api.CallerSandbox) error {
	inUse := api.Usage("sandbox.in_use")
	// A free caller's supervisor will serve this sandbox too, so a request that is under way here loses nothing.
	if !outsider.Confines() {
		if _, err := s.roster.closeOnRequest(false); err != nil {
			return inUse
		}
		return errClosing
	}
	// Two sandboxes that each took the other's place before its first request would both get nowhere.
	if err := s.roster.beginRequest(s.hasServedOwnSandbox.Load()); err != nil {
		return err
	}
	s.roster.endRequest()
	return inUse
}

// admitToSandbox refuses work that would die with a command which does not wait for it.
// The request's environment then names the sandbox in which its work runs, for the sub-agents that call de-run.
func (s *supervisor) admitToSandbox(req *api.Request) error {
	if req.NeedsSupervisorsRights() {
		s.hasServedOwnSandbox.Store(true)
	}
	endsWithThisCaller := s.sandbox.EndsWithCommand && callersandbox.In(req.Env).ID == s.sandbox.ID
	if endsWithThisCaller && callersandbox.CallerLeaves(req.Env) {
		return api.Usage("sandbox.would_die")
	}
	req.Env = callersandbox.With(req.Env, s.sandbox)
	return nil
}

func (s *supervisor) notesOnSandbox() []api.Message {
	switch {
	case s.sandbox.EndsWithCommand:
		return []api.Message{api.NewMessage("supervisor.caged")}
	case s.sandbox.Confines():
		return []api.Message{api.NewMessage("sandbox.inherited")}
	}
	return nil
}
