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

// inputSchema describes a tool's input. Each field's jsonschema tag is the code of its description.
func inputSchema[In any](messages *view.Messages) *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[taskInput](): taskInputSchema(messages),
			// To list a task's keys again would double the listing.
			reflect.TypeFor[taskKeys]():  {Type: "object"},
			reflect.TypeFor[checkList](): {Type: "string"},
		},
	})
	if err != nil {
		panic(err) // the types are fixed, and a test lists every tool
	}
	// A harness may add keys of its own, and then check the input against this schema.
	schema.AdditionalProperties = nil
	for _, property := range schema.Properties {
		if property.Description != "" {
			property.Description = messages.Text(property.Description)
		}
		// Some providers refuse a list of types, such as ["null", "integer"].
		if len(property.Types) > 0 {
			property.Type = property.Types[len(property.Types)-1]
			property.Types = nil
		}
	}
	return schema
}

// decodeInput decodes a tool's arguments. A null is a key left out.
func decodeInput(raw json.RawMessage, schema *jsonschema.Schema, input any) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	err := decodeStrictly(raw, input)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return api.Usage("mcp.wrong_type", "key", typeErr.Field, "found", api.Clip(typeErr.Value, 40), "keys", shapeOf(schema))
	}
	if fault, ok := errors.AsType[*api.Fault](err); ok {
		return fault
	}
	if err != nil {
		return api.Usage("mcp.bad_input", "cause", api.Clip(strings.TrimPrefix(err.Error(), "json: "), 200), "keys", shapeOf(schema))
	}
	var given map[string]json.RawMessage
	_ = json.Unmarshal(raw, &given) // raw has just been decoded as an object
	for _, key := range schema.Required {
		if given[key] == nil || isNullOrEmptyList(given[key]) {
			return api.Usage("mcp.missing", "key", key, "keys", shapeOf(schema))
		}
	}
	return nil
}

// decodeStrictly refuses an unknown key. Only keyFilter may decide to ignore one.
func decodeStrictly(raw []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(target)
}

func isNullOrEmptyList(value json.RawMessage) bool {
	var list []json.RawMessage
	return json.Unmarshal(value, &list) == nil && len(list) == 0
}

// shapeOf is an input's keys and types in one line, for a hint.
func shapeOf(schema *jsonschema.Schema) string {
	if schema.Items != nil {
		return "[" + shapeOf(schema.Items) + "]"
	}
	if schema.Properties == nil {
		return schema.Type
	}
	var parts []string
	for _, key := range schema.PropertyOrder {
		parts = append(parts, key+": "+shapeOf(schema.Properties[key]))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
