package opencode

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine/driverkit"
)

// transcript is a round's messages, in its session and that session's descendants.
// It keeps what a report needs and drops the bulk: tool inputs and outputs.
type transcript struct {
	// logs has the round's own session first.
	logs []*sessionLog
	// changed holds the items whose log step is out of date.
	changed []*item
	items   map[string]*item
	seed    maphash.Seed
	redact  func(string) string
	// variableSecrets are kept out of a call's input and output. An answer keeps them, since the caller may have asked for one.
	variableSecrets driverkit.Secrets
	original        originalFinder
	// isConfined means that the engine has a sandbox.
	isConfined bool
	// noteCall, if set, hears of each tool's part, with the earliest that the call can have begun.
	noteCall func(p *part, notBefore time.Time)
}

// sessionLog is the round's messages in one session.
type sessionLog struct {
	id       string
	status   sessionStatus
	messages []*message
	byID     map[string]*message
	// finalCount counts the first messages, which were read from the engine and can no longer change.
	finalCount int
	// parentToWake is the parent of a background child, which does not wait for it.
	parentToWake *sessionLog
	// overflow is the provider's latest refusal for length, and overflowAt the number of messages by then.
	overflow   []byte
	overflowAt int
	requests   sessionRequests
	steps      stepStarts
	// description is what a child's parent called its work, and failure the child's session.error that no later reply has overtaken.
	description string
	failure     []byte
	// retries counts, by message, the calls that the engine made again.
	retries map[string]int
}

type message struct {
	messageInfo
	items   []*item
	isFinal bool
	// hasThought means that the model reasoned, in a part of its own.
	hasThought bool
	// steerID is set on steered text, and keptFrom on a compaction that has kept the messages from that one on whole.
	steerID, keptFrom string
}

func newTranscript(sessionID string, redact func(string) string, variableSecrets driverkit.Secrets) transcript {
	t := transcript{items: map[string]*item{}, seed: maphash.MakeSeed(), redact: redact, variableSecrets: variableSecrets}
	t.logOf(sessionID)
	return t
}

func (t *transcript) root() *sessionLog { return t.logs[0] }

func (t *transcript) children() []*sessionLog { return t.logs[1:] }

// findLog is nil for a session that is not the round's.
func (t *transcript) findLog(sessionID string) *sessionLog {
	if i := slices.IndexFunc(t.logs, func(log *sessionLog) bool { return log.id == sessionID }); i >= 0 {
		return t.logs[i]
	}
	return nil
}

// logOf adds the session to the round if it is new.
func (t *transcript) logOf(sessionID string) *sessionLog {
	if log := t.findLog(sessionID); log != nil {
		return log
	}
	log := &sessionLog{id: sessionID, byID: map[string]*message{}, status: sessionStatus{Type: statusIdle}}
	log.steps.mayLackParent = map[string]bool{}
	t.logs = append(t.logs, log)
	return log
}

func (log *sessionLog) isIdle() bool { return log.status.Type == statusIdle }

func (log *sessionLog) put(info messageInfo) *message {
	m := log.byID[info.ID]
	if m == nil {
		m = &message{}
		log.byID[info.ID] = m
		log.messages = append(log.messages, m)
	}
	if !m.isFinal {
		m.messageInfo = info
	}
	return m
}

// last passes over steered text, which says nothing of how the model's turn stands. It is an empty message when there is none.
func (log *sessionLog) last() *message {
	for _, m := range slices.Backward(log.messages) {
		if !m.isSteer() {
			return m
		}
	}
	return &message{}
}

// newest is an empty message when there is none.
func (log *sessionLog) newest() *message {
	if len(log.messages) == 0 {
		return &message{}
	}
	return log.messages[len(log.messages)-1]
}

// hasReply reports whether the engine has begun to answer.
func (log *sessionLog) hasReply() bool { return log.lastReplyID() != "" }

// lastReplyID is the ID of the newest assistant message.
func (log *sessionLog) lastReplyID() string {
	for _, m := range slices.Backward(log.messages) {
		if m.Role == roleAssistant {
			return m.ID
		}
	}
	return ""
}

// isOverflowing reports whether the provider has refused the session for its length, and no call has passed since.
func (log *sessionLog) isOverflowing() bool {
	hasPassed := func(m *message) bool { return m.isModelReply() && m.Finish != "" && m.Finish != finishError }
	return log.overflow != nil && !slices.ContainsFunc(log.messages[min(log.overflowAt, len(log.messages)):], hasPassed)
}

// replace puts what the engine has stored in place of all that is not final.
func (t *transcript) replace(log *sessionLog, stored []storedMessage) {
	for _, m := range log.messages[log.finalCount:] {
		delete(log.byID, m.ID)
	}
	log.messages = log.messages[:log.finalCount]
	for i := range stored {
		t.putStored(log, &stored[i])
	}
	// A message is final once the engine has begun a later reply. A summary does not count, since its compaction changes after it.
	for i := len(log.messages) - 1; i > log.finalCount; i-- {
		if log.messages[i].isModelReply() {
			for _, m := range log.messages[log.finalCount:i] {
				m.isFinal = true
			}
			log.finalCount = i
		}
	}
}

func (t *transcript) putStored(log *sessionLog, stored *storedMessage) {
	m := log.put(stored.Info)
	for i := range stored.Parts {
		t.putPart(log, m, &stored.Parts[i])
	}
}

// takeSteps returns the log steps that are new or have changed.
func (t *transcript) takeSteps() []api.Step {
	steps := make([]api.Step, len(t.changed))
	for i, it := range t.changed {
		steps[i] = it.Step
		it.stepChanged = false
		it.Detail = nil
	}
	t.changed = nil
	return steps
}

// runningCommands lists the shell calls that are running.
func (t *transcript) runningCommands() (running []*item) {
	for _, it := range t.items {
		if it.Tool == toolShell && it.State == api.StepRunning {
			running = append(running, it)
		}
	}
	return running
}

// begunItems is the set of items that are running or have ended.
func (t *transcript) begunItems() map[*item]bool {
	begun := map[*item]bool{}
	for _, it := range t.items {
		begun[it] = it.State != ""
	}
	return begun
}

// commandsBegunSince lists the shell calls that have begun since begunItems gave the set.
func (t *transcript) commandsBegunSince(begun map[*item]bool) (commands []*item) {
	for _, it := range t.items {
		if it.command != "" && !begun[it] {
			commands = append(commands, it)
		}
	}
	return commands
}

// awaitsChild reports whether a background child has yet to wake its parent with its result.
func (t *transcript) awaitsChild() bool {
	return slices.ContainsFunc(t.logs, func(child *sessionLog) bool {
		return child.parentToWake != nil && !slices.ContainsFunc(child.parentToWake.messages, child.isReportedBy)
	})
}

// isReportedBy reports whether the message is the one in which the engine tells a parent of this child's result.
func (log *sessionLog) isReportedBy(m *message) bool {
	if m.Role != roleUser || m.Time.Created < log.last().Time.Created {
		return false
	}
	return slices.ContainsFunc(m.items, func(it *item) bool { return it.synthetic && strings.Contains(string(it.text), log.id) })
}
