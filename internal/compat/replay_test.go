//go:build unix

package compat

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"de-run/internal/testkit/assert"
)

// action is how a step's command is carried out.
type action string

const (
	// inShell runs the command in the caller's repository.
	inShell action = "shell"
	// asTool calls an MCP tool. The command is its name and input, and a failure counts as exit code 1.
	asTool action = "tool"
	// readSpec gives the stored options of the task that the command names.
	readSpec action = "spec"
	// interrupted runs de-run with the command's words, and sends Ctrl-C after its first line.
	interrupted action = "interrupt"
	// holdLock takes the supervisor's lock, so that from then on the crashed tasks are read as live.
	holdLock action = "lock"
)

// step is a line of scenarios.jsonl. The steps of a scenario run in order, on a copy of the files that is theirs alone.
type step struct {
	Scenario string     `json:"scenario"`
	Action   action     `json:"action"`
	Command  string     `json:"command"`
	Keep     strictness `json:"keep"`

	Exit int    `json:"exit"`
	Text string `json:"text,omitempty"`
	JSON []any  `json:"json,omitempty"`
}

func TestWhatAReleaseDidWithItsFilesIsStillDone(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		steps, err := decodeAll[step](r.read(t, "scenarios.jsonl"))
		assert.NoError(t, err)
		scenarios := map[string][]step{}
		for _, s := range steps {
			scenarios[s.Scenario] = append(scenarios[s.Scenario], s)
		}
		for name, steps := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				r.replay(t, steps)
			})
		}
	})
}

func (r record) replay(t *testing.T, steps []step) {
	began := time.Now()
	u := r.restore(t, today)
	for _, want := range steps {
		got, printed := u.perform(want, began)
		var breaks []string
		if got.Exit != want.Exit {
			breaks = append(breaks, changed("the exit code", want.Exit, got.Exit)...)
		}
		if got.Text != want.Text {
			breaks = append(breaks, "the output was\n"+want.Text)
		}
		breaks = append(breaks, want.Keep.listBreaks("output", want.JSON, got.JSON)...)
		if len(breaks) > 0 {
			t.Errorf("a program that relies on the release would break on `%s`:\n%s\n\nIt printed:\n%.1500s",
				want.Command, strings.Join(breaks[:min(len(breaks), 10)], "\n"), printed)
		}
	}
}

// perform returns the step with its result filled in, and all that it printed.
func (u *user) perform(s step, began time.Time) (done step, printed string) {
	var r result
	switch s.Action {
	case inShell:
		r = u.shell(s.Command)
	case asTool:
		name, input, _ := strings.Cut(s.Command, " ")
		r = u.callTool(name, json.RawMessage(u.withRoot(input)))
	case readSpec:
		r.stdout = strings.Join(u.query(stateDatabase, `SELECT state -> 'spec' FROM tasks WHERE name = ?`, s.Command), "\n")
	case interrupted:
		r.exit = u.interrupt(strings.Fields(s.Command))
	case holdLock:
		lock := flock.New(u.path("state/supervisor.lock"))
		assert.NoError(u.t, lock.Lock())
		u.t.Cleanup(func() { assert.NoError(u.t, lock.Close()) })
	default:
		u.t.Fatalf("unknown action %q", s.Action)
	}
	done = step{Scenario: s.Scenario, Action: s.Action, Command: s.Command, Keep: s.Keep, Exit: r.exit}
	output := repeatable(u.withMarker(r.stdout), began)
	switch s.Keep {
	case sameExit:
	case sameText:
		done.Text = output
	default:
		var err error
		done.JSON, err = decodeAll[any](output)
		if err != nil || len(done.JSON) == 0 {
			u.t.Errorf("`%s` gave no JSON: %v\n%s%s", s.Command, err, r.stdout, r.stderr)
		}
	}
	return done, r.stdout + r.stderr
}

var (
	commandID = regexp.MustCompile(`"command_id": ?"cmd_[0-9a-f]{12}"`)
	timestamp = regexp.MustCompile(`_at": ?\d{10}(\.\d+)?\b`)
)

// repeatable replaces what differs each time: a new command's ID, and the times since the scenario began.
func repeatable(output string, began time.Time) string {
	output = commandID.ReplaceAllString(output, `"command_id": "cmd_"`)
	return timestamp.ReplaceAllStringFunc(output, func(field string) string {
		_, number, _ := strings.Cut(field, ":")
		seconds, _ := strconv.ParseFloat(strings.TrimSpace(number), 64) // the pattern admits only numbers
		at := time.UnixMicro(int64(seconds * 1e6))
		if at.After(began) && at.Before(time.Now()) {
			return `_at": 1`
		}
		return field
	})
}

func (u *user) interrupt(args []string) (exit int) {
	cmd := u.command(u.path("bin/de-run"), args...)
	out, err := cmd.StdoutPipe()
	assert.NoError(u.t, err)
	assert.NoError(u.t, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	assert.NoError(u.t, err)
	assert.NoError(u.t, cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, out)
	_ = cmd.Wait() // the exit code says it all
	return cmd.ProcessState.ExitCode()
}

func (r record) recordScenarios(t *testing.T, binary string) {
	var steps []step
	for _, sc := range scenarios() {
		began := time.Now()
		u := r.restore(t, binary)
		crashedRun := u.query(stateDatabase, `SELECT run_id FROM tasks WHERE name = 'crashed'`)[0]
		for _, s := range sc.steps {
			s.Scenario = sc.name
			s.Command = strings.ReplaceAll(s.Command, "CRASHED_RUN", crashedRun)
			done, printed := u.perform(s, began)
			if done.Exit != s.Exit {
				t.Fatalf("`%s` exited with %d, not %d, so it does not show what it is meant to:\n%s", s.Command, done.Exit, s.Exit, printed)
			}
			steps = append(steps, done)
		}
	}
	r.write(t, "scenarios.jsonl", encodeAll(t, steps...))
}
