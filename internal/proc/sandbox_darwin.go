package proc

import (
	"os/exec"
	"strings"
	"sync"
)

// SandboxMechanism is what enforces the sandbox on this system.
const SandboxMechanism = "sandbox-exec"

// SandboxSupport says why this system cannot confine a process. It starts none.
func SandboxSupport() error {
	_, err := exec.LookPath(seatbeltProgram)
	return err
}

// HasSandboxMark is always false: here only a process's variables tell that a guard confined it.
func HasSandboxMark() bool { return false }

func startConfined(writable []string, wanted *attributes, cmd *exec.Cmd) error {
	wrapInSeatbelt(cmd, writable)
	return startWith(wanted, cmd)
}

// StartInSandbox starts a command with no guard, and with only the given places writable. This process stays free.
// macOS allows no sandbox inside another, so in a harness's sandbox the command has only that one.
func StartInSandbox(cmd *exec.Cmd, writable []string) error {
	if !isInSeatbelt() {
		wrapInSeatbelt(cmd, writable)
	}
	return cmd.Start()
}

var isInSeatbelt = sync.OnceValue(func() bool {
	argv := seatbeltCommand(nil, []string{"/usr/bin/true"})
	printed, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	return err != nil && strings.Contains(string(printed), "sandbox_apply")
})

// wrapInSeatbelt goes through sandbox-exec, which becomes the command, and so keeps its process ID.
func wrapInSeatbelt(cmd *exec.Cmd, writable []string) {
	cmd.Args = seatbeltCommand(writable, append([]string{cmd.Path}, cmd.Args[1:]...))
	cmd.Path = seatbeltProgram
}
