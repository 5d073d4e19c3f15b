package api

import (
	"encoding/json"
	"strings"
)

// Engine is a program and the profile to drive it with.
type Engine struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Protocol is ProtocolACP, or empty for the API of OpenCode 1. Its key keeps away the builds that speak only that.
	Protocol string `json:"protocol,omitempty"`
	// Args are the caller's own, from an --engine that is a command.
	Args Arguments `json:"args,omitempty"`
}

// ProtocolACP is the Agent Client Protocol. It is also the Name of an engine that the caller gave as a command.
const ProtocolACP = "acp"

// Choice is the value of --engine that names an agent, as it is typed in a shell. It is "" for an engine that is no agent.
func (e Engine) Choice() string {
	switch {
	case e.Protocol == "":
		return ""
	case e.Name != ProtocolACP:
		return e.Name
	}
	words := append([]string{e.Path}, e.Args.List()...)
	for i, word := range words {
		// No one way of quoting these suits every shell.
		if strings.ContainsAny(word, "'\"$`\n") {
			return "'acp:COMMAND'"
		}
		if word == "" || strings.ContainsAny(word, " \t|&;<>\\") {
			words[i] = `"` + word + `"`
		}
	}
	return "'acp:" + strings.Join(words, " ") + "'"
}

// Arguments are those of a command. Each ends with a NUL, which none can hold, so that two Engines can be compared with ==.
type Arguments string

// NewArguments takes words that hold no NUL.
func NewArguments(words []string) Arguments {
	if len(words) == 0 {
		return ""
	}
	return Arguments(strings.Join(words, "\x00") + "\x00")
}

// List returns the words.
func (a Arguments) List() []string {
	words := strings.Split(string(a), "\x00")
	return words[:len(words)-1]
}

// MarshalJSON writes a list of strings.
func (a Arguments) MarshalJSON() ([]byte, error) { return json.Marshal(a.List()) }

// UnmarshalJSON reads a list of strings.
func (a *Arguments) UnmarshalJSON(raw []byte) error {
	var words []string
	err := json.Unmarshal(raw, &words)
	*a = NewArguments(words)
	return err
}
