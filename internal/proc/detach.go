package proc

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Detach starts the supervisor and returns its standard output. It goes through
// a process that exits at once, so that a harness which kills the caller's whole
// tree does not reach it.
func Detach(env []string, log *os.File) (io.ReadCloser, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd, err := spawn(RoleDetach, env, w, log)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		_ = r.Close()
		return nil, err
	}
	return r, nil
}

// Relay is the role in the middle of Detach.
func Relay() error {
	dropInherited()
	_, err := spawn(RoleSupervisor, os.Environ(), os.Stdout, os.Stderr)
	return err
}

func spawn(role string, env []string, stdout, stderr *os.File) (cmd *exec.Cmd, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, attr := range escapes() {
		cmd = exec.Command(self, role)
		// The caller's directory must stay free to be removed.
		cmd.Dir = filepath.VolumeName(self) + string(filepath.Separator)
		cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = env, stdout, stderr, attr
		if err = cmd.Start(); err == nil {
			break
		}
	}
	return cmd, err
}
