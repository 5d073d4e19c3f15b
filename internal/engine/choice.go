package engine

import "de-run/internal/api"

// Agent is a Driver of the Agent Client Protocol. It is never the default engine.
// The one named api.ProtocolACP runs any command: Launch.Path with Launch.Args.
type Agent interface {
	// InstallCommand installs the agent's program. It is empty for the driver of any command.
	InstallCommand() string
}

// LimitTeller is a Directory whose engine gives no sign of some failures, or lacks something that others have.
type LimitTeller interface {
	Limits() []api.Message
}

// Superseded is a Driver whose product has a later version that needs another driver.
type Superseded interface {
	// Successor names the driver of the launch's program, or is "" if that is this one. notes is Host.Notes.
	// It runs the program at most once for each installed file. If the state folder does not exist yet,
	// it leaves that so, and returns noteLater, which notes the answer if the folder exists by then.
	Successor(launch Launch, notes string) (name string, noteLater func())
}
