package proc

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Detach starts the supervisor and returns its standard output. The start goes through
// a process that exits at once, so that a harness which kills the caller's whole
// tree does not reach the supervisor.
func Detach(env []string, log *os.File) (io.ReadCloser, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd, err := startRole(RoleDetach, env, w, log)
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
	closeInheritedOnExec()
	_, err := startRole(RoleSupervisor, os.Environ(), os.Stdout, os.Stderr)
	return err
}

func startRole(role string, env []string, stdout, stderr *os.File) (cmd *exec.Cmd, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, attr := range detachAttrs() {
		cmd = exec.Command(self, role)
		// The caller's directory must stay free to be removed.
		cmd.Dir = filepath.VolumeName(self) + string(filepath.Separator)
		cmd.Env = env
		cmd.Stdout = stdout
		cmd.Stderr = stderr
		cmd.SysProcAttr = attr
		err = cmd.Start()
		if err == nil {
			break
		}
	}
	return cmd, err
}
