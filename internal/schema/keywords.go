package schema

import (
	"cmp"
	"math"
	"slices"

	"de-run/internal/api"
)

// judgingKeywords are the keywords that can reject a value.
var judgingKeywords = []string{
	"type", "enum", "const",
	"multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
	"minLength", "maxLength", "pattern",
	"items", "prefixItems", "additionalItems", "unevaluatedItems", "minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains",
	"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames", "minProperties", "maxProperties",
	"required", "dependencies", "dependentRequired", "dependentSchemas",
	"$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
}

func isKindName(name string) bool {
	return slices.Contains([]kind{nullKind, booleanKind, numberKind, integerKind, stringKind, arrayKind, objectKind}, kind(name))
}

// keywordReader fills in one rule from its source. It keeps the first error, and reads on.
type keywordReader struct {
	doc  *document
	rule *rule
	err  error
}

func (k *keywordReader) fail(err error) { k.err = cmp.Or(k.err, err) }

// get returns a keyword's value, or nil. A null is a keyword left out, as some generators write it.
func (k *keywordReader) get(keyword string) *value {
	found := k.rule.source.members[keyword]
	if found == nil || found.kind == nullKind {
		return nil
	}
	return found
}

// expect returns nil for a value that is missing or of another kind.
func (k *keywordReader) expect(found *value, wanted kind) *value {
	if found != nil && !found.hasKind(wanted) {
		k.fail(found.errorf("got %s, want %s", found.kind, wanted))
		return nil
	}
	return found
}

func (k *keywordReader) children(found *value, wanted kind) []*value {
	if k.expect(found, wanted) == nil {
		return nil
	}
	return found.children
}

func (k *keywordReader) texts(found *value) (texts []string) {
	for _, item := range k.children(found, arrayKind) {
		k.expect(item, stringKind)
		texts = append(texts, item.text)
	}
	return texts
}

func (k *keywordReader) count(keyword string) *int {
	found := k.expect(k.get(keyword), integerKind)
	if found == nil {
		return nil
	}
	if found.number.Sign() < 0 {
		k.fail(found.errorf("got %s, want 0 or more", found.raw))
	}
	if !found.number.Num().IsInt64() {
		return new(math.MaxInt)
	}
	return new(int(found.number.Num().Int64()))
}

func (k *keywordReader) subrule(found *value) *rule {
	if found == nil {
		return nil
	}
	compiled, err := k.doc.compileRule(found, k.rule.resource)
	k.fail(err)
	return compiled
}

func (k *keywordReader) subrules(found *value) (rules []*rule) {
	for _, item := range k.children(found, arrayKind) {
		rules = append(rules, k.subrule(item))
	}
	return rules
}

func (k *keywordReader) pattern(source string, at *value) *pattern {
	compiled, err := compilePattern(source)
	if err != nil {
		k.fail(at.errorf("%v", err))
	}
	return compiled
}

func (k *keywordReader) readDefinitions() {
	for _, keyword := range []string{"$defs", "definitions"} {
		for _, definition := range k.children(k.get(keyword), objectKind) {
			k.subrule(definition)
		}
	}
}

func (k *keywordReader) readReferences() {
	for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		address := k.expect(k.get(keyword), stringKind)
		if address != nil {
			k.rule.references = append(k.rule.references, &reference{source: address})
		}
	}
}

func (k *keywordReader) readScalarKeywords() {
	r := k.rule
	k.readKinds()
	enum := k.expect(k.get("enum"), arrayKind)
	if enum != nil {
		r.choices = append(r.choices, newChoice("one of "+enum.raw, enum.children...))
	}
	constant := r.source.members["const"]
	if constant != nil {
		r.choices = append(r.choices, newChoice(constant.raw, constant))
	}
	r.multipleOf = k.expect(k.get("multipleOf"), numberKind)
	if r.multipleOf != nil && r.multipleOf.number.Sign() <= 0 {
		k.fail(r.multipleOf.errorf("got %s, want a number above 0", r.multipleOf.raw))
	}
	k.readBounds("minimum", "exclusiveMinimum")
	k.readBounds("maximum", "exclusiveMaximum")
	r.length = countRange{min: k.count("minLength"), max: k.count("maxLength")}
	source := k.expect(k.get("pattern"), stringKind)
	if source != nil {
		r.pattern = k.pattern(source.text, source)
	}
}

func (k *keywordReader) readKinds() {
	found := k.get("type")
	if found == nil {
		return
	}
	names := []string{found.text}
	if found.kind != stringKind {
		names = k.texts(found)
	}
	for _, name := range names {
		if !isKindName(name) {
			k.fail(found.errorf("unknown type %s", api.Clip(name, 40)))
		}
		if !slices.Contains(k.rule.kinds, kind(name)) {
			k.rule.kinds = append(k.rule.kinds, kind(name))
		}
	}
}

func newChoice(wanted string, values ...*value) choice {
	digests := map[digest]bool{}
	for _, v := range values {
		digests[v.digest()] = true
	}
	return choice{digests: digests, wanted: api.Clip(wanted, 200)}
}

func (k *keywordReader) readBounds(keyword, exclusiveKeyword string) {
	isUpper := keyword == "maximum"
	exclusive := k.get(exclusiveKeyword)
	// In draft 4 the exclusive keyword is a boolean, which qualifies the other.
	limit := k.expect(k.get(keyword), numberKind)
	if limit != nil {
		k.rule.bounds = append(k.rule.bounds, bound{limit: limit, isUpper: isUpper, exclusive: exclusive.isTrue()})
	}
	if exclusive == nil || exclusive.kind == booleanKind {
		return
	}
	if k.expect(exclusive, numberKind) != nil {
		k.rule.bounds = append(k.rule.bounds, bound{limit: exclusive, isUpper: isUpper, exclusive: true})
	}
}

func (k *keywordReader) readArrayKeywords() {
	r := k.rule
	items := k.get("items")
	additionalItems := k.subrule(k.get("additionalItems"))
	r.prefixItems = k.subrules(k.get("prefixItems"))
	// Before draft 2020-12, a list under items is what prefixItems is now.
	switch {
	case items == nil || items.kind != arrayKind:
		r.laterItems = k.subrule(items)
	case r.prefixItems != nil:
		k.fail(items.errorf("beside prefixItems, items must be one schema"))
	default:
		r.prefixItems = k.subrules(items)
	}
	if r.prefixItems != nil && r.laterItems == nil {
		r.laterItems = additionalItems
	}
	r.unevaluatedItems = k.subrule(k.get("unevaluatedItems"))
	r.itemCount = countRange{min: k.count("minItems"), max: k.count("maxItems")}
	r.uniqueItems = k.expect(k.get("uniqueItems"), booleanKind).isTrue()
	r.contains = k.subrule(k.get("contains"))
	r.containsCount = countRange{min: cmp.Or(k.count("minContains"), new(1)), max: k.count("maxContains")}
}

func (k *keywordReader) readObjectKeywords() {
	r := k.rule
	r.properties = map[string]*rule{}
	for _, member := range k.children(k.get("properties"), objectKind) {
		r.properties[member.key] = k.subrule(member)
	}
	for _, member := range k.children(k.get("patternProperties"), objectKind) {
		r.patternProperties = append(r.patternProperties, patternRule{pattern: k.pattern(member.key, member), rule: k.subrule(member)})
	}
	r.additionalProperties = k.subrule(k.get("additionalProperties"))
	r.unevaluatedProperties = k.subrule(k.get("unevaluatedProperties"))
	r.propertyNames = k.subrule(k.get("propertyNames"))
	r.propertyCount = countRange{min: k.count("minProperties"), max: k.count("maxProperties")}
	r.required = k.texts(k.get("required"))
	for _, keyword := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		for _, member := range k.children(k.get(keyword), objectKind) {
			if member.kind == arrayKind {
				r.dependencies = append(r.dependencies, dependency{key: member.key, required: k.texts(member)})
			} else {
				r.dependencies = append(r.dependencies, dependency{key: member.key, rule: k.subrule(member)})
			}
		}
	}
}

func (k *keywordReader) readCombinations() {
	r := k.rule
	r.allOf = k.subrules(k.get("allOf"))
	r.anyOf = k.alternatives("anyOf")
	r.oneOf = k.alternatives("oneOf")
	r.not = k.subrule(k.get("not"))
	r.condition = k.subrule(k.get("if"))
	r.then = k.subrule(k.get("then"))
	r.otherwise = k.subrule(k.get("else"))
}

// alternatives refuses an empty list, which no answer could fit.
func (k *keywordReader) alternatives(keyword string) []*rule {
	found := k.get(keyword)
	rules := k.subrules(found)
	if found != nil && len(rules) == 0 {
		k.fail(found.errorf("the list is empty"))
	}
	return rules
}
