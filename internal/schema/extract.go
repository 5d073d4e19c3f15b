package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Extract finds the answer's JSON and tests it. The problem is for the model and the caller alike.
func Extract(answer string, schema json.RawMessage) (output json.RawMessage, problem string) {
	resolved, err := resolve(schema)
	if err != nil {
		return nil, err.Error()
	}
	raw, err := locate(answer)
	var value any
	if err == nil {
		err = json.Unmarshal(raw, &value)
	}
	if err == nil {
		err = resolved.Validate(value)
	}
	if err != nil {
		return nil, api.Clip(err.Error(), 500)
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // it has just been parsed
	return compact.Bytes(), ""
}

// locate picks one value by its place, never by whether it fits: an example
// that fits must not stand in for a result that does not. It is the whole
// answer, else the last fenced JSON, else the longest object or array in the prose.
func locate(answer string) (json.RawMessage, error) {
	if json.Valid([]byte(answer)) {
		return json.RawMessage(answer), nil
	}
	if text, found := lastFenced(answer); found {
		return json.RawMessage(text), nil
	}
	var best json.RawMessage
	longest, problem := 0, errors.New("no JSON found")
	for rest := answer; ; {
		start := strings.IndexAny(rest, "{[")
		if start < 0 {
			return best, problem
		}
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(rest[start:])).Decode(&value)
		// A broken value is skipped whole, or a piece of it could pass for the answer.
		length := len(value)
		if err != nil {
			length = bracketed(rest[start:])
		}
		link := rest[start] == '[' && strings.HasPrefix(rest[start+length:], "(")
		if length >= longest && !link {
			best, longest, problem = value, length, err
		}
		rest = rest[start+length:]
	}
}

// fence matches blocks in every language, or the end of one would be taken for the start of the next.
var fence = regexp.MustCompile("(?ms)^[ \t]*```([^\n`]*)\n(.*?)(?:```[ \t\r]*$|\\z)")

// lastFenced returns the last block that is meant as JSON, even if it is broken.
// A bare number or string may be a command's output, and counts only when there is nothing else.
func lastFenced(answer string) (text string, found bool) {
	for _, block := range slices.Backward(fence.FindAllStringSubmatch(answer, -1)) {
		label, body := strings.ToLower(strings.TrimSpace(block[1])), strings.TrimSpace(block[2])
		switch {
		case strings.HasPrefix(label, "json") || label == "" && strings.IndexAny(body, "{[") == 0:
			return body, true
		case label == "" && !found && json.Valid([]byte(body)):
			text, found = body, true
		}
	}
	return text, found
}

// bracketed is the length of text up to the bracket that closes its first, or all of it.
func bracketed(text string) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
