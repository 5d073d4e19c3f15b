package proc

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// Hidden is for a short command that needs no terminal.
func Hidden() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

func command(spec Spec) *exec.Cmd {
	if spec.Argv != nil {
		return exec.Command(spec.Argv[0], spec.Argv[1:]...)
	}
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	// cmd.exe does not undo Go's quoting; with /s it takes what is between the outer quotes as typed.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + spec.Shell + `"`}
	return cmd
}

// confine puts the guard in a job that ends with it, so that its child is inside from birth.
func confine() (release func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	limit := func(flags uint32) error {
		var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
		info.BasicLimitInformation.LimitFlags = flags
		_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
		return err
	}
	if err := limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	return func() { _ = limit(0) }, windows.AssignProcessToJobObject(job, windows.CurrentProcess())
}

// terminate has no polite form here.
func terminate(pid int) { _ = handle(pid).Kill() }

func groupOf(int) int { return -1 }

// GroupRuns is false: Windows has no process groups, and the engine ends a command's tree at once.
func GroupRuns(int) bool { return false }

// dropInherited has nothing to do: a child gets only the handles that are listed for it.
func dropInherited() {}
