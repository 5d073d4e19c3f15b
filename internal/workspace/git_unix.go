//go:build unix

package workspace

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killTreeOnCancel makes a cancelled git take the filters that it started with it.
func killTreeOnCancel(cmd *exec.Cmd, _ time.Duration) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		if errors.Is(err, syscall.ESRCH) {
			return os.ErrProcessDone
		}
		return err
	}
}
