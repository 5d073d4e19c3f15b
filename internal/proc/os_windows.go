package proc

import (
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Creation times come from a clock that ticks every 16 ms.
const clockSlack = 16

// detached gives a process a console of its own with no window. With no console at all, each of its children would open one.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// escapes are the ways to leave the caller behind, best first. A job that forbids breaking away fails the first.
func escapes() []*syscall.SysProcAttr {
	free := detached()
	free.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	return []*syscall.SysProcAttr{free, detached()}
}

// dropInherited has nothing to do: a child gets only the handles that are listed for it.
func dropInherited() {}

func hidden(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	return cmd
}

// grouped has nothing to add: the child is born in the guard's job.
func grouped(cmd *exec.Cmd) *exec.Cmd { return cmd }

// terminate has no polite form here, so it leaves the killing to reap, which checks whose ID it is.
func terminate(int) {}

// defunct is needed because a process keeps its ID and its times while anyone holds a handle to it.
func defunct(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(process)
	state, _ := windows.WaitForSingleObject(process, 0)
	return state == windows.WAIT_OBJECT_0
}

// parents takes one snapshot. gopsutil would take one for each process.
func parents() (map[int]int, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer closeHandle(snapshot)
	parent := map[int]int{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		parent[int(entry.ProcessID)] = int(entry.ParentProcessID)
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, err
	}
	return parent, nil
}

func closeHandle(h windows.Handle) { _ = windows.CloseHandle(h) }

func groupOf(int) int { return -1 }

// Jobs is empty: Windows has no process groups, and the engine ends a command's tree at once.
func (Identity) Jobs() []int { return nil }

// GroupRuns is false, as there are no groups.
func GroupRuns(int) bool { return false }

// LeaderRuns is false likewise.
func LeaderRuns(int) bool { return false }

// KillGroup has nothing to end.
func KillGroup(int) {}
