package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// job is a pen that the kernel empties when the guard dies.
type job windows.Handle

// confine puts the guard itself in the job, so that its child is inside from birth.
func confine() (pen, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	if err := job(h).limit(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	return job(h), windows.AssignProcessToJobObject(h, windows.CurrentProcess())
}

func (j job) limit(flags uint32) error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(windows.Handle(j), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return err
}

func (j job) release() { _ = j.limit(0) }

func (j job) members() (found []Identity) {
	var list struct {
		assigned, listed uint32
		pids             [4096]uintptr
	}
	// If the list is cut short or missing, the tree and the marks are still there to go by.
	_ = windows.QueryInformationJobObject(windows.Handle(j), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&list)), uint32(unsafe.Sizeof(list)), nil)
	for _, pid := range list.pids[:list.listed] {
		found = append(found, Identity{PID: int(pid), Created: createdAt(int(pid))})
	}
	return found
}

// DiesWithCaller reports whether this process could not leave a job that ends with its caller.
func DiesWithCaller() bool {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	return err == nil && info.BasicLimitInformation.LimitFlags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0
}
