package proc

import (
	"errors"
	"os/exec"
)

// SandboxMechanism is empty, since nothing enforces the sandbox on this system.
const SandboxMechanism = ""

// SandboxSupport says why this system cannot confine a process.
func SandboxSupport() error { return errors.New("de-run has no sandbox for Windows") }

// HasSandboxMark is always false here.
func HasSandboxMark() bool { return false }

func startConfined([]string, *attributes, *exec.Cmd) error { return SandboxSupport() }

// StartInSandbox always refuses here.
func StartInSandbox(*exec.Cmd, []string) error { return SandboxSupport() }
