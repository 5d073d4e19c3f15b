package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// geminiAPI is Google's Gemini API, which Gemini CLI speaks.
type geminiAPI struct{}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             string
		FunctionResponse *struct {
			Response struct{ Output, Error string }
		}
	}
}

type geminiRequest struct {
	SystemInstruction geminiContent
	Contents          []geminiContent
	Tools             []struct{ FunctionDeclarations []struct{ Name string } }
}

func (m *Model) serveGemini(w http.ResponseWriter, r *http.Request) {
	_, action, _ := strings.Cut(r.PathValue("action"), ":")
	switch action {
	case "streamGenerateContent":
		m.serveDialect(geminiAPI{})(w, r)
	case "countTokens":
		writeJSON(w, `{"totalTokens":10}`)
	default:
		// A call that is not streamed is a side call, which wants an object and is no part of a script.
		writeJSON(w, geminiFrame(`{"text":"{}"}`))
	}
}

func (geminiAPI) readRequest(body io.Reader) (request Request, err error) {
	var wire geminiRequest
	err = json.NewDecoder(body).Decode(&wire)
	for _, group := range wire.Tools {
		for _, tool := range group.FunctionDeclarations {
			request.Tools = append(request.Tools, tool.Name)
		}
	}
	wire.SystemInstruction.Role = "system"
	for _, content := range append([]geminiContent{wire.SystemInstruction}, wire.Contents...) {
		text := ""
		for _, part := range content.Parts {
			text += part.Text
			if part.FunctionResponse != nil {
				result := part.FunctionResponse.Response
				request.Messages = append(request.Messages, Message{Role: "tool", Text: result.Output + result.Error})
			}
		}
		role := strings.Replace(content.Role, "model", "assistant", 1)
		if text != "" || role != "user" {
			request.Messages = append(request.Messages, Message{Role: role, Text: text})
		}
	}
	return request, err
}

func (geminiAPI) writeReply(w io.Writer, reply Reply, newID func() string) {
	var parts []string
	if reply.Text != "" {
		parts = append(parts, fmt.Sprintf(`{"text":%s}`, quote(reply.Text)))
	}
	for _, tool := range reply.Tools {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"id":%q,"name":%q,"args":%s}}`, newID(), tool.Name, tool.Args))
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", geminiFrame(strings.Join(parts, ",")))
}

func geminiFrame(parts string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + parts + `]},"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":2,"totalTokenCount":12}}`
}
