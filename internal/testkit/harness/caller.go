package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit"
)

// Caller is a main agent's shell. A method that changes it returns a copy.
type Caller struct {
	T    *testing.T
	Home *testkit.Home
	// Dir is the working directory.
	Dir   string
	Env   []string
	Stdin io.Reader
	// Program is the path of the de-run that it runs.
	Program string

	programs *programs
}

// WithEnv adds NAME=value entries, which outrank those before them.
func (c Caller) WithEnv(entries ...string) Caller {
	c.Env = slices.Concat(c.Env, entries)
	return c
}

// In changes the working directory.
func (c Caller) In(dir string) Caller {
	c.Dir = dir
	return c
}

// Using runs another program as de-run.
func (c Caller) Using(program string) Caller {
	c.Program = program
	return c
}

// WithStdin gives the next command the text as its standard input.
func (c Caller) WithStdin(text string) Caller {
	c.Stdin = strings.NewReader(text)
	return c
}

// Command is a de-run command that has not been started.
func (c Caller) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.T.Context(), c.Program, args...)
	cmd.Dir = c.Dir
	cmd.Env = c.Env
	cmd.Stdin = c.Stdin
	return cmd
}

// Output is what a command printed, and its exit code.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// missingWords is what the catalogue prints for a value or a code that it lacks.
var missingWords = regexp.MustCompile(`<no value>|\b[a-z]+\.[a-z_]+ map\[`)

// HasMissingWords reports whether a text of de-run's has a hole where the catalogue failed it.
func HasMissingWords(text string) bool { return missingWords.MatchString(text) }

// Try runs a command, whatever its exit code. It may be called from any goroutine.
func (c Caller) Try(args ...string) Output {
	c.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Start()
	if err == nil {
		defer time.AfterFunc(WaitLimit, func() { _ = cmd.Process.Kill() }).Stop()
		err = cmd.Wait()
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		c.T.Errorf("de-run %.200q: %v", args, err)
	}
	out := Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	if HasMissingWords(out.Stdout + out.Stderr) {
		c.T.Errorf("de-run %.200q has a hole in its words:\n%.2000s%s", args, out.Stdout, out.Stderr)
	}
	return out
}

// Run runs a command that must exit with the code.
func (c Caller) Run(code int, args ...string) Output {
	c.T.Helper()
	out := c.Try(args...)
	if out.Code != code {
		c.T.Fatalf("de-run %.200q exited %d, want %d\n%.3000s%s", args, out.Code, code, out.Stdout, out.Stderr)
	}
	return out
}

// RunJSON runs a command with --json, and decodes what it prints.
func RunJSON[T any](c Caller, code int, args ...string) (value T) {
	c.T.Helper()
	out := c.Run(code, append(slices.Clone(args), "--json")...)
	if err := json.Unmarshal([]byte(out.Stdout), &value); err != nil {
		c.T.Fatalf("de-run %.200q: %v\n%.2000s", args, err, out.Stdout)
	}
	return value
}

// Snapshot runs a command that prints a snapshot.
func (c Caller) Snapshot(code int, args ...string) api.Snapshot {
	c.T.Helper()
	return RunJSON[api.Snapshot](c, code, args...)
}

// Task is the first task of a command's snapshot.
func (c Caller) Task(code int, args ...string) api.Task {
	c.T.Helper()
	return c.Snapshot(code, args...).Tasks[0]
}

// Receipt runs a command that prints a receipt.
func (c Caller) Receipt(code int, args ...string) api.Receipt {
	c.T.Helper()
	return RunJSON[api.Receipt](c, code, args...)
}
