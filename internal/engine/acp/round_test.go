package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// playedAgent lets a test write an agent's lines, and read de-run's. It has no process, and runs on a clock that only sleeping moves.
type playedAgent struct {
	t       *testing.T
	process *process
	session *session
	// sent is what de-run has written so far.
	sent   []outgoing
	events chan task.Event
	report chan task.Report
	stop   context.CancelFunc
}

var knownAgent = &profile{agentName: "known"}

// playRound begins a round, and hands it to the test once its prompt is sent.
func playRound(t *testing.T, agent *profile, test func(*playedAgent)) {
	t.Helper()
	output, errorPipe, err := newOutput(filepath.Join(t.TempDir(), "log"), nil)
	assert.NoError(t, err)
	defer func() {
		errorPipe.Close()
		<-output.drained
	}()
	synctest.Test(t, func(t *testing.T) {
		p := &process{profile: agent, timing: timing.Default().Engine, conn: newConnection(), output: output, held: map[string]*heldSession{}}
		a := &playedAgent{t: t, process: p, events: make(chan task.Event, 100), report: make(chan task.Report, 1)}
		a.session = a.open("s")
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		a.stop = stop
		go func() {
			report, err := a.session.Run(ctx, []string{"work"}, func(event task.Event, _ []api.Step) { a.events <- event })
			assert.Equal(t, "the round's end is proven", err, nil)
			a.report <- report
		}()
		synctest.Wait()
		test(a)
	})
}

func (a *playedAgent) open(id string) *session {
	return &session{process: a.process, held: a.process.hold(&heldSession{id: id}), inbox: newQueue[event]()}
}

func (a *playedAgent) write(format string, args ...any) {
	a.process.conn.handOn(fmt.Appendf(nil, format, args...), a.process)
	synctest.Wait()
}

func (a *playedAgent) update(fields string) {
	a.write(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{%s}}}`, fields)
}

func (a *playedAgent) say(messageID, words string) {
	a.update(fmt.Sprintf(`"sessionUpdate":"agent_message_chunk","messageId":%q,"content":{"text":%q}`, messageID, words))
}

func (a *playedAgent) askToEdit() task.Ask {
	a.write(`{"id":"ask","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","kind":"edit","title":"edit a"},` +
		`"options":[{"optionId":"no","kind":"reject_once"}]}}`)
	return awaitEvent[task.Asked](a).Ask
}

func awaitEvent[E task.Event](a *playedAgent) E {
	for {
		if event, isWanted := (<-a.events).(E); isWanted {
			return event
		}
	}
}

// sentBy returns what de-run has sent with the method, or with "" its replies.
func (a *playedAgent) sentBy(method string) []outgoing {
	synctest.Wait()
	a.sent = append(a.sent, a.process.conn.outbox.takeAll()...)
	return slices.DeleteFunc(slices.Clone(a.sent), func(m outgoing) bool { return m.Method != method })
}

func (a *playedAgent) endTurn(reason string) {
	prompts := a.sentBy("session/prompt")
	a.write(`{"id":%s,"result":{"stopReason":%q}}`, prompts[len(prompts)-1].ID, reason)
}

func (a *playedAgent) wantEnd(ending task.Ending, answer string) task.Report {
	a.t.Helper()
	report := <-a.report
	assert.Equal(a.t, "ending and answer", []any{report.Ending, report.Answer}, []any{ending, answer})
	return report
}

func encoded(m outgoing) string {
	line, _ := json.Marshal(m)
	return string(line)
}

func TestAKnownAgentsAnswerIsTakenAtOnce(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.say("m", "whole")
		a.endTurn(stopEndTurn)
		assert.Equal(t, "reports", len(a.report), 1)
		assert.Equal(t, "warnings", len(a.wantEnd(task.Answered, "whole").Warnings), 0)
	})
}

func TestAnAnswerThatTrailsItsReplyIsTakenWhole(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.endTurn(stopEndTurn)
		for _, words := range []string{"one ", "two ", "three"} {
			time.Sleep(time.Second)
			a.say("m", words)
		}
		a.wantEnd(task.Answered, "one two three")
	})
	playRound(t, &anyCommand, func(a *playedAgent) {
		a.say("m", "one ")
		a.endTurn(stopEndTurn)
		time.Sleep(100 * time.Millisecond)
		a.say("m", "two")
		a.wantEnd(task.Answered, "one two")
	})
}

func TestNarrationBeforeATrailingCallIsNoAnswer(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.endTurn(stopEndTurn)
		a.say("m", "Let me look.")
		a.update(`"sessionUpdate":"tool_call","toolCallId":"c","kind":"read","status":"completed"`)
		a.wantEnd(task.Empty, "")
	})
}

func TestOnlyAgentsThatAreKnownToReplyLastAreTrustedTo(t *testing.T) {
	for agent, want := range map[[2]string]bool{
		{"OpenCode", "1.17.11"}: false, {"OpenCode", "1.19.5"}: true, {"OpenCode", "2.2.5"}: true, {"gemini-cli", "1.0.0"}: true, {"", "9.0.0"}: false,
	} {
		p := &process{profile: &profile{agentName: agent[0]}}
		p.hello.AgentInfo.Version = agent[1]
		assert.Equal(t, fmt.Sprint(agent), p.repliesLast(), want)
	}
}

func TestChatterAfterAReplyDoesNotKeepARoundOpen(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.endTurn(stopEndTurn)
		for range 5 {
			time.Sleep(time.Second)
			a.update(`"sessionUpdate":"usage_update"`)
		}
		assert.Equal(t, "reports", len(a.report), 1)
	})
}

func TestADamagedLineIsNeitherOKNorAHang(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.say("m", "one ")
		a.write(`warning{"jsonrpc":"2.0","method":"session/update"}`)
		a.endTurn(stopEndTurn)
		assert.Equal(t, "fault", a.wantEnd(task.Cut, "one").Fault.Code, "acp.damaged")
	})
	playRound(t, knownAgent, func(a *playedAgent) {
		a.write(`warning{"jsonrpc":"2.0","id":7,"method":"session/request_permission"}`)
		time.Sleep(a.process.timing.Call)
		assert.Equal(t, "cancels", len(a.sentBy("session/cancel")), 1)
		a.endTurn(stopCancelled)
		assert.Equal(t, "fault", a.wantEnd(task.Cut, "").Fault.Code, "acp.damaged")
	})
}

func TestADamagedLineOfAnotherSessionHarmsNoRound(t *testing.T) {
	const others = `warning{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"other"}}`
	for line, want := range map[string]task.Ending{others: task.Answered, others + `{"jsonrpc":"2.0","met`: task.Cut} {
		playRound(t, knownAgent, func(a *playedAgent) {
			a.open("other")
			a.write("%s", line)
			a.say("m", "whole")
			a.endTurn(stopEndTurn)
			a.wantEnd(want, "whole")
		})
	}
}

func TestACancelIsRepeatedAndItsEndTurnIsNoAnswer(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.say("m", "half a")
		a.stop()
		time.Sleep(time.Second)
		assert.Equal(t, "cancels", len(a.sentBy("session/cancel")), 3)
		a.endTurn(stopEndTurn)
		a.wantEnd(task.Cut, "half a")
	})
}

func TestADenialsReasonFollowsAsAPrompt(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		a.session.Answer(task.Respond{ID: a.askToEdit().ID, Text: "not that file"})
		assert.Contains(t, encoded(a.sentBy("")[0]), `"optionId":"no"`)
		a.endTurn(stopCancelled)
		assert.Contains(t, encoded(a.sentBy("session/prompt")[1]), "edit a", "not that file")
		a.say("m", "done")
		a.endTurn(stopEndTurn)
		a.wantEnd(task.Answered, "done")
	})
}

func TestAnAskEndsWithItsCall(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		asked := a.askToEdit()
		a.update(`"sessionUpdate":"tool_call_update","toolCallId":"c","status":"failed"`)
		assert.Equal(t, "closed", awaitEvent[task.AskClosed](a).ID, asked.ID)
		assert.Contains(t, encoded(a.sentBy("")[0]), "cancelled")
		a.endTurn(stopEndTurn)
		a.wantEnd(task.Empty, "")
	})
}

func TestAnAnswerOfSeveralRepliesSaysSo(t *testing.T) {
	playRound(t, &profile{agentName: "known", messageIsRequest: true}, func(a *playedAgent) {
		a.say("m1", "half a")
		a.say("m2", "whole")
		a.endTurn(stopEndTurn)
		assert.Equal(t, "warning", a.wantEnd(task.Answered, "half a\n\nwhole").Warnings[0].Code, "acp.several_replies")
	})
}

func TestSessionsThatNeverRanAreClosedToo(t *testing.T) {
	playRound(t, knownAgent, func(a *playedAgent) {
		abilities := &a.process.hello.AgentCapabilities
		abilities.LoadSession = true
		abilities.SessionCapabilities.Close = &struct{}{}
		for i := range maxIdleSessions + 1 {
			a.open(fmt.Sprint("unused", i)).Release()
			time.Sleep(time.Second)
		}
		closings := a.sentBy("session/close")
		assert.Equal(t, "closings", len(closings), 1)
		assert.Contains(t, encoded(closings[0]), "unused0")
		a.write(`{"id":%s,"result":{}}`, closings[0].ID)

		// The round's own release is its only one, since the session may be another task's afterwards.
		a.endTurn(stopRefusal)
		<-a.report
		held, _ := a.process.claim("s")
		a.session.Release()
		assert.Equal(t, "is in use", held.idleSince.IsZero(), true)
		time.Sleep(a.process.timing.Call)
		synctest.Wait()
	})
}
