package opencode

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"de-run/internal/task"
)

// The engine's JSON, as far as de-run reads it.

type event struct {
	Type       string
	Properties struct {
		SessionID string
		// Info is a message, or the session for a session's events.
		Info   messageInfo
		Part   part
		Status sessionStatus
		Error  json.RawMessage
		// Delta is a piece of streamed text.
		MessageID, PartID, Delta string
		// ask is a new ask, and RequestID names one that was answered.
		ask
		RequestID string
		Directory string
	}
	// answer is set, alone, on an event that carries de-run's answer to an ask.
	answer *task.Respond
	// steer is set, alone, on an event that carries text for the model.
	steer *steering
}

func (e *event) session() string {
	p := &e.Properties
	return cmp.Or(p.SessionID, p.Info.SessionID, p.Part.SessionID, p.Info.ID, p.Directory)
}

type sessionStatus struct {
	Type    string
	Attempt int
	Message string
	Next    float64
}

const (
	statusIdle  = "idle"
	statusRetry = "retry"
)

type messageInfo struct {
	ID, SessionID, ParentID string
	Role, Finish, Agent     string
	// Summary is true on a compaction's reply, and an object on a user message.
	Summary trueOrOther
	Time    struct{ Created, Completed int64 }
	Error   json.RawMessage
	Cost    float64
	Tokens  struct {
		Total, Input, Output, Reasoning int
		Cache                           struct{ Read, Write int }
	}
	modelRef
	Model modelRef
}

const (
	roleUser      = "user"
	roleAssistant = "assistant"
)

// The reasons that the engine gives for a reply's end.
const (
	finishStop      = "stop"
	finishError     = "error"
	finishLength    = "length"
	finishToolCalls = "tool-calls"
	// finishUnknown means that the model's stream ended without a reason.
	finishUnknown = "unknown"
)

func (i *messageInfo) isCompleted() bool { return i.Time.Completed != 0 }

// isModelReply is false for a compaction's summary, which answers nobody.
func (i *messageInfo) isModelReply() bool { return i.Role == roleAssistant && !bool(i.Summary) }

func (i *messageInfo) tokens() int {
	t := i.Tokens
	return cmp.Or(t.Total, t.Input+t.Output+t.Reasoning+t.Cache.Read+t.Cache.Write)
}

// trueOrOther reads any JSON but true as false.
type trueOrOther bool

func (f *trueOrOther) UnmarshalJSON(raw []byte) error {
	*f = string(raw) == "true"
	return nil
}

type modelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

func parseModel(model string) modelRef {
	provider, id, _ := strings.Cut(model, "/")
	return modelRef{ProviderID: provider, ModelID: id}
}

func (m modelRef) name() string {
	if m.ModelID == "" {
		return ""
	}
	return m.ProviderID + "/" + m.ModelID
}

type part struct {
	ID, SessionID, MessageID string
	Type, Text, Tool, CallID string
	Synthetic, Ignored       bool
	Time                     struct{ Start, End int64 }
	Metadata                 struct {
		ProviderExecuted bool
		steerMark
	}
	// TailStartID is the first message that a compaction has kept whole.
	TailStartID string `json:"tail_start_id"`
	State       struct {
		Status, Error, Output string
		Input                 json.RawMessage
		Time                  struct{ Start int64 }
		Metadata              struct {
			Exit                    json.RawMessage
			SessionID, OutputPath   string
			Output                  string
			Background, Interrupted bool
		}
	}
}

// exitCode is nil unless the part is a command that ended by itself.
func (p *part) exitCode() *int {
	code, err := strconv.Atoi(string(p.State.Metadata.Exit))
	if err != nil {
		return nil
	}
	return &code
}

// toolPending is the status of a call whose input is not complete.
const toolPending = "pending"

const (
	partReasoning  = "reasoning"
	partText       = "text"
	partTool       = "tool"
	partCompaction = "compaction"
)

// The tools whose calls the driver follows.
const (
	toolShell    = "bash"
	toolDelegate = "task"
)

type storedMessage struct {
	Info  messageInfo
	Parts []part
}

// ask is a permission request or, with Questions, a question.
type ask struct {
	ID         string
	Permission string
	Patterns   []string
	Metadata   struct{ Filepath, Command string }
	Questions  []question
	Tool       struct{ MessageID, CallID string }
}

func (a ask) isQuestion() bool { return a.Questions != nil }

type rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     string `json:"action"`
}
