package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

// This file has the protocol's messages, as far as de-run reads or writes them.

const protocolVersion = 1

// decode passes over a field of an unexpected type: agents differ in what they put beside the fields that matter.
func decode(raw []byte, into any) error {
	err := json.Unmarshal(raw, into)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	if isMismatch && mismatch.Field != "" {
		return nil
	}
	return err
}

type initializeRequest struct {
	ProtocolVersion    int             `json:"protocolVersion"`
	ClientCapabilities json.RawMessage `json:"clientCapabilities"`
}

// handshake is an agent's reply to initialize.
type handshake struct {
	ProtocolVersion   int
	AgentInfo         struct{ Name, Version string }
	AgentCapabilities struct {
		LoadSession         bool
		PromptCapabilities  struct{ Image bool }
		SessionCapabilities struct{ Resume, Close, List *struct{} }
	}
}

// sessionRequest creates, loads or resumes a session.
type sessionRequest struct {
	SessionID  string      `json:"sessionId,omitempty"`
	Cwd        string      `json:"cwd"`
	MCPServers [0]struct{} `json:"mcpServers"`
}

type listRequest struct {
	Cursor string `json:"cursor,omitempty"`
}

type listReply struct {
	Sessions   []struct{ SessionID, Cwd string }
	NextCursor string
}

type sessionRef struct {
	SessionID string `json:"sessionId"`
}

// sessionReply tells a session's model and mode: as config options, or in the older two fields.
type sessionReply struct {
	SessionID     string
	ConfigOptions []configOption
	Models        struct {
		CurrentModelID  string
		AvailableModels []struct{ ModelID, Name string }
	}
	Modes struct {
		CurrentModeID  string
		AvailableModes []struct{ ID, Name string }
	}
}

type configOption struct {
	ID, Category, CurrentValue string
	Options                    []configValue
}

// configValue is one value, or a group of them.
type configValue struct {
	Value, Name string
	Options     []configValue
}

// setRequest is the request of any of the three methods that change a session's setting.
type setRequest struct {
	SessionID string `json:"sessionId"`
	ConfigID  string `json:"configId,omitempty"`
	Value     string `json:"value,omitempty"`
	ModelID   string `json:"modelId,omitempty"`
	ModeID    string `json:"modeId,omitempty"`
}

type promptRequest struct {
	SessionID string  `json:"sessionId"`
	Prompt    []block `json:"prompt"`
}

// block is a text or a picture.
type block struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

type promptReply struct {
	StopReason string
	Usage      *usage
	Meta       json.RawMessage `json:"_meta"`
}

// The reasons for which a turn stops.
const (
	stopEndTurn   = "end_turn"
	stopMaxTokens = "max_tokens"
	stopRefusal   = "refusal"
	stopCancelled = "cancelled"
)

// usage is counted in tokens. InputTokens leaves out the cached ones, and OutputTokens those of thought.
type usage struct {
	TotalTokens, InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens int
}

// readPromptReply drops counts that cannot be read as a whole, since a sum of the rest would be false.
func readPromptReply(result json.RawMessage) (reply promptReply) {
	_ = decode(result, &reply) // it then has no reason to stop, which is no answer
	var told struct {
		Usage struct {
			TotalTokens, InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens *uint
		}
	}
	err := json.Unmarshal(result, &told)
	hasCounts := cmp.Or(told.Usage.TotalTokens, told.Usage.InputTokens, told.Usage.OutputTokens) != nil
	if err != nil || !hasCounts {
		reply.Usage = nil
	}
	return reply
}

func (u usage) total() int {
	return cmp.Or(u.TotalTokens, u.InputTokens+u.OutputTokens+u.ThoughtTokens+u.CachedReadTokens+u.CachedWriteTokens)
}

// The kinds of update that a round reads.
const (
	updateUserText = "user_message_chunk"
	updateText     = "agent_message_chunk"
	updateThought  = "agent_thought_chunk"
	updateNewCall  = "tool_call"
	updateCall     = "tool_call_update"
	updateUsage    = "usage_update"
	updateMode     = "current_mode_update"
	updateConfig   = "config_option_update"
)

// update is one piece of news of a session. The tool call of a permission request has the same fields.
type update struct {
	SessionUpdate string
	MessageID     string
	// Content is a block for a chunk, and a list for a tool call.
	Content json.RawMessage

	ToolCallID, Title, Name, Kind, Status string
	RawInput, RawOutput                   json.RawMessage
	Locations                             []struct{ Path string }

	// Cost is the session's so far.
	Cost *struct {
		Amount   float64
		Currency string
	}
	CurrentModeID string
	ConfigOptions []configOption
	Meta          json.RawMessage `json:"_meta"`
}

// isOutput is true for what the model has given.
func (u *update) isOutput() bool {
	return u.SessionUpdate == updateText || u.SessionUpdate == updateThought || u.SessionUpdate == updateNewCall
}

// text is that of a chunk.
func (u *update) text() string {
	var content struct{ Text string }
	_ = decode(u.Content, &content) // a picture has none
	return content.Text
}

// callContent is one part of what a tool call shows: a text, or the change of a file.
type callContent struct {
	Content struct{ Text string }
	Path    string
}

func (u *update) callContents() (contents []callContent) {
	_ = decode(u.Content, &contents) // most updates have none
	return contents
}

type permissionRequest struct {
	SessionID string
	ToolCall  update
	Options   []permissionOption
}

type permissionOption struct{ OptionID, Kind string }

type permissionReply struct {
	Outcome struct {
		Outcome  string `json:"outcome"`
		OptionID string `json:"optionId,omitempty"`
	} `json:"outcome"`
}

// choosing takes the first option of a kind, since a later one may also switch the mode. With none, it cancels the request.
func (r *permissionRequest) choosing(kind string) (reply permissionReply) {
	i := slices.IndexFunc(r.Options, func(option permissionOption) bool { return option.Kind == kind })
	if i < 0 {
		return cancelledPermission()
	}
	reply.Outcome.Outcome = "selected"
	reply.Outcome.OptionID = r.Options[i].OptionID
	return reply
}

func cancelledPermission() (reply permissionReply) {
	reply.Outcome.Outcome = "cancelled"
	return reply
}
