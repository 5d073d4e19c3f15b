package wintest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"de-run/internal/testkit"
)

var (
	programs = flag.String("programs", "", "a folder that holds de-run.exe and standin.exe; without it they are built")
	// appData holds the engine as npm installs it, under a name that cmd.exe could misread in several ways.
	appData, binary, self string
	model                 *testkit.Model
)

// launcher has the shape of npm's: the batch file starts node, which starts the engine.
const launcher = "@echo off\r\n\"%~dp0node.exe\" role launch \"%~dp0node_modules\\deveco.exe\" %*\r\n"

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "role" {
		os.Exit(playRole(os.Args[2], os.Args[3:]))
	}
	flag.Parse()
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	scratch, err := os.MkdirTemp("", "wintest")
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, remove(scratch)) }()
	if *programs == "" {
		*programs = scratch
		if out, err := exec.Command("go", "build", "-o", scratch, "de-run/cmd/de-run", "de-run/internal/testkit/cmd/standin").CombinedOutput(); err != nil {
			return 1, fmt.Errorf("%w\n%s", err, out)
		}
	}
	self, err = os.Executable()
	if err != nil {
		return 1, err
	}
	binary = filepath.Join(scratch, "Program Files", "de-run.exe")
	appData = filepath.Join(scratch, "小 明 (R&D)")
	npm := filepath.Join(appData, "npm")
	if err := errors.Join(
		copyFile(filepath.Join(*programs, "de-run.exe"), binary),
		copyFile(filepath.Join(*programs, "standin.exe"), filepath.Join(npm, "node_modules", "deveco.exe")),
		copyFile(self, filepath.Join(npm, "node.exe")),
		os.WriteFile(filepath.Join(npm, "deveco.cmd"), []byte(launcher), 0o600),
		// npm leaves a script for Git Bash beside it, which Windows cannot run.
		os.WriteFile(filepath.Join(npm, "deveco"), []byte("#!/bin/sh\n"), 0o600),
	); err != nil {
		return 1, err
	}
	model = testkit.NewModel()
	defer model.Close()
	return m.Run(), nil
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	return errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, content, 0o700))
}

// remove waits for exiting processes to let go of their files.
func remove(dir string) (err error) {
	metInTime(func() bool {
		err = os.RemoveAll(dir)
		return err == nil
	})
	return err
}
