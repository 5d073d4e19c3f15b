package callersandbox

import (
	"cmp"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/api"
)

// ownJobLimits are those of the innermost job. The system shows no others.
func ownJobLimits() (flags uint32, isInJob bool) {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	err := windows.QueryInformationJobObject(0, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	return info.BasicLimitInformation.LimitFlags, err == nil
}

func fromSystem(env api.Env) api.CallerSandbox {
	flags, isInJob := ownJobLimits()
	if !isInJob || isSaidToLast(env) {
		return api.CallerSandbox{}
	}
	kills := flags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0
	letsGo := flags&(windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK|windows.JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK) != 0
	ends := kills && !letsGo
	// A job has no name to go by. A sub-agent is told its supervisor's.
	id := cmp.Or(In(env).ID, "job of "+strconv.Itoa(os.Getpid()))
	return api.CallerSandbox{ID: id, EndsWithCommand: ends, MayBeLeft: !ends}
}

// OfSupervisor looks for itself, since a supervisor that has left its caller's job may still be in one around that.
func OfSupervisor(env api.Env) api.CallerSandbox {
	starters := In(env)
	flags, _ := ownJobLimits()
	if flags&windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0 && !isSaidToLast(env) {
		return api.CallerSandbox{ID: starters.ID, EndsWithCommand: true}
	}
	if starters.Confines() {
		return starters
	}
	return api.CallerSandbox{}
}

func launcherName() string { return "" }
