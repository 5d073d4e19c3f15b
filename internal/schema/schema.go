// Package schema finds the JSON value in a model's answer, and judges it by a JSON Schema.
//
// The validator is our own, because neither library fits. google/jsonschema-go knows two drafts, and only Go's
// patterns. santhosh-tekuri/jsonschema compiles every metaschema when the program starts, which each command
// that only reads would pay for. Neither can bound its work. The tests hold ours to the verdicts of the second.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"

	"de-run/internal/api"
)

// maxProblemLength keeps a problem short enough for a prompt and for one line of a report.
const maxProblemLength = 500

// Prepare returns the schema that a caller meant, without any wrapper, or says why it cannot be used.
func Prepare(raw json.RawMessage) (json.RawMessage, error) {
	doc, err := compile(raw)
	if err != nil {
		return nil, err
	}
	if err := doc.findMistake(); err != nil {
		return nil, err
	}
	return json.RawMessage(doc.root.source.raw), nil
}

// Extract finds the answer's JSON and judges it. The problem is for the model and the caller alike.
// Extract does not look for mistakes in the schema, since a stored task must go on with the schema that it was given.
func Extract(answer string, schema json.RawMessage) (output json.RawMessage, problem string) {
	output, err := extract(answer, schema)
	if err != nil {
		return nil, api.Clip(err.Error(), maxProblemLength)
	}
	return output, ""
}

func extract(answer string, schema json.RawMessage) (json.RawMessage, error) {
	doc, err := compile(schema)
	if err != nil {
		return nil, err
	}
	found, err := locate(answer)
	if err != nil {
		return nil, err
	}
	// A weak model repeats the schema, which fits itself if it requires no key.
	if doc.root.source.members["properties"] != nil && found.equals(doc.root.source) {
		return nil, errors.New("the JSON is the schema itself, and not a value that fits it")
	}
	if err := doc.judge(found); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, []byte(found.raw))
	return compact.Bytes(), err
}
