package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"de-run/internal/timing"
)

const (
	// Creation times are exact.
	clockSlack = 0
	// zombie is SZOMB in sys/proc.h.
	zombie = 5
)

// isZombie asks the kernel. gopsutil would run ps, which a bare PATH or a sandbox can withhold.
func isZombie(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombie
}

func listParents() (map[int]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	parent := make(map[int]int, len(all))
	for i := range all {
		parent[int(all[i].Proc.P_pid)] = int(all[i].Eproc.Ppid)
	}
	return parent, err
}

// trackDescendants polls, because macOS may hide the environment of its own programs, shells among them, and so their tags.
func trackDescendants(limits timing.Proc) (descendants, error) {
	t := &tracker{}
	go func() {
		for range time.Tick(limits.Track) { // for as long as the guard lives
			t.update()
		}
	}()
	return t, nil
}
