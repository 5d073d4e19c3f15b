package callersandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// The kernel gives the machine's own namespaces these numbers.
const (
	machinesPIDNamespace = "pid:[4026531836]"
	machinesUTSNamespace = "uts:[4026531838]"
)

// maxAncestors ends a walk through a process table that changes meanwhile.
const maxAncestors = 256

// pidNamespace is what tells a namespace that was made for one command from a container. Either ends with its first process.
type pidNamespace struct {
	// firstName is the name of the first process, and firstProgram the name that it was run under.
	firstName, firstProgram string
	// firstIsThisCommand means that the first process is de-run, or does nothing but wait for it.
	firstIsThisCommand bool
	// wasJoined means that this process does not descend from the first, as after docker exec.
	wasJoined bool
	// hasOneUser means that an ordinary user made the namespace, without the range of users that a container has.
	hasOneUser bool
	// showsOuterProcesses means that /proc is still that of the namespace outside.
	showsOuterProcesses bool
	// hasMachinesName means that the namespace came without a host name of its own.
	hasMachinesName bool
	// runtime is the first process's $container, which Podman, LXC, Flatpak and systemd-nspawn set.
	runtime string
	// isInPod means that Kubernetes made this namespace or one around it. A pod on the machine's network has the machine's name.
	isInPod bool
}

// lastingInits are first processes that are run to look after a whole system or session.
var lastingInits = []string{
	"init", "systemd", "tini", "docker-init", "podman-init", "dumb-init", "catatonit", "s6-svscan", "runsvdir", "runit", "supervisord", "firejail",
}

func (n pidNamespace) endsWithCommand() bool {
	isUnlikeAContainer := n.hasOneUser || n.showsOuterProcesses || (n.hasMachinesName && !n.isInPod)
	// WSL names its first process init(DISTRIBUTION).
	name, _, _ := strings.Cut(n.firstName, "(")
	switch {
	case n.firstIsThisCommand || n.firstProgram == "codex-linux-sandbox":
		return true
	case name == "bwrap":
		return n.runtime != "flatpak"
	case name == codex:
		// Codex itself may be a container's first process.
		return isUnlikeAContainer
	case n.wasJoined || n.runtime != "" || slices.Contains(lastingInits, name):
		return false
	}
	return isUnlikeAContainer
}

func fromSystem(api.Env) api.CallerSandbox {
	id, _ := os.Readlink("/proc/self/ns/pid") // without /proc, only the first process can tell that it is one
	isUnknown := id == "" && os.Getpid() != 1
	if id == machinesPIDNamespace || isUnknown || !readPIDNamespace().endsWithCommand() {
		return api.CallerSandbox{}
	}
	// The number is used again only when the namespace has ended, and with it any supervisor there.
	return api.CallerSandbox{ID: "namespace " + id, EndsWithCommand: true, HasOwnPIDs: true}
}

// OfSupervisor is the sandbox of the command that started this supervisor, which has no way to leave it.
func OfSupervisor(env api.Env) api.CallerSandbox { return In(env) }

func launcherName() string {
	if fromSystem(nil).ID == "" {
		return ""
	}
	return readPIDNamespace().firstName
}

func readPIDNamespace() pidNamespace {
	showsOuterProcesses := len(statusField("self", "NSpid")) > 1
	first, descends := firstAncestor()
	if !descends && !showsOuterProcesses {
		first = "1"
	}
	firstArgs := strings.Split(strings.TrimSuffix(readProc(first, "cmdline"), "\x00"), "\x00")
	// Only root can read the environment of a first process that is root's. Its descendants mostly have the same variables.
	firstEnv := api.Env(append(os.Environ(), strings.Split(readProc(first, "environ"), "\x00")...))
	userRanges := strings.Fields(readProc(first, "uid_map"))
	uts, _ := os.Readlink("/proc/self/ns/uts") // a kernel without it has no other
	return pidNamespace{
		firstName:           strings.TrimSpace(readProc(first, "comm")),
		firstProgram:        filepath.Base(firstArgs[0]),
		firstIsThisCommand:  os.Getpid() == 1 || (os.Getppid() == 1 && endsWithOwnArgs(firstArgs)),
		wasJoined:           !descends,
		hasOneUser:          len(userRanges) == 3 && userRanges[2] == "1",
		showsOuterProcesses: showsOuterProcesses,
		hasMachinesName:     uts == machinesUTSNamespace,
		runtime:             firstEnv.Get("container"),
		isInPod:             firstEnv.Get("KUBERNETES_SERVICE_HOST") != "",
	}
}

// firstAncestor is the folder in /proc of the namespace's first process, if this process descends from it.
func firstAncestor() (process string, descends bool) {
	process = "self"
	depth := len(statusField(process, "NSpid"))
	for range maxAncestors {
		// A process has an ID in each namespace from that of /proc down to its own.
		ids := statusField(process, "NSpid")
		parent := statusField(process, "PPid")
		if len(ids) == 0 || len(ids) != depth || len(parent) == 0 {
			break
		}
		if ids[depth-1] == "1" {
			return process, true
		}
		process = parent[0]
	}
	return "", false
}

// endsWithOwnArgs is true for a command line such as `tini -- de-run ARGS`.
func endsWithOwnArgs(args []string) bool {
	before := len(args) - len(os.Args)
	return before > 0 && slices.Equal(args[before:], os.Args)
}

func statusField(process, name string) []string {
	for line := range strings.Lines(readProc(process, "status")) {
		if values, found := strings.CutPrefix(line, name+":"); found {
			return strings.Fields(values)
		}
	}
	return nil
}

func readProc(process, file string) string {
	if process == "" {
		return ""
	}
	content, _ := os.ReadFile(filepath.Join("/proc", process, file)) // what cannot be read is no sign of anything
	return string(content)
}
