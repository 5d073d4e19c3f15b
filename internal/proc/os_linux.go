package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/timing"
)

// Linux derives creation times from a boot time that it gives in whole seconds.
const clockSlack = 1100

func isZombie(pid int) bool {
	status, _ := processOf(pid).Status()
	return slices.Contains(status, process.Zombie)
}

// parentOf is 0 for a process that is gone. gopsutil would also work out the boot time, for each process of the table.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state and the parent follow the program's name, which may itself hold spaces and brackets.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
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
