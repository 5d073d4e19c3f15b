package proc

import (
	"os"
	"runtime"
	"slices"
	"strconv"

	"de-run/internal/api"
)

// FindSupervisors lists the supervisor processes of a state folder, without their help.
func FindSupervisors(home string) ([]Identity, error) {
	parents, err := readTable()
	var found []Identity
	for pid := range parents {
		args, _ := processOf(pid).CmdlineSlice() // a process may end at any time
		if !slices.Equal(args[min(len(args), 1):], []string{RoleSupervisor}) {
			continue
		}
		env, _ := processOf(pid).Environ() // another user's process is not ours
		if api.Env(env).Get("DE_RUN_HOME") == home && meansSameFolder(pid, home) {
			found = append(found, identify(pid))
		}
	}
	return found, err
}

// meansSameFolder is false for a process in a container, in which the path names another folder.
func meansSameFolder(pid int, path string) bool {
	if runtime.GOOS != "linux" {
		return true
	}
	theirs := "/proc/" + strconv.Itoa(pid)
	return isSameFile(theirs+"/root"+path, path) || isSameFile(theirs+"/ns/mnt", "/proc/self/ns/mnt")
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Resume lets a stopped process go on. Alive, or its answer, shows whether that worked.
func (id Identity) Resume() {
	if id.Alive() {
		_ = processOf(id.PID).Resume()
	}
}

// Kill ends the process alone, so that its guards can end their children. Alive tells when it has.
func (id Identity) Kill() {
	if id.Alive() {
		_ = processOf(id.PID).Kill()
	}
}

// ChildrenOf lists the processes whose parent is one of these. A table that cannot be read shows none.
func ChildrenOf(processes []Identity) (children []Identity) {
	parents, _ := readTable()
	for pid, parent := range parents {
		if slices.ContainsFunc(processes, func(p Identity) bool { return p.PID == parent }) {
			children = append(children, identify(pid))
		}
	}
	return children
}
