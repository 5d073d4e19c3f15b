// Sandbox runs a command in a scratch home with a real engine and the scripted
// model, for trying de-run by hand without an account:
//
//	go run ./internal/testkit/cmd/sandbox [-engine deveco] bash
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"de-run/internal/testkit"
)

func main() {
	name := flag.String("engine", testkit.OpenCode.Name, "deveco or opencode")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("usage: sandbox [-engine deveco|opencode] COMMAND...")
	}
	engine := testkit.OpenCode
	if *name == testkit.DevEco.Name {
		engine = testkit.DevEco
	}
	if err := run(engine, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(engine testkit.Engine, args []string) (err error) {
	root, err := testkit.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "de-run-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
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
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return errors.Join(cmd.Run(), inHome(binary, "shutdown", "--force").Run())
}
