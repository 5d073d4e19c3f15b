package testkit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// dialect is a model API other than Chat. It has a Reply's text, tools, gate and status, but none of the faults of a stream.
type dialect interface {
	// readRequest reduces a request's body to its tools and messages. The result of a tool gets the role "tool".
	readRequest(body io.Reader) (Request, error)
	// writeReply streams a reply. newID gives each tool call an ID of its own.
	writeReply(w io.Writer, reply Reply, newID func() string)
}

// handler serves each API at its own path. Chat has every other path.
func (m *Model) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", m.serve)
	mux.Handle("POST /v1/responses", m.serveDialect(responsesAPI{}))
	mux.Handle("POST /v1/messages", m.serveDialect(messagesAPI{}))
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, `{"input_tokens":10}`) })
	mux.HandleFunc("POST /v1beta/models/{action}", m.serveGemini)
	return mux
}

// Origin is the base URL for the Messages and Gemini APIs, whose clients add the version themselves.
func (m *Model) Origin() string { return m.server.URL }

func (m *Model) serveDialect(api dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := api.readRequest(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.At = time.Now()
		reply := m.Answer(request)
		if !awaitGate(r, reply.Gate) {
			return
		}
		if reply.Status != 0 {
			http.Error(w, fmt.Sprintf(`{"error":{"message":%s}}`, quote(reply.Text)), reply.Status)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		api.writeReply(w, reply, func() string { return fmt.Sprint("call_", m.serial.Add(1)) })
	}
}

func writeJSON(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, text)
}

// writeEvent writes a named event. Its data is an object with that name as its type, and then the members that format gives.
func writeEvent(w io.Writer, name, format string, args ...any) {
	members := fmt.Sprintf(format, args...)
	if members != "" {
		members = "," + members
	}
	_, _ = fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", name, name, members)
}

// joinedText is a string, or the texts of a list of parts with a newline between them.
type joinedText string

func (t *joinedText) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, (*string)(t))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(raw, &parts)
	var texts []string
	for _, part := range parts {
		texts = append(texts, part.Text)
	}
	*t = joinedText(strings.Join(texts, "\n"))
	return err
}
