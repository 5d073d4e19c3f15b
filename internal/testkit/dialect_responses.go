package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// responsesAPI is OpenAI's Responses API, which Codex speaks. A tool in a namespace is named NAMESPACE.TOOL.
type responsesAPI struct{}

type responsesRequest struct {
	Model        string
	Instructions string
	Input        []struct {
		Type, Role string
		Content    responsesContent
		Output     joinedText
	}
	Tools []struct {
		Name  string
		Tools []struct{ Name string }
	}
}

// responsesContent is a string, or a list of parts.
type responsesContent struct {
	text     joinedText
	pictures []string
}

func (c *responsesContent) UnmarshalJSON(raw []byte) error {
	var parts []struct {
		Picture string `json:"image_url"`
	}
	_ = json.Unmarshal(raw, &parts) // a string has no parts
	for _, part := range parts {
		if part.Picture != "" {
			c.pictures = append(c.pictures, part.Picture)
		}
	}
	return c.text.UnmarshalJSON(raw)
}

func (responsesAPI) readRequest(body io.Reader) (Request, error) {
	var wire responsesRequest
	err := json.NewDecoder(body).Decode(&wire)
	request := Request{Model: wire.Model, Messages: []Message{{Role: "system", Text: wire.Instructions}}}
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, tool.Name)
		for _, inner := range tool.Tools {
			request.Tools = append(request.Tools, tool.Name+"."+inner.Name)
		}
	}
	for _, item := range wire.Input {
		message := Message{Role: item.Role, Text: string(item.Content.text)}
		request.Pictures = append(request.Pictures, item.Content.pictures...)
		switch item.Type {
		case "function_call":
			message = Message{Role: "assistant"}
		case "function_call_output":
			message = Message{Role: "tool", Text: string(item.Output)}
		}
		request.Messages = append(request.Messages, message)
	}
	return request, err
}

const responsesMessage = `"item":{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`

func (responsesAPI) writeStart(w io.Writer, reply Reply, replyID string) {
	writeEvent(w, "response.created", `"response":{"id":%q}`, replyID)
	if reply.Text != "" {
		writeEvent(w, "response.output_item.added", responsesMessage, replyID, quote(""))
		writeEvent(w, "response.output_text.delta", `"delta":%s`, quote(reply.Text))
	}
}

func (responsesAPI) writeEnd(w io.Writer, reply Reply, replyID string, newID func() string) {
	if reply.Text != "" {
		writeEvent(w, "response.output_item.done", responsesMessage, replyID, quote(reply.Text))
	}
	for _, tool := range reply.Tools {
		names := fmt.Sprintf(`"name":%q`, tool.Name)
		namespace, name, hasNamespace := strings.Cut(tool.Name, ".")
		if hasNamespace {
			names = fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, name)
		}
		writeEvent(w, "response.output_item.done", `"item":{"type":"function_call","call_id":%q,%s,"arguments":%s}`, newID(), names, quote(string(tool.Args)))
	}
	usage := fmt.Sprintf(`"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":2,"total_tokens":%d}`,
		reply.promptTokens(), reply.Cached, reply.promptTokens()+2)
	reasons := map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}
	if reason := reasons[reply.Finish]; reason != "" {
		writeEvent(w, "response.incomplete", `"response":{"id":%q,"status":"incomplete","incomplete_details":{"reason":%q},%s}`, replyID, reason, usage)
		return
	}
	writeEvent(w, "response.completed", `"response":{"id":%q,%s}`, replyID, usage)
}

func (responsesAPI) errorBody(reply Reply) string { return openAIError(reply) }
