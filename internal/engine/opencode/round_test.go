package opencode

import (
	"fmt"
	"testing"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

// watchedRound is a round that is driven by hand, in orders of events that an engine shows only by chance.
type watchedRound struct {
	*round
	t *testing.T
	// replies is what the engine answers, and heard the asks that were raised (+) and withdrawn (-).
	replies map[string]string
	heard   []string
}

func watch(t *testing.T, messages ...fakeMessage) *watchedRound {
	t.Helper()
	w := &watchedRound{t: t, replies: map[string]string{
		"/session/root/message": stored("root", messages...), "/session/child/message": stored("child", prompt),
		"/session/root/children": "[]", "/session/root/abort": "true", "/session/status": "{}", "/permission": "[]", "/question": "[]",
	}}
	w.round = newRound(&session{id: "root", server: serving(t, w.replies), inbox: newInbox()}, func(e task.Event, _ []api.Step) {
		switch e := e.(type) {
		case task.Asked:
			w.heard = append(w.heard, "+"+e.Ask.ID)
		case task.AskClosed:
			w.heard = append(w.heard, "-"+e.ID)
		}
	})
	w.since = 0
	return w
}

func (w *watchedRound) hear(kind, properties string) {
	var e event
	assert.NoError(w.t, decode(fmt.Appendf(nil, `{"type":%q,"properties":%s}`, kind, properties), &e))
	w.server.stream.deliver(&e)
	if w.applyEvents() {
		w.resync(w.t.Context(), w.catchUp)
	}
}

func asking(id, message string) string {
	return fmt.Sprintf(`{"id":%q,"sessionID":"root","permission":"bash","tool":{"messageID":%q}}`, id, message)
}

func TestOnlyTheRoundsOwnAsksAreRaised(t *testing.T) {
	w := watch(t, prompt, reply(""))
	w.replies["/permission"] = "[" + asking("aborted", "earlier") + "]"
	w.hear("permission.asked", asking("aborted", "earlier"))
	assert.Equal(t, "an aborted round's ask", w.heard, nil)

	// The event of the second one's message is lost, and so is that of the first one's answer.
	w.hear("permission.asked", asking("first", "root1"))
	w.replies["/session/root/message"] = stored("root", prompt, reply("tool-calls"), reply(""))
	w.replies["/permission"] = "[" + asking("aborted", "earlier") + "," + asking("second", "root2") + "]"
	w.hear("permission.asked", asking("second", "root2"))
	assert.Equal(t, "asks", w.heard, []string{"+first", "+second", "-first"})

	delete(w.replies, "/permission")
	w.resync(t.Context(), w.catchUp)
	assert.Equal(t, "after a listing that failed", len(w.heard), 3)
}

func TestOnlyANewMessageLeadsToReadingOlderOnes(t *testing.T) {
	w := watch(t, prompt, reply("tool-calls", bash("ls")), reply(""))
	assert.NoError(t, w.checkNewest(t.Context()))
	assert.Equal(t, "messages that no event told of", len(w.root().messages), 3)

	w.replies["/session/root/message"] = stored("root", prompt, reply("tool-calls", bash("ls"), bash("unread")), reply("", bash("pwd")))
	assert.NoError(t, w.checkNewest(t.Context()))
	assert.Equal(t, "calls, with only the newest message read again", w.report().Actions["bash"], 2)
}

func TestAStopIsNotProvenWhileAnUnheardOfChildIsBusy(t *testing.T) {
	w := watch(t, prompt, reply(""))
	w.replies["/session/status"] = `{"neighbour":{"type":"busy"}}`
	assert.NoError(t, w.abortTree(t.Context()))

	w.replies["/session/status"], w.replies["/session/root/children"] = `{"child":{"type":"busy"}}`, `[{"id":"child"}]`
	w.replies["/session/child/abort"] = "true"
	assert.Equal(t, "error", fmt.Sprint(w.abortTree(t.Context())), "the session is still busy")
}

func TestWhenARoundIsOver(t *testing.T) {
	const idle, busy, childBusy = `{}`, `{"root":{"type":"busy"}}`, `{"child":{"type":"busy"}}`
	report, unfinished := reply("stop", text("report")), reply("").with(`"time":{"completed":0}`)
	for name, test := range map[string]struct {
		messages []fakeMessage
		status   string
		over     bool
	}{
		"answered":                     {[]fakeMessage{prompt, report}, idle, true},
		"ended by a refused call":      {[]fakeMessage{prompt, reply("tool-calls", bash("ls"))}, idle, true},
		"idle before the prompt shows": {nil, idle, false},
		"idle before the first reply":  {[]fakeMessage{prompt}, idle, false},
		"an error's first idle":        {[]fakeMessage{prompt, unfinished}, idle, false},
		"busy just after the answer":   {[]fakeMessage{prompt, report}, busy, false},
		"a child at work":              {[]fakeMessage{prompt, reply("tool-calls", delegate("child", false)), report}, childBusy, false},
		"a child about to report":      {[]fakeMessage{prompt, reply("tool-calls", delegate("child", true)), report}, idle, false},
	} {
		w := watch(t, test.messages...)
		w.replies["/session/status"] = test.status
		end, over := w.checkEnded(t.Context())
		assert.Equal(t, name, []any{over, end.fault}, []any{test.over, (*api.Fault)(nil)})
	}
}

func TestOnlyAFinishedTurnCanHaveAStaleStatus(t *testing.T) {
	report := reply("stop", text("report"))
	for name, test := range map[string]struct {
		messages []fakeMessage
		stale    bool
	}{
		"answered":           {[]fakeMessage{prompt, report}, true},
		"length":             {[]fakeMessage{prompt, reply("length")}, true},
		"an error":           {[]fakeMessage{prompt, reply("").with(`"error":{"name":"APIError"}`)}, true},
		"between steps":      {[]fakeMessage{prompt, reply("stop", bash("ls"), text("Running it."))}, false},
		"a slow model":       {[]fakeMessage{prompt, report.with(`"time":{"completed":0}`)}, false},
		"after a compaction": {[]fakeMessage{prompt, report, compact, summaryReply}, false},
		"a quiet child":      {[]fakeMessage{prompt, reply("tool-calls", delegate("child", false)), report}, false},
	} {
		w := watch(t, test.messages...)
		w.replies["/session/status"] = `{"root":{"type":"busy"},"child":{"type":"busy"}}`
		assert.NoError(t, w.catchUp(t.Context()))
		busy, err := w.session.busySessions(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, "idle", w.updateStatuses(busy), false)
		assert.Equal(t, name, w.isStuckBusy(), test.stale)
	}
}

func TestTheRoundBeforeIsNotChargedToThisOne(t *testing.T) {
	w := watch(t)
	w.since = 100
	w.hear("session.error", `{"sessionID":"root","error":{"name":"MessageAbortedError"}}`)
	w.hear("message.updated", `{"info":{"id":"old","sessionID":"root","role":"assistant","time":{"created":99,"completed":101},"tokens":{"total":5}}}`)
	w.hear("session.status", `{"sessionID":"root","status":{"type":"idle"}}`)
	report := w.publish()
	assert.Equal(t, "fault, tokens and the end", []any{report.Fault, report.Tokens, w.seemsOver}, []any{(*api.Fault)(nil), 0, false})
}

func TestAnErrorThatWasRecoveredFromIsForgotten(t *testing.T) {
	// The stream is lost just after the overflow, and the round ends with an empty reply.
	w := watch(t, prompt, reply(""))
	w.resync(t.Context(), w.catchUp)
	w.hear("session.error", `{"sessionID":"root","error":{"name":"ContextOverflowError"}}`)
	assert.Equal(t, "at first", api.Value(w.publish().Fault).Kind, api.KindContext)
	w.replies["/session/root/message"] = stored("root", prompt, reply(""), compact, summaryReply, goOn, reply("stop"))
	w.hear(eventConnected, "{}")
	assert.Equal(t, "afterwards", w.publish().Fault, nil)
}
