package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// dialect is a model API other than Chat.
type dialect interface {
	// readRequest reduces a request's body to its tools and messages. The result of a tool gets the role "tool".
	readRequest(body io.Reader) (Request, error)
	// writeStart streams a reply up to the last of its text, which is where a stream stalls or breaks.
	writeStart(w io.Writer, reply Reply, replyID string)
	// writeEnd streams the rest. newID gives each tool call an ID of its own.
	writeEnd(w io.Writer, reply Reply, replyID string, newID func() string)
	// errorBody is the body of a reply that has a Status.
	errorBody(reply Reply) string
}

// handler serves each API at its own path. Chat has every other path.
func (m *Model) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", m.serve)
	mux.Handle("POST /v1/responses", m.serveDialect(responsesAPI{}))
	mux.Handle("POST /v1/messages", m.serveDialect(messagesAPI{}))
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, `{"input_tokens":10}`) })
	mux.HandleFunc("POST /v1beta/models/{action}", m.serveGemini)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			http.Error(w, "this proxy refuses every tunnel", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (m *Model) serveDialect(api dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := api.readRequest(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.At = time.Now()
		request.Key = cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		modelInPath, _, _ := strings.Cut(r.PathValue("action"), ":")
		request.Model = cmp.Or(request.Model, modelInPath)
		reply := inOfferedTools(m.Answer(request), request)
		if reply.Finish != "reset" && !awaitGate(r, reply.Gate) {
			return
		}
		if reply.Status != 0 {
			writeError(w, reply, api.errorBody(reply))
			return
		}
		m.streamDialect(w, r, api, reply)
	}
}

func (m *Model) streamDialect(w http.ResponseWriter, r *http.Request, api dialect, reply Reply) {
	newID := func() string { return fmt.Sprint("call_", m.serial.Add(1)) }
	replyID := newID()
	w.Header().Set("Content-Type", "text/event-stream")
	api.writeStart(w, reply, replyID)
	switch {
	case reply.Stall:
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case reply.Finish == "reset":
		w.(http.Flusher).Flush()
		awaitGate(r, reply.Gate)
		panic(http.ErrAbortHandler)
	case reply.Finish != "cut":
		api.writeEnd(w, reply, replyID, newID)
	}
}

func dataURL(mediaType, base64 string) string { return "data:" + mediaType + ";base64," + base64 }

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
