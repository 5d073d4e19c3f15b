//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Hidden is for a short command that needs no terminal.
func Hidden() *syscall.SysProcAttr { return nil }

func command(spec Spec) *exec.Cmd {
	argv := spec.Argv
	if argv == nil {
		argv = []string{"/bin/sh", "-c", "--", spec.Shell}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func confine() (release func(), err error) { return func() {}, nil }

func terminate(pid int) { _ = syscall.Kill(-pid, syscall.SIGTERM) }

func groupOf(pid int) int {
	group, err := syscall.Getpgid(pid)
	if err != nil {
		return -1
	}
	return group
}

// GroupRuns reports whether a group from Jobs still has a member.
func GroupRuns(group int) bool { return syscall.Kill(-group, 0) == nil }

// dropInherited keeps the caller's other pipes from the supervisor: a harness may wait for them to close.
func dropInherited() {
	for fd := 3; fd < 1024; fd++ {
		syscall.CloseOnExec(fd)
	}
}
