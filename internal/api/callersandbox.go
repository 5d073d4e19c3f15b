package api

import "slices"

// CallerSandbox is what a harness has put around a caller's command, and so around a supervisor which that command starts.
type CallerSandbox struct {
	// ID is equal for the processes of one sandbox, and empty outside any.
	ID string `json:"id"`
	// EndsWithCommand means that all its processes are killed when the harness's command ends.
	EndsWithCommand bool `json:"ends_with_command,omitempty"`
	// HasOwnPIDs means that its process IDs mean nothing outside, and that no process outside can be seen from it.
	HasOwnPIDs bool `json:"has_own_pids,omitempty"`
	// MayBeLeft marks a Windows job that a new process can leave. Only that process can tell whether it is then free.
	MayBeLeft bool `json:"may_be_left,omitempty"`
}

// Confines reports whether what is started in the sandbox is known to stay in it.
func (s CallerSandbox) Confines() bool { return s.ID != "" && !s.MayBeLeft }

// MayLeaveWork reports whether a task may still be at work after the reply. A new verb does, until it is listed here.
func (r *Request) MayLeaveWork() bool {
	return r.Start != nil || slices.ContainsFunc(r.Commands, func(c Command) bool { return c.Verb != Cancel && c.Verb != Discard })
}

// NeedsSupervisorsRights reports whether a request has the supervisor run a program or touch files for the caller.
// A cancel or an answer only steers a task that runs already.
func (r *Request) NeedsSupervisorsRights() bool {
	doesMoreThanSteer := func(c Command) bool { return !slices.Contains([]Verb{Cancel, Allow, Deny, Reply}, c.Verb) }
	return r.Start != nil || r.Models != nil || r.Clean != nil || slices.ContainsFunc(r.Commands, doesMoreThanSteer)
}
