package harness

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit"
)

// Start starts a task on a script, and returns its ID.
func (c Caller) Start(s *testkit.Script, flags ...string) string {
	c.T.Helper()
	return c.Task(0, append([]string{"--prompt", s.Prompt}, flags...)...).TaskID
}

// RunToEnd runs a task on a script to its end, which must have the status.
func (c Caller) RunToEnd(status api.Status, s *testkit.Script, flags ...string) api.Task {
	c.T.Helper()
	return c.AwaitEnd(status, c.Start(s, flags...))
}

// AwaitEnd waits for a task, which must end with the status.
func (c Caller) AwaitEnd(status api.Status, id string) api.Task {
	c.T.Helper()
	code := 1
	if status == api.OK {
		code = 0
	}
	task := c.Task(code, "wait", id)
	if task.Status != status {
		c.T.Fatalf("%s ended %s, want %s: %s", id, task.Status, status, task.Error)
	}
	return task
}

// Await waits for a task to meet a condition, which it must do before it ends.
func (c Caller) Await(id string, met func(api.Task) bool) (task api.Task) {
	c.T.Helper()
	Eventually(c.T, "a condition on "+id, func() bool {
		task = c.Task(0, "status", id)
		if !met(task) && task.Status.Ended() {
			c.T.Fatalf("%s ended %s first: %s", id, task.Status, task.Error)
		}
		return met(task)
	})
	return task
}

// BlockedBy is the condition that a task waits for something of this kind.
func BlockedBy(kind string) func(api.Task) bool {
	return func(t api.Task) bool { return t.Blocked != nil && t.Blocked.Kind == kind }
}

// ShortTimeout is a --timeout that a test can wait out, and in which a warm engine on a busy machine still begins its work.
func (c Caller) ShortTimeout() string {
	if c.Home.Engine.IsReal() {
		return "20"
	}
	return "5"
}

// FailedWith checks a task's error kind, and that it has a hint.
func FailedWith(t *testing.T, task api.Task, kind api.Kind) {
	t.Helper()
	if api.Value(task.ErrorKind) != kind || api.Value(task.ErrorHint) == "" {
		t.Errorf("error_kind %q, want %q; hint %q; error %s", api.Value(task.ErrorKind), kind, api.Value(task.ErrorHint), task.Error)
	}
}

// Statuses lists how each round ended.
func Statuses(history []api.Round) (all []api.Status) {
	for _, round := range history {
		all = append(all, round.Status)
	}
	return all
}

// BusyRun is a run of two tasks with one slot. The first is in a long command, and the second is queued.
type BusyRun struct {
	ID string
	// Working answers "continued" to its next prompt, and Queued answers "second".
	Working, Queued     *testkit.Script
	WorkingID, QueuedID string
	// SleepPID is the process of the long command.
	SleepPID int
}

// StartBusyRun returns once the long command runs.
func (c Caller) StartBusyRun(model *testkit.Model) BusyRun {
	c.T.Helper()
	command, pid := SleepCommand(c.T)
	working := model.Script(testkit.Bash(command), testkit.Say("continued"))
	queued := model.Script(testkit.Say("second"))
	s := c.Snapshot(0, "--prompt", working.Prompt, "--prompt", queued.Prompt, "--max-parallel", "1")
	return BusyRun{ID: s.RunID, Working: working, Queued: queued, WorkingID: s.Tasks[0].TaskID, QueuedID: s.Tasks[1].TaskID, SleepPID: pid()}
}
