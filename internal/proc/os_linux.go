package proc

import (
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// Linux derives creation times from a boot time that it gives in whole seconds.
const clockSlack = 1100

func defunct(pid int) bool {
	status, _ := handle(pid).Status()
	return slices.Contains(status, process.Zombie)
}

func parents() (map[int]int, error) {
	pids, err := process.Pids()
	parent := make(map[int]int, len(pids))
	for _, pid := range pids {
		parent[int(pid)] = parentOf(int(pid))
	}
	return parent, err
}

// confine leaves the tracker idle: here every mark can be read.
func confine() (pen, error) { return &tracker{}, nil }

// DiesWithCaller reports whether this process is in a sandbox that ends it with the command that started it.
func DiesWithCaller() bool {
	name, _ := handle(1).Name()
	return name == "bwrap"
}
