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
		Type, Role      string
		Content, Output joinedText
	}
	Tools []struct {
		Name  string
		Tools []struct{ Name string }
	}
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
		message := Message{Role: item.Role, Text: string(item.Content)}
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

func (responsesAPI) writeReply(w io.Writer, reply Reply, newID func() string) {
	id := newID()
	writeEvent(w, "response.created", `"response":{"id":%q}`, id)
	if reply.Text != "" {
		const message = `"item":{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`
		writeEvent(w, "response.output_item.added", message, id, quote(""))
		writeEvent(w, "response.output_text.delta", `"delta":%s`, quote(reply.Text))
		writeEvent(w, "response.output_item.done", message, id, quote(reply.Text))
	}
	for _, tool := range reply.Tools {
		names := fmt.Sprintf(`"name":%q`, tool.Name)
		namespace, name, hasNamespace := strings.Cut(tool.Name, ".")
		if hasNamespace {
			names = fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, name)
		}
		writeEvent(w, "response.output_item.done", `"item":{"type":"function_call","call_id":%q,%s,"arguments":%s}`, newID(), names, quote(string(tool.Args)))
	}
	writeEvent(w, "response.completed", `"response":{"id":%q,"usage":{"input_tokens":10,"output_tokens":2,"total_tokens":12}}`, id)
}
