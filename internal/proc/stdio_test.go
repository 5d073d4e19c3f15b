package proc

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func startWithStdio(t *testing.T, role string) (child *Child, stdio Stdio, stderr func() string) {
	out, stderr := outputFile(t)
	child, stdio, err := StartWithStdio(specFor(role), out)
	assert.NoError(t, err)
	t.Cleanup(func() {
		child.Stop()
		<-child.Done()
		stdio.Close()
	})
	return child, stdio, stderr
}

func TestAChildSpeaksOnStdioAndSeesItsInputClose(t *testing.T) {
	child, stdio, stderr := startWithStdio(t, "echo")
	out := bufio.NewReader(stdio.Out)
	for _, line := range []string{"{\"id\": 1}\n", "二\r\x1a\n", strings.Repeat("longer than a pipe ", 1<<15) + "\n"} {
		go func() { _, _ = io.WriteString(stdio.In, line) }() // the echo shows whether it arrived
		assert.Equal(t, "the echo is the same", readLine(t, out) == line, true)
	}
	assert.NoError(t, stdio.In.Close())
	rest, err := io.ReadAll(out)
	assert.NoError(t, err)
	code, err := child.Wait()
	assert.NoError(t, err)
	assert.Equal(t, "last words, exit code and errors", []any{string(rest), code, stderr()}, []any{"bye\n", 7, "a warning"})
}

func TestAChildSeesItsOutputClose(t *testing.T) {
	child, stdio, _ := startWithStdio(t, "babble")
	assert.NoError(t, stdio.Out.Close())
	awaitGone(t, child.Identity)
}

func TestALiveChildsCloseIsSeen(t *testing.T) {
	child, stdio, _ := startWithStdio(t, "close-output")
	_, err := io.ReadAll(stdio.Out)
	assert.NoError(t, err)
	assert.Equal(t, "alive after closing its output", child.Alive(), true)

	child, stdio, _ = startWithStdio(t, "close-input")
	readLine(t, bufio.NewReader(stdio.Out))
	_, err = io.WriteString(stdio.In, "anyone there?\n")
	assert.Equal(t, "the write fails, and the child is alive", []bool{err != nil, child.Alive()}, []bool{true, true})
}

func TestWhatAServerLeavesBehindEndsWithIt(t *testing.T) {
	child, stdio, _ := startWithStdio(t, "launcher")
	var sleeper Identity
	assert.NoError(t, json.NewDecoder(stdio.Out).Decode(&sleeper))
	code, err := child.Wait()
	assert.NoError(t, err)
	assert.Equal(t, "exit code, and whether its child is alive", []any{code, sleeper.Alive()}, []any{0, false})
}

func TestTheTreeEndsWhenTheSupervisorIsKilled(t *testing.T) {
	supervisor := exec.Command(self(), "supervisor")
	out, err := supervisor.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, supervisor.Start())
	var parent, sleeper Identity
	lines := json.NewDecoder(out)
	assert.NoError(t, lines.Decode(&parent))
	assert.NoError(t, lines.Decode(&sleeper))
	assert.Equal(t, "alive before the kill", []bool{parent.Alive(), sleeper.Alive()}, []bool{true, true})
	assert.NoError(t, supervisor.Process.Kill())
	_ = supervisor.Wait() // it reports the kill
	awaitGone(t, parent, sleeper)
}

func TestAChildThatCannotStartIsAnError(t *testing.T) {
	_, _, err := StartWithStdio(Spec{Argv: []string{filepath.Join(t.TempDir(), "absent")}}, os.Stderr)
	if err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("the error is %v", err)
	}
}
