// Package schema finds the JSON value in a model's answer, and judges it by a JSON Schema.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Check reports why a schema cannot be used.
func Check(raw json.RawMessage) error {
	_, err := resolve(raw)
	return err
}

func resolve(raw json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(raw, &schema); err != nil {
		return nil, err
	}
	// With no loader, a $ref to anything outside the schema is an error and never a fetch.
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	if err := usable(&schema); err != nil {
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
// could fit, and a $ref that leads back to itself, which would overflow the
// stack and take the supervisor down with all its tasks.
func usable(root *jsonschema.Schema) error {
	g := graph{named: map[string]*jsonschema.Schema{}, next: map[*jsonschema.Schema][]*jsonschema.Schema{}, done: map[*jsonschema.Schema]bool{}}
	if err := g.add(root, "", false); err != nil {
		return err
	}
	base, _ := url.Parse(root.ID) // the library has parsed it, and every $ref
	for _, s := range g.all {
		for _, ref := range []string{s.Ref, s.DynamicRef} {
			if ref == "" {
				continue
			}
			target, _ := base.Parse(ref)
			if target.Host != base.Host || target.Path != base.Path || g.named[target.Fragment] == nil {
				return errors.New("cannot follow $ref " + ref)
			}
			g.next[s] = append(g.next[s], g.named[target.Fragment])
		}
	}
	if slices.ContainsFunc(g.all, g.circular) {
		return errors.New("circular $ref")
	}
	return nil
}

// graph joins each subschema to those that apply to the same value as it does.
type graph struct {
	all []*jsonschema.Schema
	// named has each by its JSON pointer, and by its anchors.
	named map[string]*jsonschema.Schema
	next  map[*jsonschema.Schema][]*jsonschema.Schema
	// done is false for those on the path that is being searched.
	done map[*jsonschema.Schema]bool
}

// add takes in s and all below it. Under an inner $id, names and refs mean something else.
func (g *graph) add(s *jsonschema.Schema, pointer string, inner bool) error {
	for _, name := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains(typeNames, name) {
			return errors.New("unknown type " + name)
		}
	}
	oldAnchor, isAnchor := strings.CutPrefix(s.ID, "#")
	if inner = inner || pointer != "" && s.ID != "" && !isAnchor; inner && s.Ref+s.DynamicRef != "" {
		return errors.New("a $ref under an inner $id is not supported")
	}
	g.all, g.named[pointer] = append(g.all, s), s
	for _, anchor := range []string{s.Anchor, s.DynamicAnchor, oldAnchor} {
		if anchor != "" && anchor[0] != '/' && !inner {
			g.named[anchor] = s
		}
	}
	for path, sub := range subschemas(s) {
		if keyword, _, _ := strings.Cut(path, "/"); slices.Contains(inPlace, keyword) {
			g.next[s] = append(g.next[s], sub)
		}
		if err := g.add(sub, pointer+"/"+path, inner); err != nil {
			return err
		}
	}
	return nil
}

func (g *graph) circular(s *jsonschema.Schema) bool {
	if done, seen := g.done[s]; seen {
		return !done
	}
	g.done[s] = false
	found := slices.ContainsFunc(g.next[s], g.circular)
	g.done[s] = true
	return found
}

var inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}

// subschemas has those directly below s, by their JSON pointer from it.
func subschemas(s *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "items": s.Items, "additionalItems": s.AdditionalItems,
		"contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems, "additionalProperties": s.AdditionalProperties,
		"propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties, "contentSchema": s.ContentSchema,
	}
	for keyword, list := range map[string][]*jsonschema.Schema{
		"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf, "prefixItems": s.PrefixItems, "items": s.ItemsArray,
	} {
		for i, sub := range list {
			all[fmt.Sprint(keyword, "/", i)] = sub
		}
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1")
	for keyword, group := range map[string]map[string]*jsonschema.Schema{
		"properties": s.Properties, "patternProperties": s.PatternProperties, "$defs": s.Defs, "definitions": s.Definitions,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, sub := range group {
			all[keyword+"/"+escape.Replace(name)] = sub
		}
	}
	maps.DeleteFunc(all, func(_ string, sub *jsonschema.Schema) bool { return sub == nil })
	return all
}
