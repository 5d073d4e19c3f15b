package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/timing"
)

// job holds the guard's descendants. The kernel ends them when the guard dies.
type job windows.Handle

// trackDescendants puts the guard itself in the job, so that its child is inside from birth.
func trackDescendants(timing.Proc) (descendants, error) {
	h, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	if err := job(h).setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		return nil, err
	}
	return job(h), windows.AssignProcessToJobObject(h, windows.CurrentProcess())
}

func (j job) setLimits(flags uint32) error {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(windows.Handle(j), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return err
}

func (j job) release() { _ = j.setLimits(0) }

func (j job) list() (found []Identity) {
	var ids struct {
		assigned, listed uint32
		pids             [4096]uintptr
	}
	// If the list is cut short or missing, the tree and the tags are still there to go by.
	_ = windows.QueryInformationJobObject(windows.Handle(j), windows.JobObjectBasicProcessIdList,
		uintptr(unsafe.Pointer(&ids)), uint32(unsafe.Sizeof(ids)), nil)
	for _, pid := range ids.pids[:ids.listed] {
		found = append(found, identify(int(pid)))
	}
	return found
}
