//go:build unix

package proc

import (
	"encoding/json"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"de-run/internal/api"
)

const openFiles = "nofile"

var resources = map[string]int{
	"as": unix.RLIMIT_AS, "core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA, "fsize": unix.RLIMIT_FSIZE,
	"memlock": unix.RLIMIT_MEMLOCK, openFiles: unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC, "stack": unix.RLIMIT_STACK,
}

// WithOwnAttributes adds this process's attributes to an environment.
func WithOwnAttributes(env api.Env) api.Env { return env.With(AttributesVar, encodedAttributes()) }

var encodedAttributes = sync.OnceValue(func() string {
	own := attributes{Nice: ownNice(), Limits: ownLimits(), CPUs: ownCPUs()}
	// Only setting the mask reads it. A file that is made in between is the more private for it.
	own.Umask = unix.Umask(0o077)
	unix.Umask(own.Umask)
	own.Limits[openFiles] = inheritedOpenFiles(own.Limits[openFiles])
	encoded, _ := json.Marshal(own) // numbers always encode
	return string(encoded)
})

func ownLimits() map[string]limit {
	limits := map[string]limit{}
	for name, resource := range resources {
		var current unix.Rlimit
		if unix.Getrlimit(resource, &current) == nil {
			limits[name] = limit{Soft: current.Cur, Hard: current.Max}
		}
	}
	return limits
}

// inheritedOpenFiles asks a child, since Go raises this limit for itself and shows the old one only to its children.
func inheritedOpenFiles(raised limit) limit {
	// Go stops one short of the hard limit, so this one was not raised. A child would add a tenth to the time of a start.
	if raised.Soft == raised.Hard {
		return raised
	}
	printed, _ := exec.Command("/bin/sh", "-c", "ulimit -Sn").Output() // a sandbox may forbid it
	soft, err := strconv.ParseUint(strings.TrimSpace(string(printed)), 10, 64)
	if err != nil {
		return raised
	}
	return limit{Soft: soft, Hard: raised.Hard}
}

// ShedCallersAttributes frees the supervisor's own work from the umask and the soft limits of whoever started it.
func ShedCallersAttributes() {
	unix.Umask(0o022)
	limits := ownLimits()
	for _, name := range []string{"as", "cpu", "data", "fsize", "nproc"} {
		hard := limits[name].Hard
		if limits[name].Soft < hard {
			_ = unix.Setrlimit(resources[name], &unix.Rlimit{Cur: hard, Max: hard}) // macOS caps some below their hard limit
		}
	}
}

// AttributesOutOfReach names those of a caller's attributes that this process can give a child only with privilege.
func AttributesOutOfReach(env api.Env) (names []string) {
	wanted := attributesIn(env)
	if wanted == nil {
		return nil
	}
	if wanted.Nice < ownNice() {
		names = append(names, "nice")
	}
	for name, own := range ownLimits() {
		if wanted.Limits[name].Hard > own.Hard {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// startWith gives the guard the attributes, as far as the system allows, and starts a child that inherits them.
func startWith(wanted *attributes, cmd *exec.Cmd) error {
	// On Linux priority, affinity and the signal mask belong to the thread that forks.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A signal that is caught here is back at its default in the child. Go catches the others already.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT)
	unblockSignals()
	if wanted != nil {
		unix.Umask(wanted.Umask)
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, wanted.Nice) // AttributesOutOfReach has told the caller
		setCPUs(wanted.CPUs)
		setLimits(wanted.Limits)
	}
	return cmd.Start()
}

func setLimits(wanted map[string]limit) {
	for name, own := range ownLimits() {
		want, isWanted := wanted[name]
		if !isWanted {
			continue
		}
		if unix.Setrlimit(resources[name], &unix.Rlimit{Cur: want.Soft, Max: want.Hard}) != nil {
			_ = unix.Setrlimit(resources[name], &unix.Rlimit{Cur: min(want.Soft, own.Hard), Max: own.Hard}) // the nearest that is allowed
		}
	}
}
