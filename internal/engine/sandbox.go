package engine

import (
	"fmt"

	"de-run/internal/proc"
)

// Confinable is a Driver that knows which files its engine needs, and which it must not change. No other driver's tasks can have a sandbox.
type Confinable interface {
	// StateFolders are where the engine keeps its sessions, logins and logs. A sandbox leaves them writable.
	StateFolders(launch Launch) []string
	// GlobalConfigPlaces are the files and folders that the engine takes its config and plugins from, whatever the project.
	GlobalConfigPlaces(launch Launch) []string
	// ProjectConfigPlaces are those that it takes them from for a task in dir.
	ProjectConfigPlaces(launch Launch, dir string) []string
}

// SandboxKey is equal for launches whose sandboxes let them share a process, and empty for one that has none.
// A sandbox holds on to the folders themselves, so a folder that was made anew under the same path needs a new process.
func (l Launch) SandboxKey() string {
	if l.Confinement == nil {
		return ""
	}
	key := fmt.Sprintf("sandbox %q", l.Confinement.Temp)
	for _, place := range l.Confinement.Writable {
		key += fmt.Sprintf(" %q %s", place, proc.FileIdentity(place))
	}
	return key
}
