package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Summary starts the text that the model gives when the engine compacts a session.
const Summary = "SUMMARY OF THE SESSION"

// SentAtHeader holds the time at which the stand-in made a call. On a busy machine the model reads a call long after that.
const SentAtHeader = "X-Sent-At"

// A marker names a registered script, or holds its replies as JSON for use by
// hand: @@[{"text":"hi"}]@@.
var marker = regexp.MustCompile(`(?s)@@(s\d+|\[.*?\])@@`)

// Model is a server on loopback that follows scripts. It speaks the Chat API, and those of dialect.go.
type Model struct {
	server  *httptest.Server
	scripts sync.Map
	serial  atomic.Int64
}

// NewModel starts a model.
func NewModel() *Model {
	m := &Model{}
	m.server = httptest.NewServer(m.handler())
	return m
}

// URL is the provider's base URL.
func (m *Model) URL() string { return m.server.URL + "/v1" }

// Close stops the model, stalled calls included.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Script registers replies.
func (m *Model) Script(replies ...Reply) *Script {
	s := &Script{Prompt: fmt.Sprintf("@@s%d@@", m.serial.Add(1)), replies: replies}
	m.scripts.Store(s.Prompt, s)
	return s
}

// Answer picks the reply to a request.
func (m *Model) Answer(r Request) Reply {
	calls := 0
	for _, msg := range slices.Backward(r.Messages) {
		found := marker.FindAllString(msg.Text, -1)
		// A tool's output may quote the marker of a child's script.
		if len(found) == 0 || msg.Role == "tool" {
			if msg.Role == "assistant" {
				calls++
			}
			continue
		}
		name := found[len(found)-1]
		if len(r.Tools) == 0 && strings.Contains(strings.ToLower(r.Messages[0].Text), "summar") {
			return m.summary(cmp.Or(newestPrompt(r), name))
		}
		if asksForTitle(r) {
			return Say("A title")
		}
		if s, ok := m.scripts.Load(name); ok {
			return s.(*Script).next(r)
		}
		var replies []Reply
		if err := json.Unmarshal([]byte(strings.Trim(name, "@")), &replies); err != nil {
			return Reply{Status: 400, Text: "bad script: " + err.Error()}
		}
		return replyToCall(replies, calls)
	}
	return Say("The scripted model has no script for this prompt.")
}

// asksForTitle finds the side call with which an agent names a session. It quotes the prompt, but is no part of the script.
func asksForTitle(r Request) bool {
	return len(r.Tools) == 0 && strings.Contains(strings.ToLower(r.Messages[0].Text+r.Last("user")), "title")
}

// summary carries a marker over the compaction.
func (m *Model) summary(name string) Reply {
	s, ok := m.scripts.Load(name)
	return Reply{Text: Summary + " " + name, Stall: ok && s.(*Script).stallsSummary()}
}

// newestPrompt is the last marker outside any summary. A request for a summary ends
// with the one before it, whose marker is stale if a prompt has come since.
func newestPrompt(r Request) (name string) {
	for _, msg := range r.Messages {
		for _, at := range marker.FindAllStringIndex(msg.Text, -1) {
			if msg.Role != "tool" && !strings.HasSuffix(msg.Text[:at[0]], Summary+" ") {
				name = msg.Text[at[0]:at[1]]
			}
		}
	}
	return name
}

type chatRequest struct {
	Model    string
	Messages []struct {
		Role    string
		Content chatContent
	}
	Tools []struct{ Function struct{ Name string } }
}

// chatContent is a string, or a list of parts.
type chatContent struct {
	text     string
	pictures []string
}

func (c *chatContent) UnmarshalJSON(raw []byte) error {
	if raw[0] != '[' {
		return json.Unmarshal(raw, &c.text)
	}
	var parts []struct {
		Text  string
		Image struct{ URL string } `json:"image_url"`
	}
	err := json.Unmarshal(raw, &parts)
	for _, p := range parts {
		c.text += p.Text
		if p.Image.URL != "" {
			c.pictures = append(c.pictures, p.Image.URL)
		}
	}
	return err
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	var chat chatRequest
	if err := json.NewDecoder(r.Body).Decode(&chat); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	req := Request{At: time.Now(), Model: chat.Model, Key: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if sentAt, err := time.Parse(time.RFC3339Nano, r.Header.Get(SentAtHeader)); err == nil {
		req.At = sentAt
	}
	for _, t := range chat.Tools {
		req.Tools = append(req.Tools, t.Function.Name)
	}
	for _, msg := range chat.Messages {
		req.Messages = append(req.Messages, Message{Role: msg.Role, Text: msg.Content.text})
		req.Pictures = append(req.Pictures, msg.Content.pictures...)
	}
	reply := inOfferedTools(m.Answer(req), req)
	if reply.Finish != "reset" && !awaitGate(r, reply.Gate) {
		return
	}
	if reply.Status == 0 {
		m.stream(w, r, reply)
		return
	}
	writeError(w, reply, openAIError(reply))
}

func openAIError(reply Reply) string {
	return fmt.Sprintf(`{"error":{"message":%s,"code":%s}}`, quote(reply.Text), quote(reply.Code))
}

func writeError(w http.ResponseWriter, reply Reply, body string) {
	if reply.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(reply.RetryAfter))
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = fmt.Fprint(w, body)
}

// awaitGate waits at a gate, and is false if the engine hangs up first.
func awaitGate(r *http.Request, gate <-chan struct{}) bool {
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
			return false
		}
	}
	return true
}

func (m *Model) stream(w http.ResponseWriter, r *http.Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(format string, args ...any) {
		_, _ = fmt.Fprintf(w, "data: "+format+"\n\n", args...)
	}
	if reply.Text != "" {
		send(`{"choices":[{"index":0,"delta":{"content":%s}}]}`, quote(reply.Text))
	}
	if reply.Stall {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return
	}
	finish := "stop"
	for i, t := range reply.Tools {
		finish = "tool_calls"
		send(`{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"id":"call_%d","type":"function","function":{"name":%s,"arguments":%s}}]}}]}`,
			i, m.serial.Add(1), quote(t.Name), quote(string(t.Args)))
	}
	if reply.Finish == "reset" {
		w.(http.Flusher).Flush()
		awaitGate(r, reply.Gate)
		panic(http.ErrAbortHandler)
	}
	if reply.Finish == "cut" {
		return
	}
	send(`{"choices":[{"index":0,"delta":{},"finish_reason":%s}],"usage":{"prompt_tokens":%d,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":%d}}}`,
		quote(cmp.Or(reply.Finish, finish)), reply.promptTokens(), reply.Cached)
	send("[DONE]")
}

func quote(s string) []byte {
	raw, _ := json.Marshal(s) // a string always encodes
	return raw
}
