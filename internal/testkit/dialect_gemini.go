package testkit

import (
	"cmp"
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
		InlineData       *struct{ MimeType, Data string }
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
		writeJSON(w, geminiLastFrame(Reply{}, `{"text":"{}"}`))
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
			if part.InlineData != nil {
				request.Pictures = append(request.Pictures, dataURL(part.InlineData.MimeType, part.InlineData.Data))
			}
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

func (geminiAPI) writeStart(w io.Writer, reply Reply, _ string) {
	if reply.Text != "" {
		_, _ = fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[{"text":%s}]}}]}`+"\n\n", quote(reply.Text))
	}
}

func (geminiAPI) writeEnd(w io.Writer, reply Reply, _ string, newID func() string) {
	var parts []string
	for _, tool := range reply.Tools {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"id":%q,"name":%q,"args":%s}}`, newID(), tool.Name, tool.Args))
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", geminiLastFrame(reply, strings.Join(parts, ",")))
}

func geminiLastFrame(reply Reply, parts string) string {
	reasons := map[string]string{"length": "MAX_TOKENS", "content_filter": "SAFETY"}
	return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":%q}],`+
		`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":2,"totalTokenCount":%d}}`,
		parts, cmp.Or(reasons[reply.Finish], "STOP"), reply.promptTokens(), reply.Cached, reply.promptTokens()+2)
}

func (geminiAPI) errorBody(reply Reply) string {
	names := map[int]string{400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q}}`, reply.Status, quote(reply.Text), cmp.Or(names[reply.Status], "INTERNAL"))
}
