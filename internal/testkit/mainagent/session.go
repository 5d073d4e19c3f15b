package mainagent

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// Session is one run of a harness. The test plays its model, one tool call at a time.
type Session struct {
	t     *testing.T
	agent Agent
	// loadedTools are those that the model has searched for.
	loadedTools []string
	// newest is the call that waits for the model's reply.
	newest   testkit.Request
	requests chan testkit.Request
	replies  chan testkit.Reply

	interrupt context.CancelFunc
	// exited is closed when the harness has ended. Only then may exitErr and output be read.
	exited  chan struct{}
	exitErr error
	output  bytes.Buffer
}

// Open starts the harness, and returns at its first call to the model.
func (u User) Open() *Session {
	u.T.Helper()
	s := &Session{t: u.T, agent: u.Agent, requests: make(chan testkit.Request), replies: make(chan testkit.Reply), exited: make(chan struct{})}
	script := u.model.Script(testkit.Reply{Repeat: true, From: s.answer})
	ctx, cancel := context.WithCancel(u.T.Context())
	program := filepath.Join(filepath.Dir(u.Home.Command()), u.Agent.Command)
	cmd := exec.CommandContext(ctx, program, slices.Concat(u.Agent.headlessArgs, []string{"Delegate. " + script.Prompt})...)
	cmd.Dir = u.Dir
	cmd.Env = u.Env
	cmd.Stdout = &s.output
	cmd.Stderr = &s.output
	// Most of these programs start a second process, which a kill would leave behind.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	s.interrupt = cancel
	assert.NoError(u.T, cmd.Start())
	go func() {
		s.exitErr = cmd.Wait()
		close(s.exited)
	}()
	u.T.Cleanup(func() { s.stop() })
	s.awaitRequest()
	return s
}

// stop ends the harness if it still runs, and returns what it printed.
func (s *Session) stop() string {
	s.interrupt()
	<-s.exited
	return s.output.String()
}

// answer hands a call to the test. A call with no tools is a side call, such as for a title.
func (s *Session) answer(request testkit.Request) testkit.Reply {
	over := testkit.Say("done")
	if len(request.Tools) == 0 {
		return over
	}
	select {
	case s.requests <- request:
	case <-s.t.Context().Done():
		return over
	}
	select {
	case reply := <-s.replies:
		return reply
	case <-s.t.Context().Done():
		return over
	}
}

func (s *Session) awaitRequest() {
	s.t.Helper()
	select {
	case s.newest = <-s.requests:
	case <-s.exited:
		s.t.Fatalf("%s ended early: %v\n%s", s.agent.Name, s.exitErr, &s.output)
	case <-time.After(harness.WaitLimit):
		s.t.Fatalf("%s did not call its model:\n%s", s.agent.Name, s.stop())
	}
}

// use has the model call a tool, and returns what the harness then shows it.
func (s *Session) use(call testkit.Reply) string {
	s.t.Helper()
	s.replies <- call
	s.awaitRequest()
	shown := s.newest.Last("tool")
	s.t.Logf("%s %s\n%.1000s", call.Tools[0].Name, call.Tools[0].Args, shown)
	return shown
}

// Context is all the text that the model has been given.
func (s *Session) Context() string {
	var text strings.Builder
	for _, message := range s.newest.Messages {
		text.WriteString(message.Text + "\n")
	}
	return text.String()
}

var codexStillRunning = regexp.MustCompile(`Process running with session ID (\d+)`)

type codexPoll struct {
	SessionID   int `json:"session_id"`
	YieldTimeMS int `json:"yield_time_ms"`
}

// Shell runs a command to its end with the harness's shell tool.
func (s *Session) Shell(command string) string {
	s.t.Helper()
	part := s.use(s.agent.shellCall(command))
	shown := part
	harness.Eventually(s.t, "the end of "+command, func() bool {
		running := codexStillRunning.FindStringSubmatch(part)
		if running == nil {
			return true
		}
		id, _ := strconv.Atoi(running[1]) // the pattern has only digits
		part = s.use(testkit.Call("write_stdin", codexPoll{SessionID: id, YieldTimeMS: testkit.CodexYieldMS}))
		shown += part
		return false
	})
	return shown
}

type bridgedCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
}

// MCP calls one of de-run's tools, which the harness must offer. input is anything that encodes as JSON.
func (s *Session) MCP(tool string, input any) string {
	s.t.Helper()
	name := s.agent.mcpPrefix + tool
	if s.agent.toolSearch != "" && !slices.Contains(s.loadedTools, name) {
		s.use(testkit.Call(s.agent.toolSearch, testkit.Args{"query": "select:" + name}))
		s.loadedTools = append(s.loadedTools, name)
	}
	if s.agent.toolBridge != "" {
		return s.use(testkit.Call(s.agent.toolBridge, bridgedCall{Name: name, Arguments: input}))
	}
	if !slices.Contains(s.newest.Tools, name) {
		s.t.Fatalf("%s does not offer %s, but %q", s.agent.Name, name, s.newest.Tools)
	}
	return s.use(testkit.Call(name, input))
}

// Close has the model give its last reply, and waits for the harness to end well.
func (s *Session) Close() {
	s.t.Helper()
	deadline := time.After(harness.WaitLimit)
	for {
		select {
		case s.replies <- testkit.Say("done"):
		case request := <-s.requests:
			// A harness may go on for a purpose of its own, such as to write its memory.
			s.t.Logf("a call after the last reply: %.300s", request.Last("user"))
		case <-s.exited:
			if s.exitErr != nil {
				s.t.Fatalf("%s: %v\n%s", s.agent.Name, s.exitErr, &s.output)
			}
			return
		case <-deadline:
			s.t.Fatalf("%s did not end:\n%s", s.agent.Name, s.stop())
		}
	}
}
