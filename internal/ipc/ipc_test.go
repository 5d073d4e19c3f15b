package ipc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// behaviourVar tells the supervisor that a test's client starts to "fail" or to "vanish".
const behaviourVar = "IPC_TEST_BEHAVIOUR"

func TestMain(m *testing.M) {
	var err error
	switch os.Args[len(os.Args)-1] {
	case proc.RoleDetach:
		err = proc.Relay()
	case proc.RoleSupervisor:
		err = answerOnce()
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		log.Fatal(err)
	}
}

// answerOnce is a supervisor that tells one caller its tag.
func answerOnce() error {
	firstLine := json.NewEncoder(os.Stdout)
	switch os.Getenv(behaviourVar) {
	case "vanish":
		return nil
	case "fail":
		return firstLine.Encode(api.Response{Fault: api.Usage("store.newer")})
	}
	dir := home.Dir(os.Getenv("DE_RUN_HOME"))
	limits := timing.Default().IPC
	lock, err := Hold(dir, limits)
	if lock == nil {
		return err
	}
	listener, err := Listen(dir)
	if err != nil {
		return err
	}
	time.AfterFunc(time.Minute, func() { os.Exit(1) })
	_ = firstLine.Encode(api.Response{})
	greeting, err := listener.Accept()
	if err != nil {
		return err
	}
	Answer(greeting, limits, func(context.Context, *api.Request, *api.Fault) api.Response { return api.Response{} })
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	Answer(conn, limits, func(context.Context, *api.Request, *api.Fault) api.Response {
		// Windows cannot remove the test's folder while these are open.
		_ = errors.Join(lock.Close(), os.Stderr.Close())
		return api.Response{Build: api.Build{Version: "tag=" + os.Getenv(proc.TagVar)}}
	})
	return nil
}

// takeRequest and reply play a supervisor that sends no pulse.
func takeRequest(t *testing.T, conn net.Conn) (req api.Request) {
	if err := authenticate(conn); err != nil {
		t.Error(err)
	}
	if err := json.NewDecoder(conn).Decode(&req); err != nil {
		t.Error(err)
	}
	return req
}

func reply(conn net.Conn, resp api.Response) {
	_ = json.NewEncoder(conn).Encode(resp) // the caller may have given up
}

func newClient(t *testing.T) Client {
	dir := home.Dir(filepath.Join(t.TempDir(), "state"))
	return Client{Home: dir, Env: os.Environ(), Build: api.Build{Version: "caller"}, Timing: timing.Default().IPC}
}

// serve plays a running supervisor of the client's home.
func serve(t *testing.T, c Client, handle func(net.Conn)) {
	assert.NoError(t, makeHome(c.Home))
	lock, err := Hold(c.Home, c.Timing)
	assert.NoError(t, err)
	listener, err := Listen(c.Home)
	assert.NoError(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handle(conn)
			_ = conn.Close()
		}
	}()
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(listener.Close(), lock.Close()))
		<-done
	})
}

func codeOf(err error) string {
	fault, _ := errors.AsType[*api.Fault](err)
	return api.Value(fault).Code
}

func TestOneSupervisorHoldsAHome(t *testing.T) {
	c := newClient(t)
	assert.Equal(t, "alive with no home", Alive(c.Home), false)
	assert.NoError(t, makeHome(c.Home))
	first, err := Hold(c.Home, c.Timing)
	assert.NoError(t, err)
	c.Timing.Lock = 20 * time.Millisecond
	second, err := Hold(c.Home, c.Timing)
	assert.NoError(t, err)
	assert.Equal(t, "alive, and a second holder", []bool{Alive(c.Home), second != nil}, []bool{true, false})
	assert.NoError(t, first.Close())
	assert.Equal(t, "alive after the close", Alive(c.Home), false)
}

func TestARequestIsSentAgainUntilItIsAnswered(t *testing.T) {
	c := newClient(t)
	c.Home = home.Dir(filepath.Join(string(c.Home), strings.Repeat("too-deep-for-a-socket", 5)))
	seen := make(chan string, maxTries)
	serve(t, c, func(conn net.Conn) {
		req := takeRequest(t, conn)
		seen <- req.Build.Version + " " + req.Commands[0].ID
		// The first try is hung up on, and the second is told to ask again.
		if len(seen) > 1 {
			reply(conn, api.Response{Retry: len(seen) == 2, Fault: faultIf(len(seen) == 3)})
		}
	})
	_, err := c.Call(t.Context(), api.Request{Commands: []api.Command{{ID: "cmd_1"}}})
	assert.Equal(t, "the answer and the tries", []any{codeOf(err), len(seen)}, []any{"task.no_ask", 3})
	for range len(seen) {
		assert.Equal(t, "a try", <-seen, "caller cmd_1")
	}
}

func faultIf(fails bool) *api.Fault {
	if fails {
		return api.Usage("task.no_ask")
	}
	return nil
}

func TestACallGivesUpOnASupervisorThatNeverAnswers(t *testing.T) {
	c := newClient(t)
	var tries atomic.Int32
	serve(t, c, func(conn net.Conn) {
		takeRequest(t, conn)
		tries.Add(1)
	})
	_, err := c.Call(t.Context(), api.Request{})
	assert.Equal(t, "the fault and the tries", []any{codeOf(err), int(tries.Load())}, []any{"supervisor.unreachable", maxTries})
}

func TestACallGivesUpOnASupervisorThatNeverListens(t *testing.T) {
	c := newClient(t)
	assert.NoError(t, makeHome(c.Home))
	lock, err := Hold(c.Home, c.Timing)
	assert.NoError(t, err)
	defer lock.Close()
	c.Timing.Connect = 20 * time.Millisecond
	_, err = c.Call(t.Context(), api.Request{})
	assert.Equal(t, "the fault", codeOf(err), "supervisor.unreachable")
}

func TestACallEndsWithItsContextAndKnowsWhetherItsRequestWent(t *testing.T) {
	// A try is two connections, the greeting and the request. The supervisor hangs up on the first request.
	for cancelledAt, wantNotSent := range map[int]bool{1: true, 2: false, 3: false} {
		c := newClient(t)
		ctx, cancel := context.WithCancel(t.Context())
		connections := 0
		serve(t, c, func(conn net.Conn) {
			req := takeRequest(t, conn)
			connections++
			switch {
			case connections == cancelledAt:
				cancel()
				_, _ = io.Copy(io.Discard, conn)
			case req.Clean == nil:
				reply(conn, api.Response{})
			}
		})
		_, err := c.Call(ctx, api.Request{Clean: &api.Clean{}})
		cancel()
		got := []bool{errors.Is(err, context.Canceled), errors.Is(err, ErrNotSent)}
		assert.Equal(t, fmt.Sprint("cancelled, and not sent, at connection ", cancelledAt), got, []bool{true, wantNotSent})
	}
}

func TestAnUnknownFieldIsRefusedAndASilentCallerDropped(t *testing.T) {
	c := newClient(t)
	for request, want := range map[string]string{
		`{"start": {"tasks": [{"spec": {"read_only": true}}]}}`:  "accepted",
		`{"start": {"tasks": [{"spec": {"future": true}}]}}`:     "supervisor.too_old",
		`{"start": {"tasks": [{"spec": {"read_only": "yes"}}]}}`: "supervisor.too_old",
		`  {"start": {"future": true, "tasks": [`:                "dropped",
		`{"start": ]`: "dropped",
		``:            "dropped",
	} {
		c.Home = newClient(t).Home
		limits := c.Timing
		if want == "dropped" {
			limits.Transfer = 500 * time.Millisecond
		}
		outcome := make(chan string, 1)
		serve(t, c, func(conn net.Conn) {
			result := "dropped"
			Answer(conn, limits, func(_ context.Context, _ *api.Request, refusal *api.Fault) api.Response {
				result = cmp.Or(api.Value(refusal).Code, "accepted")
				return api.Response{}
			})
			outcome <- result
		})
		conn, err := dial(c.Home, c.Timing)
		assert.NoError(t, err)
		_, _ = io.WriteString(conn, request) // the outcome shows whether it arrived
		assert.Equal(t, request, <-outcome, want)
		assert.NoError(t, conn.Close())
	}
}

func TestACallStartsASupervisorWithoutTheCallersTag(t *testing.T) {
	c := newClient(t)
	_, err := c.Call(t.Context(), api.Request{Shutdown: &api.Shutdown{}})
	assert.Equal(t, "a shutdown starts none", errors.Is(err, ErrAbsent), true)

	c.Env = c.Env.With(proc.TagVar, "a-task")
	resp, err := c.Call(t.Context(), api.Request{})
	assert.NoError(t, err)
	assert.Equal(t, "the supervisor's answer", resp.Build.Version, "tag=")
}

func TestASupervisorThatCannotStartIsAFault(t *testing.T) {
	for behaviour, want := range map[string]string{"fail": "store.newer", "vanish": "supervisor.unreachable"} {
		c := newClient(t)
		c.Env = c.Env.With(behaviourVar, behaviour)
		_, err := c.Call(t.Context(), api.Request{})
		assert.Equal(t, behaviour, codeOf(err), want)
	}
}

func TestOnlySilenceCountsAsFrozen(t *testing.T) {
	for behaviour, want := range map[string]string{"slow": "", "slow and old": "", "silent": "supervisor.frozen", "falls silent": "supervisor.froze"} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			c := newClient(t)
			c.Timing.Silence = 2 * time.Second
			c.Timing.Pulse = 10 * time.Millisecond
			var gotWork atomic.Bool
			serve(t, c, func(conn net.Conn) {
				req := takeRequest(t, conn)
				isWork := req.Clean != nil
				gotWork.Store(isWork)
				switch {
				case behaviour == "silent", isWork && behaviour == "falls silent":
					_, _ = io.Copy(io.Discard, conn)
				case isWork && behaviour == "slow":
					stop := startPulse(conn, c.Timing)
					time.Sleep(c.Timing.Silence * 3 / 2)
					stop()
				case isWork:
					time.Sleep(c.Timing.Silence * 3 / 2)
				}
				reply(conn, api.Response{Pulses: behaviour != "slow and old"})
			})
			_, err := c.Call(t.Context(), api.Request{Clean: &api.Clean{}})
			assert.Equal(t, "the fault, and whether work was sent", []any{codeOf(err), gotWork.Load()}, []any{want, behaviour != "silent"})
		})
	}
}
