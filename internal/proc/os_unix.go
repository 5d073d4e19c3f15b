//go:build unix

package proc

import (
	"context"
	"os"
	"os/exec"
	"syscall"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// detachAttrs are the ways to leave the caller behind, best first.
func detachAttrs() []*syscall.SysProcAttr { return []*syscall.SysProcAttr{ownSession()} }

// closeInheritedOnExec keeps the caller's other pipes from the supervisor: a harness may wait for them to close.
func closeInheritedOnExec() {
	for fd := 3; fd < 1024; fd++ {
		syscall.CloseOnExec(fd)
	}
}

// passPipes has the guard inherit two files. They follow its standard three.
func passPipes(guard *exec.Cmd, in, out *os.File) (inheritedPipes, error) {
	guard.ExtraFiles = []*os.File{in, out}
	return inheritedPipes{In: 3, Out: 4}, nil
}

// openInherited keeps the child from getting the file a second time, under this number.
func openInherited(fd uintptr) *os.File {
	syscall.CloseOnExec(int(fd))
	return os.NewFile(fd, "pipe")
}

func programCommand(ctx context.Context, argv, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = env
	return cmd
}

func shellCommand(line, _ string, env []string) *exec.Cmd {
	return programCommand(context.Background(), []string{"/bin/sh", "-c", "--", line}, env)
}

func withoutWindow(cmd *exec.Cmd) *exec.Cmd { return cmd }

func inOwnGroup(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// Text decodes what a command printed.
func Text(output []byte) string { return string(output) }

func terminate(pid int) { _ = syscall.Kill(-pid, syscall.SIGTERM) }

func groupOf(pid int) int {
	group, err := syscall.Getpgid(pid)
	if err != nil {
		return -1
	}
	return group
}
