//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killAfter is the real engine's wait between SIGTERM and SIGKILL.
const killAfter = 3 * time.Second

// shellCommand gives the command a session and a process group of its own, as the real engine does.
func shellCommand(line string) (*exec.Cmd, error) {
	cmd := exec.Command("/bin/bash", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// stopCommand forgets the group once the command has ended, as the real engine does, even if a process is left in it.
func stopCommand(shell *os.Process, ended <-chan struct{}) {
	_ = syscall.Kill(-shell.Pid, syscall.SIGTERM) // the group may have ended
	select {
	case <-ended:
	case <-time.After(killAfter):
		_ = syscall.Kill(-shell.Pid, syscall.SIGKILL)
	}
}
