package workspace

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const createNoWindow = 0x08000000

// killTreeOnCancel starts git with no console window, and makes a cancelled one take its
// children with it: the git.exe on PATH is only a launcher for the real one.
func killTreeOnCancel(cmd *exec.Cmd, limit time.Duration) {
	hidden := &syscall.SysProcAttr{HideWindow: true, CreationFlags: createNoWindow}
	cmd.SysProcAttr = hidden
	cmd.Cancel = func() error {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		kill := exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid))
		kill.SysProcAttr = hidden
		if kill.Run() == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
}
