package main

import (
	"cmp"
	"slices"
)

// keptReplies bounds what a call sends, so that a round's cost grows only in step with its length.
const keptReplies = 40

// history is the messages that the model is shown: every prompt since the last summary, and the newest replies.
type history []*message

func (h *history) add(messages ...*message) {
	for _, m := range messages {
		if m.isFinishedSummary() {
			*h = nil
		}
		*h = append(*h, m)
		h.dropOldestReply()
	}
}

func (m *message) isFinishedSummary() bool { return m.Info.Summary && m.Info.Finish != "" }

func (m *message) isReply() bool { return m.Info.Role == roleAssistant && !m.Info.Summary }

func (h *history) dropOldestReply() {
	replies := 0
	for i, m := range slices.Backward(*h) {
		if m.isReply() {
			replies++
		}
		if replies > keptReplies {
			*h = slices.Delete(*h, i, i+1)
			return
		}
	}
}

func (h history) chat(system string) []chatMessage {
	chat := []chatMessage{{Role: "system", Content: system}}
	for _, m := range h {
		said := chatMessage{Role: m.Info.Role, Content: m.text(), pictures: m.pictures()}
		var results []chatMessage
		for _, p := range m.Parts {
			if p.Type == partTool {
				said.ToolCalls = append(said.ToolCalls, toolCall{ID: p.CallID, Type: "function", Function: function{Name: p.Tool, Arguments: string(p.State.Input)}})
				results = append(results, chatMessage{Role: "tool", ToolCallID: p.CallID, Content: p.State.result()})
			}
		}
		if said.Content != "" || len(results) > 0 {
			chat = append(chat, said)
			chat = append(chat, results...)
		}
	}
	return chat
}

func (s toolState) result() string {
	if s.Status == callRunning {
		return "[Tool execution was interrupted]"
	}
	return cmp.Or(s.Error, s.Output)
}
