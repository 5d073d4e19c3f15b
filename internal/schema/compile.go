package schema

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// draft orders the drafts of JSON Schema.
type draft int

const (
	draft4 draft = iota
	draft6
	draft7
	draft2019
	draft2020
)

// document is a whole schema, compiled.
type document struct {
	root  *rule
	draft draft
	// rules are in the order of compiling.
	rules     []*rule
	bySource  map[*value]*rule
	resources map[string]*resource
	// hasUnevaluated means that judging must keep track of the children that each rule has looked at.
	hasUnevaluated bool
}

func compile(raw json.RawMessage) (*document, error) {
	source, err := parseValue(string(raw))
	if err != nil {
		return nil, err
	}
	source = unwrap(source)
	doc := &document{bySource: map[*value]*rule{}, resources: map[string]*resource{}}
	doc.draft, err = draftOf(source)
	if err != nil {
		return nil, err
	}
	// The address is only a base for relative ones. Nothing is ever fetched.
	doc.root, err = doc.compileRule(source, doc.addResource(&url.URL{Scheme: "schema", Path: "/"}, source))
	if err != nil {
		return nil, err
	}
	if err := doc.resolveReferences(); err != nil {
		return nil, err
	}
	return doc, doc.refuseCircles()
}

// draftOf takes a draft's address with either scheme, and with or without its "#".
func draftOf(source *value) (draft, error) {
	declared := source.members["$schema"]
	if declared == nil {
		return draft2020, nil
	}
	_, address, _ := strings.Cut(strings.TrimRight(declared.text, "#/"), "://")
	switch strings.TrimPrefix(address, "www.") {
	case "json-schema.org/draft-04/schema":
		return draft4, nil
	case "json-schema.org/draft-06/schema":
		return draft6, nil
	case "json-schema.org/draft-07/schema":
		return draft7, nil
	case "json-schema.org/draft/2019-09/schema":
		return draft2019, nil
	case "json-schema.org/draft/2020-12/schema", "json-schema.org/schema":
		return draft2020, nil
	}
	if declared.raw == `""` {
		return draft2020, nil
	}
	return 0, fmt.Errorf("unknown draft %s in $schema", declared.raw)
}

// unwrap returns the schema inside what model providers take for structured output or for a tool,
// such as {"name": ..., "strict": true, "schema": {...}}. Any other value is returned as it is.
func unwrap(source *value) *value {
	var inner *value
	for _, member := range source.children {
		isLabel := slices.Contains([]string{"name", "title", "description", "strict"}, member.key)
		namesTheWrapper := member.key == "type" && (member.text == "json_schema" || member.text == "function")
		holdsSchema := slices.Contains([]string{"schema", "json_schema", "response_format", "function", "parameters", "input_schema", "inputSchema"}, member.key)
		switch {
		case isLabel || namesTheWrapper:
		case holdsSchema && member.kind == objectKind && inner == nil:
			inner = member
		default:
			return source
		}
	}
	if inner == nil {
		return source
	}
	return unwrap(inner)
}

// compileRule compiles a subschema once. outer is the resource that it lies in.
func (d *document) compileRule(source *value, outer *resource) (*rule, error) {
	known := d.bySource[source]
	if known != nil {
		return known, nil
	}
	r := &rule{source: source, resource: outer}
	d.bySource[source] = r
	d.rules = append(d.rules, r)
	if source.kind == booleanKind {
		r.rejectsAll = !source.isTrue()
		return r, nil
	}
	if source.kind != objectKind {
		return nil, source.errorf(`got %s, want a schema such as {"type": "string"}`, source.kind)
	}
	// Up to draft 7, a $ref hides the keywords beside it.
	onlyRefCounts := d.draft <= draft7 && source.members["$ref"] != nil
	if !onlyRefCounts {
		if err := d.registerNames(r); err != nil {
			return nil, err
		}
	}
	reader := &keywordReader{doc: d, rule: r}
	reader.readDefinitions()
	reader.readReferences()
	if !onlyRefCounts {
		reader.readScalarKeywords()
		reader.readArrayKeywords()
		reader.readObjectKeywords()
		reader.readCombinations()
	}
	d.hasUnevaluated = d.hasUnevaluated || r.unevaluatedItems != nil || r.unevaluatedProperties != nil
	return r, reader.err
}
