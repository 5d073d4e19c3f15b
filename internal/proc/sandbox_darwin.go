package proc

import "os/exec"

// SandboxMechanism is what enforces the sandbox on this system.
const SandboxMechanism = "sandbox-exec"

// SandboxSupport says why this system cannot confine a process. It starts none.
func SandboxSupport() error {
	_, err := exec.LookPath(seatbeltProgram)
	return err
}

// HasSandboxMark is always false: here only a process's variables tell that a guard confined it.
func HasSandboxMark() bool { return false }

// startConfined goes through sandbox-exec, which becomes the child, and so keeps its process ID.
func startConfined(writable []string, wanted *attributes, cmd *exec.Cmd) error {
	cmd.Args = seatbeltCommand(writable, append([]string{cmd.Path}, cmd.Args[1:]...))
	cmd.Path = seatbeltProgram
	return startWith(wanted, cmd)
}
