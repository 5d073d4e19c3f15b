package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Creation times are exact.
	clockSlack = 0
	// zombie is SZOMB in sys/proc.h.
	zombie = 5
)

// defunct asks the kernel. gopsutil would run ps, which a bare PATH or a sandbox can withhold.
func defunct(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombie
}

func parents() (map[int]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	parent := make(map[int]int, len(all))
	for i := range all {
		parent[int(all[i].Proc.P_pid)] = int(all[i].Eproc.Ppid)
	}
	return parent, err
}

// confine keeps watch, because macOS may hide the environment of its own programs, shells among them, and so their marks.
func confine() (pen, error) {
	t := &tracker{}
	go func() {
		for range time.Tick(time.Second) { // for as long as the guard lives
			t.look()
		}
	}()
	return t, nil
}

// DiesWithCaller is false: a sandbox here restricts a process, but does not end it.
func DiesWithCaller() bool { return false }
