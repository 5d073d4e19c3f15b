// Package reply tells an answer from a final reply that only looks like one. A weak model
// may write a tool call as text, which runs nothing, or end its turn with nothing but its thinking.
package reply

import (
	"encoding/json"
	"slices"
	"strings"
)

// Kind is what a final reply is.
type Kind int

const (
	// Answer is anything that is meant for the reader.
	Answer Kind = iota
	// WrittenCall is a reply that ends in the markup of a tool call.
	WrittenCall
	// OnlyThought is a reply with nothing outside its think blocks.
	OnlyThought
)

// KindOf goes by how the reply ends. Markup in code, or in a sentence that goes on after it, is text.
func KindOf(text string) Kind {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if json.Valid([]byte(text)) {
		return Answer
	}
	s := scanner{text: text}
	s.scan()
	switch {
	case s.endsInCall:
		return WrittenCall
	case s.hasMarkup && !s.hasSpeech:
		return OnlyThought
	}
	return Answer
}

// commonTools are the names that coding agents give their tools.
var commonTools = []string{"bash", "shell", "read", "write", "edit", "glob", "grep", "list", "task", "todowrite", "webfetch", "apply_patch"}

// IsBareCall reports whether the reply, or its last line, is a tool call as JSON with no markup around it.
// It is for tasks that did not ask for such JSON.
func IsBareCall(text string) bool {
	text = strings.TrimSpace(text)
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	return isCallAsJSON(text) || isCallAsJSON(lastLine)
}

func isCallAsJSON(text string) bool {
	var call map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &call) != nil || len(call) != 2 {
		return false
	}
	var name string
	if json.Unmarshal(call["name"], &name) != nil && json.Unmarshal(call["tool"], &name) != nil {
		return false
	}
	hasArguments := call["arguments"] != nil || call["parameters"] != nil
	return hasArguments && slices.Contains(commonTools, name)
}
