package schema

import (
	"errors"
	"slices"
	"strings"

	"de-run/internal/api"
)

// describingKeywords reject nothing. The last few are OpenAPI's.
var describingKeywords = []string{
	"id", "title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "definitions",
	"format", "contentEncoding", "contentMediaType", "contentSchema",
	"example", "nullable", "discriminator", "xml", "externalDocs", "components",
}

// limitKeywords has the names that zod and pydantic give to limits, and the keywords for them.
var limitKeywords = map[string]string{
	"min": "minimum, minLength or minItems", "ge": "minimum", "gte": "minimum", "gt": "exclusiveMinimum",
	"max": "maximum, maxLength or maxItems", "le": "maximum", "lte": "maximum", "lt": "exclusiveMaximum",
}

// findMistake refuses a schema that is valid, but passes answers which its author meant to reject.
// The standard ignores every key that it does not know, so an example of the answer is a schema that anything fits.
func (d *document) findMistake() error {
	if d.root.rejectsAll {
		return errors.New("no answer fits the schema false")
	}
	if !judgesAnything(d.root.source) && slices.ContainsFunc(d.root.source.children, saysSomething) {
		return errors.New(`it has no keyword such as "type" or "required", so any answer would fit`)
	}
	for _, r := range d.rules {
		for _, member := range r.source.children {
			if err := d.checkKey(member); err != nil {
				return err
			}
		}
	}
	return nil
}

func judgesAnything(source *value) bool {
	return slices.ContainsFunc(judgingKeywords, func(keyword string) bool { return source.members[keyword] != nil })
}

// saysSomething is false for the keys that a schema for any value at all may have.
func saysSomething(member *value) bool {
	return !slices.Contains([]string{"$schema", "$id", "$comment"}, member.key)
}

// checkKey refuses an unknown key that was meant as a keyword or as a property. Any other is a note, and does no harm.
func (d *document) checkKey(member *value) error {
	key := member.key
	isKeyword := slices.Contains(judgingKeywords, key) || slices.Contains(describingKeywords, key) || strings.HasPrefix(key, "$")
	// Tools add keys such as x-order and tsType.
	isExtension := strings.HasPrefix(key, "x-") || strings.HasSuffix(key, "Type")
	isReferredTo := d.bySource[member] != nil
	if isKeyword || isExtension || isReferredTo {
		return nil
	}
	if meant := limitKeywords[key]; meant != "" && member.kind == numberKind {
		return member.parent.errorf("unknown keyword %s; did you mean %s?", quote(key), meant)
	}
	siblings := member.parent.members
	// Too many ordinary words are one letter from "if" or "not".
	meant := api.Closest(key, judgingKeywords)
	if len(meant) > len("not") && siblings[meant] == nil {
		return member.parent.errorf("unknown keyword %s; did you mean %q?", quote(key), meant)
	}
	if describesAProperty(member) || !judgesAnything(member.parent) && siblings["description"] == nil {
		return member.parent.errorf(`%s is no keyword, and would be ignored; a property goes under "properties"`, quote(key))
	}
	return nil
}

// describesAProperty is true of "string", ["string"] and {"type": "string"}.
func describesAProperty(member *value) bool {
	switch {
	case member.kind == arrayKind && len(member.children) == 1:
		return describesAProperty(member.children[0])
	case member.members["type"] != nil:
		return isKindName(member.members["type"].text)
	}
	return isKindName(member.text)
}
