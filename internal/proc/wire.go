package proc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// The supervisor and its guard may be different builds: on Windows, and in the first release, a
// running supervisor starts whichever binary is installed now. So the JSON keys in this file never change.
//
// The supervisor sends a launch, then a time for each SweepFrom, and closes the
// pipe to end the child. The guard sends one report at the start and one at the end.

// Spec is a process to run under a guard. It reaches the guard through a pipe,
// so none of it is on a command line. A new field must be left out of the JSON when it is unset.
type Spec struct {
	// Pipes, if set, has Start do as StartWithStdio does, and is given this process's ends.
	Pipes *Stdio `json:"-"`
	// Argv is a program and its arguments. Without it, Shell is run by the system's shell.
	Argv  []string `json:"Argv"`
	Shell string   `json:"Shell"`
	Dir   string   `json:"Dir"`
	Env   []string `json:"Env"`
	Tag   string   `json:"Mark"`
	// ShutdownRequest is sent to Addr before a server is ended.
	Addr            string `json:"Addr"`
	ShutdownRequest []byte `json:"Farewell"`
	// Confinement, if set, is the sandbox of the process and of all that it starts.
	Confinement *api.Confinement `json:"Confinement,omitempty"`
}

// launch is the guard's order.
type launch struct {
	Spec
	// Stdio is set when the child's standard input and output are pipes to the supervisor.
	Stdio *inheritedPipes `json:"Stdio,omitempty"`
}

// inheritedPipes are descriptors or handles that are open in the guard.
type inheritedPipes struct {
	In  uintptr `json:"In"`
	Out uintptr `json:"Out"`
}

// isServer tells a process that runs until it is stopped from a command that runs to its end.
func (l launch) isServer() bool { return l.ShutdownRequest != nil || l.Stdio != nil }

// firstLaunch has the keys that the guard of the first release knows. That guard ignores any other.
type firstLaunch struct{ Argv, Shell, Dir, Env, Mark, Addr, Farewell json.RawMessage }

// encode wraps a launch with any other key in a list. The first release's guard
// cannot read a list, so it fails instead of running the child without what the key asks for.
func (l launch) encode() ([]byte, error) {
	plain, err := json.Marshal(l)
	if err != nil || decodeStrictly(plain, new(firstLaunch)) == nil {
		return plain, err
	}
	return json.Marshal([]launch{l})
}

// decodeLaunch refuses a key that it does not know, which may ask for a protection.
func decodeLaunch(raw json.RawMessage) (launch, error) {
	if !bytes.HasPrefix(raw, []byte("[")) {
		raw = json.RawMessage("[" + string(raw) + "]")
	}
	var launches []launch
	if err := decodeStrictly(raw, &launches); err != nil {
		return launch{}, fmt.Errorf("the installed de-run is older than its running supervisor: %w", err)
	}
	if len(launches) != 1 {
		return launch{}, errors.New("a guard runs one process")
	}
	return launches[0], nil
}

func decodeStrictly(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// report is a line from the guard.
type report struct {
	Identity
	Exit  int    `json:"Exit"`
	Error string `json:"Error"`
	// Timing comes with the start. If the guard dies, the supervisor ends the child in its place, and by its timing.
	Timing timing.Proc `json:"Timing,omitzero"`
}

// Identity tells a process from a later one with the same ID.
type Identity struct {
	PID int `json:"PID"`
	// Created is in milliseconds.
	Created int64  `json:"Created"`
	Tag     string `json:"Mark"`
}
