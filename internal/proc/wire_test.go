package proc

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

// rawGuard is a guard as the supervisor of another build sees it.
type rawGuard struct {
	t       *testing.T
	control io.WriteCloser
	reports *json.Decoder
	output  func() string
}

// startRawGuard sends an order whose %s verbs are filled with JSON values.
func startRawGuard(t *testing.T, order string, values ...any) rawGuard {
	for i, value := range values {
		raw, err := json.Marshal(value)
		assert.NoError(t, err)
		values[i] = raw
	}
	cmd := exec.Command(self(), "__guard")
	g := rawGuard{t: t}
	cmd.Stderr, g.output = outputFile(t)
	pipe, err := cmd.StdoutPipe()
	assert.NoError(t, err)
	g.reports = json.NewDecoder(pipe)
	g.control, err = cmd.StdinPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = g.control.Close()
		assert.NoError(t, cmd.Wait())
	})
	_, err = fmt.Fprintf(g.control, order+"\n", values...)
	assert.NoError(t, err)
	return g
}

// releasedReport is what the first release reads. It has no tags, so that a change to today's cannot reach it.
type releasedReport struct {
	PID     int
	Created int64
	Mark    string
	Exit    int
	Error   string
}

func (g rawGuard) next() (r releasedReport) {
	g.t.Helper()
	assert.NoError(g.t, g.reports.Decode(&r))
	return r
}

func TestTheGuardRunsAReleasedSupervisorsCommand(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "marker"), nil, 0o600))
	g := startRawGuard(t, `{"Argv": [%s, "describe"], "Shell": "", "Dir": %s, "Env": ["GIVEN=yes"], "Mark": "m-1", "Addr": "", "Farewell": null}`, self(), dir)
	g.next()
	assert.Equal(t, "the last report", g.next(), releasedReport{})
	assert.Equal(t, "tag, variable and folder", g.output(), "m-1 yes <nil>")

	g = startRawGuard(t, `{"Argv": null, "Shell": "exit 3", "Dir": "", "Env": null, "Mark": "m-2", "Addr": "", "Farewell": null}`)
	g.next()
	assert.Equal(t, "the shell's last report", g.next(), releasedReport{Exit: 3})
}

func TestTheGuardEndsAReleasedSupervisorsServer(t *testing.T) {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer server.Close()
	g := startRawGuard(t, `{"Argv": [%s, "sleep"], "Shell": "", "Dir": "", "Env": null, "Mark": "m-3", "Addr": %s, "Farewell": "Ynll"}`+
		"\n"+`"2020-01-02T03:04:05Z"`, self(), server.Addr().String())
	started := g.next()
	child := Identity{PID: started.PID, Created: started.Created}
	assert.Equal(t, "tag and life", []any{started.Mark, child.Alive()}, []any{"m-3", true})

	assert.NoError(t, g.control.Close())
	request := make(chan string, 1)
	go func() {
		text := make([]byte, len("bye"))
		if conn, err := server.Accept(); err == nil {
			_, _ = io.ReadFull(conn, text) // the text shows a failure
			request <- string(text)
			_ = conn.Close()
		}
	}()
	assert.Equal(t, "error and life at the end", []any{g.next().Error, child.Alive()}, []any{"", false})
	if len(request) == 0 || <-request != "bye" {
		t.Error("the shutdown request did not come before the end")
	}
}

func TestTheGuardRefusesAKeyThatItDoesNotKnow(t *testing.T) {
	const order = `{"Argv": [%s, "describe"], "Future": true}`
	for _, form := range []string{order, "[" + order + "]"} {
		g := startRawGuard(t, form, self())
		refusal := g.next()
		if !strings.Contains(refusal.Error, "Future") || refusal.PID != 0 || g.output() != "" {
			t.Errorf("%s was answered with %+v, and printed %q", form, refusal, g.output())
		}
	}
}

func TestAReleasedGuardReadsAnOrderUnlessItHasANewKey(t *testing.T) {
	order := launch{Spec: Spec{Argv: []string{"a"}, Shell: "s", Dir: "d", Env: []string{"e"}, Tag: "m", Addr: "h", ShutdownRequest: []byte("bye")}}
	line, err := order.encode()
	assert.NoError(t, err)
	assert.Equal(t, "the order", string(line), `{"Argv":["a"],"Shell":"s","Dir":"d","Env":["e"],"Mark":"m","Addr":"h","Farewell":"Ynll"}`)

	order.Stdio = &inheritedPipes{In: 3, Out: 4}
	line, err = order.encode()
	assert.NoError(t, err)
	if json.Unmarshal(line, new(struct{ Argv []string })) == nil {
		t.Errorf("a released guard would run %s without its new key", line)
	}
}
