package proc

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Creation times come from a clock that ticks every 16 ms.
const clockSlack = 16

// ownSession gives a process a console of its own with no window. With no console at all, each of its children would open one.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// detachAttrs are the ways to leave the caller behind, best first. A job that forbids breaking away fails the first.
func detachAttrs() []*syscall.SysProcAttr {
	free := ownSession()
	free.CreationFlags |= windows.CREATE_BREAKAWAY_FROM_JOB
	return []*syscall.SysProcAttr{free, ownSession()}
}

// closeInheritedOnExec has nothing to do: a child gets only the handles that are listed for it.
func closeInheritedOnExec() {}

// passPipes has the guard inherit two files, whose handles have the same values there.
func passPipes(guard *exec.Cmd, in, out *os.File) (inheritedPipes, error) {
	pipes := inheritedPipes{In: in.Fd(), Out: out.Fd()}
	for _, h := range []uintptr{pipes.In, pipes.Out} {
		if err := windows.SetHandleInformation(windows.Handle(h), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return pipes, err
		}
		guard.SysProcAttr.AdditionalInheritedHandles = append(guard.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(h))
	}
	return pipes, nil
}

func openInherited(h uintptr) *os.File { return os.NewFile(h, "pipe") }

func withoutWindow(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW
	return cmd
}

// inOwnGroup has nothing to add: the child is born in the guard's job.
func inOwnGroup(cmd *exec.Cmd) *exec.Cmd { return cmd }

// terminate has no polite form here, so it leaves the killing to reap, which checks whose ID it is.
func terminate(int) {}

// isZombie is needed because a process keeps its ID and its times while anyone holds a handle to it.
func isZombie(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(process)
	state, _ := windows.WaitForSingleObject(process, 0)
	return state == windows.WAIT_OBJECT_0
}

// listParents takes one snapshot. gopsutil would take one for each process.
func listParents() (map[int]int, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer closeHandle(snapshot)
	parent := map[int]int{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	err = windows.Process32First(snapshot, &entry)
	for err == nil {
		parent[int(entry.ProcessID)] = int(entry.ParentProcessID)
		err = windows.Process32Next(snapshot, &entry)
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, err
	}
	return parent, nil
}

func closeHandle(h windows.Handle) { _ = windows.CloseHandle(h) }

func groupOf(int) int { return -1 }
