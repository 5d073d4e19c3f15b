package main

import (
	"encoding/json"
	"strings"
)

// The engine's JSON, as far as de-run reads it.

type session struct {
	ID         string       `json:"id"`
	ParentID   string       `json:"parentID,omitempty"`
	Title      string       `json:"title"`
	Directory  string       `json:"directory"`
	Permission ruleset      `json:"permission,omitempty"`
	Model      sessionModel `json:"model,omitzero"`
	Time       times        `json:"time"`

	// What prompt faults have done to the session for good.
	IDsWrapped bool `json:"idsWrapped,omitempty"`
	Unreadable bool `json:"unreadable,omitempty"`
}

type sessionModel struct {
	ID         string `json:"id"`
	ProviderID string `json:"providerID"`
}

// times are in Unix milliseconds.
type times struct {
	Created   int64 `json:"created,omitempty"`
	Completed int64 `json:"completed,omitempty"`
	Start     int64 `json:"start,omitempty"`
	End       int64 `json:"end,omitempty"`
}

type modelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

func parseModel(name string) modelRef {
	provider, id, _ := strings.Cut(name, "/")
	return modelRef{ProviderID: provider, ModelID: id}
}

type prompt struct {
	Model   modelRef `json:"model"`
	Agent   string   `json:"agent"`
	System  string   `json:"system"`
	NoReply bool     `json:"noReply"`
	Parts   []part   `json:"parts"`
}

type message struct {
	Info  messageInfo `json:"info"`
	Parts []*part     `json:"parts"`
}

const (
	roleUser      = "user"
	roleAssistant = "assistant"
)

type messageInfo struct {
	ID        string       `json:"id"`
	SessionID string       `json:"sessionID"`
	ParentID  string       `json:"parentID,omitempty"`
	Role      string       `json:"role"`
	Finish    string       `json:"finish,omitempty"`
	Summary   bool         `json:"summary,omitempty"`
	Time      times        `json:"time"`
	Error     *engineError `json:"error,omitempty"`
	Tokens    tokens       `json:"tokens"`
	Cost      float64      `json:"cost"`
	modelRef
}

type tokens struct {
	Total  int `json:"total"`
	Input  int `json:"input"`
	Output int `json:"output"`
	Cache  struct {
		Read int `json:"read"`
	} `json:"cache"`
}

func (m *message) text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Type == partText {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

const (
	partText       = "text"
	partTool       = "tool"
	partCompaction = "compaction"
)

type part struct {
	ID        string    `json:"id"`
	SessionID string    `json:"sessionID"`
	MessageID string    `json:"messageID"`
	Type      string    `json:"type"`
	Text      string    `json:"text,omitempty"`
	URL       string    `json:"url,omitempty"`
	Synthetic bool      `json:"synthetic,omitempty"`
	Time      times     `json:"time,omitzero"`
	Tool      string    `json:"tool,omitempty"`
	CallID    string    `json:"callID,omitempty"`
	State     toolState `json:"state,omitzero"`

	// Metadata is the client's own, and TailStartID the first message that a compaction has kept whole.
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	TailStartID string          `json:"tail_start_id,omitempty"`
}

type toolState struct {
	Status   string          `json:"status"`
	Input    json.RawMessage `json:"input"`
	Output   string          `json:"output,omitempty"`
	Error    string          `json:"error,omitempty"`
	Metadata toolMetadata    `json:"metadata"`
	Time     times           `json:"time"`
}

type toolMetadata struct {
	Exit       *int   `json:"exit,omitempty"`
	SessionID  string `json:"sessionId,omitempty"`
	Background bool   `json:"background,omitempty"`
	// Output is what a command has printed so far.
	Output string `json:"output,omitempty"`
}

type status struct {
	Type    string `json:"type"`
	Attempt int    `json:"attempt,omitempty"`
	Message string `json:"message,omitempty"`
	Next    int64  `json:"next,omitempty"`
}

const (
	statusIdle  = "idle"
	statusBusy  = "busy"
	statusRetry = "retry"
)

// engineError is the error on a message, on a session.error event, or in the reply to a failed request.
type engineError struct {
	Name string    `json:"name"`
	Data errorData `json:"data"`
}

type errorData struct {
	Message      string `json:"message"`
	Path         string `json:"path,omitempty"`
	StatusCode   int    `json:"statusCode,omitempty"`
	IsRetryable  bool   `json:"isRetryable,omitempty"`
	ResponseBody string `json:"responseBody,omitempty"`
}

const (
	errorAborted  = "MessageAbortedError"
	errorAPI      = "APIError"
	errorOverflow = "ContextOverflowError"
	errorUnknown  = "UnknownError"
)

func newError(name, message string) *engineError {
	return &engineError{Name: name, Data: errorData{Message: message}}
}

func (e *engineError) Error() string { return e.Name + ": " + e.Data.Message }

func encode(value any) []byte {
	raw, err := json.Marshal(value)
	must(err)
	return raw
}
