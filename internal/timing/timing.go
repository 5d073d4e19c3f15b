// Package timing holds every duration that de-run waits for or gives up after.
// The program's main function hands one Timing down, so a test can shorten any of them.
package timing

// Timing has a group of durations for each part of de-run.
type Timing struct {
	Task       Task
	Engine     Engine
	Pool       Pool
	Pace       Pace
	Runner     Runner
	Supervisor Supervisor
	Caller     Caller
	Workspace  Workspace
	Proc       Proc
	IPC        IPC
}

// Default is the timing of a release.
func Default() Timing {
	return Timing{
		Task:       defaultTask(),
		Engine:     defaultEngine(),
		Pool:       defaultPool(),
		Pace:       defaultPace(),
		Runner:     defaultRunner(),
		Supervisor: defaultSupervisor(),
		Caller:     defaultCaller(),
		Workspace:  defaultWorkspace(),
		Proc:       defaultProc(),
		IPC:        defaultIPC(),
	}
}
