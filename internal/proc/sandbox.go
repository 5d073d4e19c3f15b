package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// probeScript writes a file in each of two folders, and exits 0 whatever came of the second.
const probeScript = `echo >"$1/probe" || exit 1; (echo >"$2/probe") 2>/dev/null; exit 0`

// ProbeSandbox runs a confined command under a guard, in a folder of its own below scratch. A nil error
// proves that the system let the command write where it was allowed to, and refused it elsewhere.
func ProbeSandbox(scratch string, limits timing.Proc) error {
	if err := SandboxSupport(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(scratch, "probe")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // what stays is two empty folders
	open := filepath.Join(dir, "open")
	closed := filepath.Join(dir, "closed")
	if err := errors.Join(os.Mkdir(open, 0o700), os.Mkdir(closed, 0o700)); err != nil {
		return err
	}
	output, err := NewCapture(filepath.Join(dir, "probe.log"), limits)
	if err != nil {
		return err
	}
	exitCode, err := runToEnd(Spec{
		Argv:        []string{"/bin/sh", "-c", probeScript, "probe", open, closed},
		Dir:         dir,
		Tag:         api.NewID("probe_"),
		Confinement: &api.Confinement{Writable: []string{open}, Temp: open},
	}, output.Pipe, limits.Guard)
	printed := output.Finish()
	switch {
	case err != nil:
		return err
	case exitCode != 0 || !isThere(filepath.Join(open, "probe")):
		return fmt.Errorf("a trial command in the sandbox failed with exit code %d: %s", exitCode, printed)
	case isThere(filepath.Join(closed, "probe")):
		return errors.New("a trial command wrote outside its sandbox")
	}
	return nil
}

func runToEnd(spec Spec, output *os.File, limit time.Duration) (exitCode int, err error) {
	child, err := Start(spec, output)
	if err != nil {
		return -1, err
	}
	defer time.AfterFunc(limit, child.Stop).Stop()
	return child.Wait()
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
