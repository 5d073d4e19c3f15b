package ipc

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// requestWithPrompt starts one task.
func requestWithPrompt(prompt string) api.Request {
	return api.Request{Start: &api.Start{Tasks: []api.NewTask{{Prompt: prompt}}}}
}

// tooLargeForASocket is more than a Unix socket buffers, so its writer has to wait for the reader.
const tooLargeForASocket = 1 << 20

func TestTheSupervisorPulsesAndWaitsWhileARequestIsStillComing(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	c.Timing.Pulse = 10 * time.Millisecond
	c.Timing.Transfer = 2 * time.Second
	serve(t, c, func(conn net.Conn) {
		Answer(conn, c.Timing, func(_ context.Context, req *api.Request, _ *api.Fault) api.Response {
			return api.Response{Build: req.Build}
		})
	})
	conn, err := dial(c.Home, c.Timing)
	assert.NoError(t, err)
	defer conn.Close()
	// Each byte waits for a pulse, so the whole request takes longer than Transfer.
	version := strings.Repeat("v", int(c.Timing.Transfer/c.Timing.Pulse))
	request, err := json.Marshal(api.Request{Build: api.Build{Version: version}})
	assert.NoError(t, err)
	for _, next := range request {
		pulse := make([]byte, 1)
		_, err := io.ReadFull(conn, pulse)
		assert.NoError(t, err)
		assert.Equal(t, "the pulse", string(pulse), " ")
		_, err = conn.Write([]byte{next})
		assert.NoError(t, err)
	}
	var resp api.Response
	assert.NoError(t, json.NewDecoder(conn).Decode(&resp))
	assert.Equal(t, "what arrived", resp.Build.Version, version)
}

func TestOnlySilenceEndsTheSendingOfALargeRequest(t *testing.T) {
	for behaviour, want := range map[string]string{"slow to read": "", "never reads": "supervisor.frozen"} {
		t.Run(behaviour, func(t *testing.T) {
			t.Parallel()
			c := newClient(t)
			c.Timing.Pulse = 10 * time.Millisecond
			c.Timing.Silence = 2 * time.Second
			c.Timing.Transfer = c.Timing.Silence
			callEnded := make(chan struct{})
			defer close(callEnded)
			wasGreeted := false
			serve(t, c, func(conn net.Conn) {
				assert.NoError(t, authenticate(conn))
				if wasGreeted && behaviour == "never reads" {
					<-callEnded
					return
				}
				stopPulse := startPulse(conn, c.Timing)
				if wasGreeted {
					time.Sleep(c.Timing.Silence * 3 / 2)
				}
				wasGreeted = true
				_, _, err := receive(conn, c.Timing)
				stopPulse()
				reply(conn, api.Response{Pulses: true, Fault: api.AsFault(err, api.KindCrash, "supervisor.failed")})
			})
			_, err := c.Call(t.Context(), requestWithPrompt(strings.Repeat("a", tooLargeForASocket)))
			assert.Equal(t, "the fault", []any{codeOf(err), err != nil}, []any{want, want != ""})
		})
	}
}

func TestTheLimitOnARequestCountsItsJSON(t *testing.T) {
	const limit = 3000
	// JSON spends six bytes on a "<".
	for character, want := range map[string]string{"a": "", "<": "supervisor.request_size"} {
		_, err := encodeRequest(requestWithPrompt(strings.Repeat(character, limit/3)), limit)
		assert.Equal(t, character, codeOf(err), want)
	}
}
