package engine

import (
	"cmp"
	"encoding/json"
	"strings"
)

// The engine's JSON, as far as de-run reads it.

type event struct {
	Type       string
	Properties struct {
		SessionID string
		// Info is a message, or the session for a session's events.
		Info   info
		Part   part
		Status status
		Error  json.RawMessage
		// A piece of streamed text.
		MessageID, PartID, Delta string
		// An ask, and the one that was answered.
		ask
		RequestID string
		Directory string
	}
	// respond is set on an event of our own.
	respond func()
}

func (e *event) session() string {
	p := &e.Properties
	return cmp.Or(p.SessionID, p.Info.SessionID, p.Part.SessionID, p.Info.ID, p.Directory)
}

type status struct {
	Type    string
	Attempt int
	Message string
	Next    float64
}

const (
	statusIdle  = "idle"
	statusRetry = "retry"
)

type info struct {
	ID, SessionID, ParentID string
	Role, Finish            string
	// Summary is true on a compaction's reply, and an object on a user message.
	Summary flag
	Time    struct{ Created, Completed int64 }
	Error   json.RawMessage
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

func (i *info) tokens() int {
	t := i.Tokens
	return cmp.Or(t.Total, t.Input+t.Output+t.Reasoning+t.Cache.Read+t.Cache.Write)
}

type flag bool

func (f *flag) UnmarshalJSON(raw []byte) error {
	*f = string(raw) == "true"
	return nil
}

type modelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

func refOf(model string) modelRef {
	provider, id, _ := strings.Cut(model, "/")
	return modelRef{provider, id}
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
	Metadata                 struct{ ProviderExecuted bool }
	State                    struct {
		Status, Error string
		Input         json.RawMessage
		Time          struct{ Start int64 }
		Metadata      struct {
			Exit                    json.RawMessage
			SessionID               string
			Background, Interrupted bool
		}
	}
}

const (
	partText       = "text"
	partTool       = "tool"
	partCompaction = "compaction"
)

type storedMessage struct {
	Info  info
	Parts []part
}

// ask is a permission request or, with Questions, a question.
type ask struct {
	ID         string
	Permission string
	Patterns   []string
	Metadata   struct{ Filepath, Command string }
	Questions  []struct {
		Question string
		Options  []struct{ Label string }
	}
	Tool struct{ MessageID, CallID string }
}

type rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     string `json:"action"`
}
