package proc

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// linuxSelf runs this very program, even once its file is gone.
const linuxSelf = "/proc/self/exe"

// openOwnProgram keeps the file readable after an upgrade has removed it.
var openOwnProgram = sync.OnceValues(func() (*os.File, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
})

// HoldOwnProgram lets this process start guards whatever becomes of its program's file.
// Linux needs no help, and Windows does not let the file go.
func HoldOwnProgram() {
	if runtime.GOOS == "darwin" {
		_, _ = openOwnProgram() // ownProgram reports a failure, if the file is ever needed
	}
}

// ownProgram is a path that runs this program. Call release once the new process has started.
func ownProgram() (path string, release func(), err error) {
	path, err = os.Executable()
	if runtime.GOOS == "windows" {
		return path, func() {}, err
	}
	installed, _ := os.Stat(path) // a missing file is not the same file
	if running, err := os.Stat(linuxSelf); err == nil {
		if !os.SameFile(installed, running) {
			path = linuxSelf
		}
		return path, func() {}, nil
	}
	held, err := openOwnProgram()
	if err != nil {
		return "", nil, fmt.Errorf("de-run's own program cannot be read: %w", err)
	}
	if running, err := held.Stat(); err == nil && os.SameFile(installed, running) {
		return path, func() {}, nil
	}
	return temporaryCopy(held)
}

func temporaryCopy(program *os.File) (path string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "de-run-guard")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) } // the system clears its temporary folder in the end
	path = filepath.Join(dir, "de-run")
	duplicate, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700)
	if err == nil {
		_, err = io.Copy(duplicate, io.NewSectionReader(program, 0, math.MaxInt64))
		err = errors.Join(err, duplicate.Close())
	}
	if err != nil {
		remove()
		return "", nil, err
	}
	return path, remove, nil
}
