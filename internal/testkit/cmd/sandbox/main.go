// Sandbox runs a command in a scratch home with an engine and the scripted
// model, for trying de-run by hand without an account:
//
//	go run ./internal/testkit/cmd/sandbox [-engine NAME] bash
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"de-run/internal/testkit"
)

const engineNames = "deveco, opencode, acp, standin, or after make agents: opencode2, claude, codex, gemini or qwen"

func main() {
	name := flag.String("engine", testkit.OpenCode.Name, engineNames)
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: sandbox [-engine NAME] COMMAND...")
	}
	if err := run(*name, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

// findEngine builds the stand-in in dir, if that is the one named.
func findEngine(name, dir string) (testkit.Engine, error) {
	switch name {
	case testkit.DevEco.Name:
		return testkit.DevEco, nil
	case testkit.OpenCode.Name:
		return testkit.OpenCode, nil
	case "acp":
		return testkit.OpenCodeOverACP, nil
	case "standin":
		return testkit.BuildStandIn(dir)
	}
	if agent, found := testkit.Agents()[name]; found {
		return agent, nil
	}
	return testkit.Engine{}, fmt.Errorf("there is no engine %q; use %s", name, engineNames)
}

func run(engineName string, args []string) (err error) {
	root, err := testkit.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "de-run-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	engine, err := findEngine(engineName, dir)
	if err != nil {
		return err
	}
	model := testkit.NewModel()
	defer model.Close()
	home, err := testkit.NewHome(dir, engine, model.URL())
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, "bin", "de-run")
	if err := os.Symlink(filepath.Join(root, "bin", "de-run"), binary); err != nil {
		return err
	}
	inHome := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(home.Env, "TERM="+os.Getenv("TERM"))
		return cmd
	}
	cmd := inHome(args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return errors.Join(cmd.Run(), inHome(binary, "shutdown", "--force").Run())
}
