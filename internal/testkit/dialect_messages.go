package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
)

// messagesAPI is Anthropic's Messages API, which Claude Code speaks.
type messagesAPI struct{}

type messagesRequest struct {
	Model    string
	System   joinedText
	Messages []struct {
		Role    string
		Content contentBlocks
	}
	Tools []struct{ Name string }
}

type contentBlock struct {
	Type, Text string
	// Content is that of a tool's result.
	Content joinedText
	// Source is that of a picture.
	Source struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

// contentBlocks is a list of blocks, or a string that stands for one block of text.
type contentBlocks []contentBlock

func (b *contentBlocks) UnmarshalJSON(raw []byte) error {
	if raw[0] == '[' {
		return json.Unmarshal(raw, (*[]contentBlock)(b))
	}
	*b = contentBlocks{{Type: "text"}}
	return json.Unmarshal(raw, &(*b)[0].Text)
}

func (messagesAPI) readRequest(body io.Reader) (Request, error) {
	var wire messagesRequest
	err := json.NewDecoder(body).Decode(&wire)
	request := Request{Model: wire.Model, Messages: []Message{{Role: "system", Text: string(wire.System)}}}
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	for _, message := range wire.Messages {
		text := ""
		for _, block := range message.Content {
			text += block.Text
			if block.Type == "image" {
				request.Pictures = append(request.Pictures, dataURL(block.Source.MediaType, block.Source.Data))
			}
			if block.Type == "tool_result" {
				request.Messages = append(request.Messages, Message{Role: "tool", Text: string(block.Content)})
			}
		}
		if text != "" || message.Role == "assistant" {
			request.Messages = append(request.Messages, Message{Role: message.Role, Text: text})
		}
	}
	return request, err
}

func messagesUsage(reply Reply) string {
	return fmt.Sprintf(`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":2}`, reply.promptTokens()-reply.Cached, reply.Cached)
}

func (messagesAPI) writeStart(w io.Writer, reply Reply, replyID string) {
	writeEvent(w, "message_start", `"message":{"id":"msg_%s","type":"message","role":"assistant","model":"m","content":[],%s}`, replyID, messagesUsage(reply))
	if reply.Text != "" {
		writeEvent(w, "content_block_start", `"index":0,"content_block":{"type":"text","text":""}`)
		writeEvent(w, "content_block_delta", `"index":0,"delta":{"type":"text_delta","text":%s}`, quote(reply.Text))
	}
}

func (messagesAPI) writeEnd(w io.Writer, reply Reply, _ string, newID func() string) {
	index := 0
	if reply.Text != "" {
		writeEvent(w, "content_block_stop", `"index":0`)
		index++
	}
	stopReason := "end_turn"
	for _, tool := range reply.Tools {
		stopReason = "tool_use"
		writeEvent(w, "content_block_start", `"index":%d,"content_block":{"type":"tool_use","id":%q,"name":%q,"input":{}}`, index, newID(), tool.Name)
		writeEvent(w, "content_block_delta", `"index":%d,"delta":{"type":"input_json_delta","partial_json":%s}`, index, quote(string(tool.Args)))
		writeEvent(w, "content_block_stop", `"index":%d`, index)
		index++
	}
	reasons := map[string]string{"length": "max_tokens", "content_filter": "refusal"}
	writeEvent(w, "message_delta", `"delta":{"stop_reason":%q},%s`, cmp.Or(reasons[reply.Finish], stopReason), messagesUsage(reply))
	writeEvent(w, "message_stop", "")
}

func (messagesAPI) errorBody(reply Reply) string {
	names := map[int]string{400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, cmp.Or(names[reply.Status], "api_error"), quote(reply.Text))
}
