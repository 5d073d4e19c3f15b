package main

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// shellCommand runs the line's program directly, since Windows has no bash.
func shellCommand(line string) (*exec.Cmd, error) {
	argv, err := windows.DecomposeCommandLine(line)
	if err != nil {
		return nil, err
	}
	if len(argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd, nil
}

func stopCommand(program *os.Process, _ <-chan struct{}) {
	_ = program.Kill() // it may have ended
}
