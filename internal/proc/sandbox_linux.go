package proc

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// SandboxMechanism is what enforces the sandbox on this system.
const SandboxMechanism = "Landlock"

// oldestLandlock is the first version that can keep a file from being truncated. It came with Linux 6.2.
const oldestLandlock = 3

// Landlock leaves alone the rights that are not named here, such as those to read and to run.
const (
	fileWrites   = landlock.AccessFSSet(ll.AccessFSWriteFile | ll.AccessFSTruncate)
	folderWrites = fileWrites | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	// deviceMaking is allowed nowhere, since a new device file could lead to a whole disk.
	deviceMaking = landlock.AccessFSSet(ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
)

// harmlessDevices hold nobody's data, and ordinary programs open them for writing.
var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"}

// sandboxMark is a confined process's limit on file locks. Linux has not enforced that limit since 2.4, and
// passes it to all descendants, so it still tells of the sandbox in a process whose variables were cleared.
const sandboxMark = 0x64657275

// SandboxSupport says why this system cannot confine a process. It starts none.
func SandboxSupport() error {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return fmt.Errorf("this kernel has no Landlock, or it is turned off: %w", err)
	}
	if version < oldestLandlock {
		return fmt.Errorf("this kernel has Landlock version %d, which cannot keep a file from being emptied", version)
	}
	return nil
}

// HasSandboxMark reports whether this process descends from one that a guard confined.
func HasSandboxMark() bool {
	var locks unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_LOCKS, &locks) == nil && locks.Max == sandboxMark
}

// startConfined starts a guard's child. The guard's other threads stay free, so that they can find and end any process.
func startConfined(writable []string, wanted *attributes, cmd *exec.Cmd) error {
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: sandboxMark, Max: sandboxMark}) // under a lower limit, only the variables tell
	return onConfinedThread(writable, func() error { return startWith(wanted, cmd) })
}

// StartInSandbox starts a command with no guard, and with only the given places writable. This process stays free.
func StartInSandbox(cmd *exec.Cmd, writable []string) error {
	return onConfinedThread(writable, cmd.Start)
}

// onConfinedThread calls start on a thread that can write only to the given places. A child inherits that from the thread that forks.
func onConfinedThread(writable []string, start func() error) error {
	if err := SandboxSupport(); err != nil {
		return err
	}
	rules, err := landlockRules(writable)
	if err != nil {
		return err
	}
	ruleset, flags, err := landlock.Config{HandledAccessFS: folderWrites | deviceMaking}.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	return onThrowawayThread(func() error {
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if err == nil {
			err = ll.LandlockRestrictSelf(ruleset, flags)
		}
		if err != nil {
			return fmt.Errorf("the kernel refused the sandbox: %w", err)
		}
		return start()
	})
}

// onThrowawayThread calls work on a thread that ends with it, so that no other goroutine meets what work has done to the thread.
func onThrowawayThread(work func() error) error {
	result := make(chan error)
	go func() {
		// Go ends a thread that is still locked when its goroutine returns.
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			result <- work()
			return
		}
		// The first thread cannot end, and /proc shows its state as that of the whole process. While it is held, another is picked.
		defer runtime.UnlockOSThread()
		result <- onThrowawayThread(work)
	}()
	return <-result
}

func landlockRules(writable []string) ([]landlock.Rule, error) {
	rules := []landlock.Rule{landlock.PathAccess(fileWrites, harmlessDevices...).IgnoreIfMissing()}
	for _, place := range writable {
		info, err := os.Stat(place)
		if err != nil {
			return nil, err
		}
		rights := fileWrites
		if info.IsDir() {
			rights = folderWrites
		}
		rules = append(rules, landlock.PathAccess(rights, place))
	}
	return rules, nil
}
