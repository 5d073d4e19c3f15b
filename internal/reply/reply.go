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

// IsBareCall reports whether the reply is, or ends in lines that are, tool calls as JSON with no markup around them.
// It is for tasks that did not ask for such JSON.
func IsBareCall(text string) bool {
	text = strings.TrimSpace(text)
	if json.Valid([]byte(text)) {
		return areCallsAsJSON(text)
	}
	// JSON on several lines indents all but its first and its last.
	lineStarts := []int{strings.LastIndex(text, "\n"), strings.LastIndex(text, "\n{"), strings.LastIndex(text, "\n[")}
	return slices.ContainsFunc(lineStarts, func(at int) bool { return areCallsAsJSON(text[at+1:]) })
}

// areCallsAsJSON takes one call, or a list of them.
func areCallsAsJSON(text string) bool {
	var list []json.RawMessage
	if json.Unmarshal([]byte(text), &list) != nil {
		return isCallAsJSON([]byte(text))
	}
	isNoCall := func(item json.RawMessage) bool { return !isCallAsJSON(item) }
	return len(list) > 0 && !slices.ContainsFunc(list, isNoCall)
}

func isCallAsJSON(text []byte) bool {
	var call map[string]json.RawMessage
	if json.Unmarshal(text, &call) != nil {
		return false
	}
	// Providers' own forms of a call add these keys, and may put the rest under "function".
	delete(call, "id")
	if string(call["type"]) == `"function"` {
		delete(call, "type")
	}
	if inner := call["function"]; inner != nil && len(call) == 1 {
		clear(call)
		_ = json.Unmarshal(inner, &call) // what is no object leaves no keys
	}
	var name string
	if json.Unmarshal(call["name"], &name) != nil && json.Unmarshal(call["tool"], &name) != nil {
		return false
	}
	hasArguments := call["arguments"] != nil || call["parameters"] != nil
	return len(call) == 2 && hasArguments && slices.Contains(commonTools, name)
}
