package proc

import (
	"slices"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/timing"
)

// Linux derives creation times from a boot time that it gives in whole seconds.
const clockSlack = 1100

func isZombie(pid int) bool {
	status, _ := processOf(pid).Status()
	return slices.Contains(status, process.Zombie)
}

func listParents() (map[int]int, error) {
	pids, err := process.Pids()
	parent := make(map[int]int, len(pids))
	for _, pid := range pids {
		parent[int(pid)] = parentOf(int(pid))
	}
	return parent, err
}

// trackDescendants leaves the tracker idle: here every tag can be read.
func trackDescendants(timing.Proc) (descendants, error) { return &tracker{}, nil }

// DiesWithCaller reports whether this process is in a sandbox that ends it with the command that started it.
func DiesWithCaller() bool {
	name, _ := processOf(1).Name()
	return name == "bwrap"
}
