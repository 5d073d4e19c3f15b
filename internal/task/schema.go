package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"de-run/internal/api"
)

// CheckSchema reports why a schema cannot be used.
func CheckSchema(raw json.RawMessage) error {
	_, err := resolve(raw)
	return err
}

func resolve(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, err
	}
	if err := usable(&schema); err != nil {
		return nil, err
	}
	// With no loader, a $ref to anything outside the schema is an error and never a fetch.
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	// The library names a draft that it does not know only when it validates.
	if err := resolved.Validate(nil); err != nil && strings.HasPrefix(err.Error(), "cannot validate version") {
		return nil, err
	}
	return resolved, nil
}

var typeNames = []string{"", "null", "boolean", "object", "array", "number", "string", "integer"}

// usable refuses what the library accepts: a misspelt type, which no answer
// could fit, and a $ref that leads back to itself, which would overflow the stack.
func usable(root *jsonschema.Schema) error {
	var err error
	var visit func(s *jsonschema.Schema)
	visit = func(s *jsonschema.Schema) {
		if s == nil || err != nil {
			return
		}
		for _, name := range append([]string{s.Type}, s.Types...) {
			if !slices.Contains(typeNames, name) {
				err = errors.New("unknown type " + name)
			}
		}
		if circular(root, s, nil) {
			err = errors.New("circular $ref")
		}
		for _, group := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions} {
			for _, sub := range group {
				visit(sub)
			}
		}
		for _, sub := range slices.Concat(inPlace(s), s.PrefixItems, s.ItemsArray, []*jsonschema.Schema{s.Items, s.AdditionalProperties, s.Contains}) {
			visit(sub)
		}
	}
	visit(root)
	return err
}

// inPlace lists the subschemas that apply to the same value as s.
func inPlace(s *jsonschema.Schema) []*jsonschema.Schema {
	return slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else})
}

func circular(root, s *jsonschema.Schema, path []*jsonschema.Schema) bool {
	if s == nil || slices.Contains(path, s) {
		return s != nil
	}
	next := append(inPlace(s), root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")], root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")])
	if s.Ref == "#" {
		next = append(next, root)
	}
	return slices.ContainsFunc(next, func(sub *jsonschema.Schema) bool { return circular(root, sub, append(path, s)) })
}

var fence = regexp.MustCompile("(?ms)^[ \t]*```(?i:json[c5]?)?[ \t]*\r?\n(.*?)^[ \t]*```")

// extract finds the answer's JSON and tests it. The problem is for the model and the caller alike.
func extract(answer string, schema json.RawMessage) (output json.RawMessage, problem string) {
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
	for _, block := range slices.Backward(fence.FindAllStringSubmatch(answer, -1)) {
		if text := strings.TrimSpace(block[1]); json.Valid([]byte(text)) || strings.IndexAny(text, "{[") == 0 {
			return json.RawMessage(text), nil
		}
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
		if length >= longest {
			best, longest, problem = value, length, err
		}
		rest = rest[start+length:]
	}
}

// bracketed is the length of text up to the bracket that closes its first, or all of it.
func bracketed(text string) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
