package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"de-run/internal/api"
	"de-run/internal/view"
)

// schemaOf describes an input. Each field's jsonschema tag is the code of its words.
func schemaOf[In any](words *view.Words) *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
	}})
	if err != nil {
		panic(err) // the types are fixed, and a test lists every tool
	}
	describe(schema, words)
	return schema
}

func describe(s *jsonschema.Schema, words *view.Words) {
	if s.Description != "" {
		s.Description = words.T(s.Description)
	}
	// Some providers refuse a list of types, such as ["null", "integer"].
	if n := len(s.Types); n > 0 {
		s.Type, s.Types = s.Types[n-1], nil
	}
	for _, property := range s.Properties {
		describe(property, words)
	}
	if s.Items != nil {
		describe(s.Items, words)
	}
}

// decode refuses an unknown key: an ignored "readonly" would let a task write. Null is a key left out.
func decode(raw json.RawMessage, schema *jsonschema.Schema, in any) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return api.Usage("mcp.wrong_type", "key", wrong.Field, "found", api.Clip(wrong.Value, 40), "keys", keys(schema))
	}
	if err != nil {
		return api.Usage("mcp.bad_input", "cause", api.Clip(strings.TrimPrefix(err.Error(), "json: "), 200), "keys", keys(schema))
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(raw, &given) // it has just been decoded
	for _, key := range schema.Required {
		var list []json.RawMessage
		if value := given[key]; value == nil || json.Unmarshal(value, &list) == nil && len(list) == 0 {
			return api.Usage("mcp.missing", "key", key, "keys", keys(schema))
		}
	}
	return nil
}

// keys is an input's shape in one line, for a hint.
func keys(s *jsonschema.Schema) string {
	if s.Items != nil {
		return "[" + keys(s.Items) + "]"
	}
	if s.Properties == nil {
		return s.Type
	}
	var parts []string
	for _, key := range s.PropertyOrder {
		parts = append(parts, key+": "+keys(s.Properties[key]))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
