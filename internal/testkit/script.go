// Package testkit holds what the tests, the demo and the benchmark share: a
// scripted model, the pinned real engines, and scratch homes that keep an
// engine offline. The product never imports it.
package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Reply is what the scripted model does for one call.
type Reply struct {
	Text  string `json:"text,omitempty"`
	Tools []Tool `json:"tools,omitempty"`
	// Finish overrides the finish reason. "cut" ends the stream without one, and "reset" breaks its connection.
	Finish string `json:"finish,omitempty"`
	// Status, when set, answers with that HTTP error and Text as its message.
	Status     int    `json:"status,omitempty"`
	Code       string `json:"code,omitempty"`
	RetryAfter int    `json:"retry_after,omitempty"`
	// Tokens is the prompt size to report, 10 by default. Every reply adds 2.
	Tokens int `json:"tokens,omitempty"`
	// Cached is how many of Tokens the provider had in its cache.
	Cached int `json:"cached,omitempty"`
	// Stall sends Text, then nothing until the engine hangs up.
	Stall bool `json:"stall,omitempty"`
	// Gate holds the reply until it is closed. With "reset" it holds the break, after Text.
	Gate <-chan struct{} `json:"-"`
	// Compacting stalls the summary that follows this reply, and is closed when the engine asks for it.
	Compacting chan<- struct{} `json:"-"`
	// From, when set, makes the reply from the call. It may block.
	From func(Request) Reply `json:"-"`
	// Repeat gives this reply to every later call too.
	Repeat bool `json:"repeat,omitempty"`
}

func (r Reply) promptTokens() int { return cmp.Or(r.Tokens, 10) }

// Tool is one tool call.
type Tool struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

// InlinePrompt is a prompt that holds its replies. The model keeps no record of it, and any number of sessions can follow it at once.
func InlinePrompt(replies ...Reply) string {
	raw, err := json.Marshal(replies)
	if err != nil {
		panic(err)
	}
	return "@@" + string(raw) + "@@"
}

// Say replies with text.
func Say(text string) Reply { return Reply{Text: text} }

// Call replies with one tool call; args is anything that encodes as its input.
func Call(name string, args any) Reply {
	raw, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return Reply{Tools: []Tool{{Name: name, Args: raw}}}
}

// Args is the input of a tool whose fields are all strings.
type Args map[string]string

// Bash runs a command.
func Bash(command string) Reply {
	return Call("bash", Args{"command": command, "description": "scripted"})
}

// Write writes a file.
func Write(path, content string) Reply {
	return Call("write", Args{"filePath": path, "content": content})
}

// Read reads a file.
func Read(path string) Reply { return Call("read", Args{"filePath": path}) }

type taskArgs struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	Agent       string `json:"subagent_type"`
	Background  bool   `json:"background,omitempty"`
}

// Delegate starts a child session that follows the given prompt.
func Delegate(prompt string) Reply {
	return Call("task", taskArgs{Description: "child", Prompt: prompt, Agent: "general"})
}

// DelegateInBackground starts a child that the parent does not wait for. Its result comes as a new prompt.
func DelegateInBackground(prompt string) Reply {
	return Call("task", taskArgs{Description: "child", Prompt: prompt, Agent: "general", Background: true})
}

// Question asks the user, and offers the options A and B.
func Question(text string) Reply {
	const format = `{"questions":[{"question":%s,"header":"h","options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]}]}`
	return Call("question", json.RawMessage(fmt.Sprintf(format, quote(text))))
}

// Request is one call that the engine made to the model.
type Request struct {
	At         time.Time
	Model, Key string
	Tools      []string
	Messages   []Message
	// Pictures has the data URL of each picture in the conversation.
	Pictures []string
}

// Message is one message of a Request, reduced to its text.
type Message struct{ Role, Text string }

// Last is the text of the newest message with the given role.
func (r Request) Last(role string) string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == role {
			return m.Text
		}
	}
	return ""
}

// Script is a list of replies, used up by the calls whose conversation names it last.
type Script struct {
	// Prompt is the marker to put in a prompt.
	Prompt string

	mu         sync.Mutex
	replies    []Reply
	requests   []Request
	compacting chan<- struct{}
}

// Requests is the model's own record of the calls that this script answered.
func (s *Script) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Calls counts Requests.
func (s *Script) Calls() int { return len(s.Requests()) }

// TimesShown counts a text in each of Requests.
func (s *Script) TimesShown(text string) (counts []int) {
	for _, request := range s.Requests() {
		count := 0
		for _, message := range request.Messages {
			count += strings.Count(message.Text, text)
		}
		counts = append(counts, count)
	}
	return counts
}

func (s *Script) next(r Request) Reply {
	reply := s.takeReply(r)
	if reply.From != nil {
		return reply.From(r)
	}
	return reply
}

func (s *Script) takeReply(r Request) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	reply := replyToCall(s.replies, len(s.requests)-1)
	s.compacting = reply.Compacting
	return reply
}

func (s *Script) stallsSummary() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.compacting == nil {
		return false
	}
	close(s.compacting)
	s.compacting = nil
	return true
}

// replyToCall fails a call past the script's end, so that a call too many cannot pass for an answer.
func replyToCall(replies []Reply, call int) Reply {
	for i, r := range replies {
		if i == call || r.Repeat {
			return r
		}
	}
	return Reply{Status: 400, Text: "the script has no reply left"}
}
