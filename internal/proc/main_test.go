package proc

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// patience only ends a hang, and the processes that a failed test leaves.
const patience = 2 * time.Minute

// TestMain lets the test binary play the guard, and the processes on both sides of it.
func TestMain(m *testing.M) {
	role, found := roles()[os.Args[len(os.Args)-1]]
	if !found {
		os.Exit(m.Run())
	}
	if err := role(); err != nil {
		log.Fatal(err)
	}
}

func roles() map[string]func() error {
	return map[string]func() error{
		RoleGuard: func() error { return Guard(os.Stdin, os.Stdout, os.Stderr, timing.Default().Proc) },
		"impatient-guard": func() error {
			limits := timing.Default().Proc
			limits.Guard = time.Millisecond
			return Guard(os.Stdin, os.Stdout, os.Stderr, limits)
		},
		"echo":         echo,
		"describe":     describe,
		"sleep":        func() error { return thenSleep(nil) },
		"close-output": func() error { return thenSleep(os.Stdout.Close()) },
		"close-input": func() error {
			err := os.Stdin.Close()
			fmt.Println("closed")
			return thenSleep(err)
		},
		"babble": func() (err error) {
			for err == nil {
				_, err = fmt.Println("more")
			}
			return err
		},
		"parent":     func() error { return thenSleep(startSleeper()) },
		"launcher":   startSleeper,
		"supervisor": supervise,
	}
}

func thenSleep(err error) error {
	if err == nil {
		time.Sleep(patience)
	}
	return err
}

func echo() error {
	fmt.Fprint(os.Stderr, "a warning")
	if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
		return err
	}
	fmt.Println("bye")
	os.Exit(7)
	return nil
}

func describe() error {
	_, err := os.Stat("marker")
	fmt.Print(os.Getenv(TagVar), " ", os.Getenv("GIVEN"), " ", err)
	return nil
}

// startSleeper starts a child, and prints who that is.
func startSleeper() error {
	sleeper := exec.Command(os.Args[0], "sleep")
	if err := sleeper.Start(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(identify(sleeper.Process.Pid))
}

// supervise starts a guarded parent, and prints who the parent and its child are.
func supervise() error {
	child, stdio, err := StartWithStdio(specFor("parent"), os.Stderr)
	if err != nil {
		return err
	}
	defer stdio.Close()
	defer child.Stop()
	if err := json.NewEncoder(os.Stdout).Encode(child.Identity); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, stdio.Out)
	return err
}

func self() string {
	path, _ := os.Executable() // a failure shows when the path is run
	return path
}

func specFor(role string) Spec {
	return Spec{Argv: []string{self(), role}, Env: os.Environ(), Tag: fmt.Sprint("proc-test-", os.Getpid(), "-", role)}
}

func outputFile(t *testing.T) (file *os.File, content func() string) {
	file, err := os.CreateTemp(t.TempDir(), "")
	assert.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, func() string {
		text, err := os.ReadFile(file.Name())
		assert.NoError(t, err)
		return string(text)
	}
}

func readLine(t *testing.T, r *bufio.Reader) string {
	t.Helper()
	line, err := r.ReadString('\n')
	assert.NoError(t, err)
	return line
}

func awaitGone(t *testing.T, processes ...Identity) {
	t.Helper()
	deadline := time.Now().Add(patience / 2)
	for _, p := range processes {
		for p.Alive() {
			if time.Now().After(deadline) {
				t.Fatalf("process %d still runs", p.PID)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
