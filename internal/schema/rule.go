package schema

import "math/big"

// rule is one schema or subschema, compiled. It has the keywords of every draft, whichever one the schema
// names: a keyword that was passed over would let a wrong answer be ok.
type rule struct {
	source   *value
	resource *resource

	// rejectsAll is the schema false.
	rejectsAll bool
	kinds      []kind
	// choices come from enum and const.
	choices []choice

	multipleOf *value
	bounds     []bound

	length  countRange
	pattern *pattern

	prefixItems      []*rule
	laterItems       *rule
	unevaluatedItems *rule
	itemCount        countRange
	uniqueItems      bool
	contains         *rule
	containsCount    countRange

	properties            map[string]*rule
	patternProperties     []patternRule
	additionalProperties  *rule
	unevaluatedProperties *rule
	propertyNames         *rule
	propertyCount         countRange
	required              []string
	dependencies          []dependency

	references          []*reference
	allOf, anyOf, oneOf []*rule
	not                 *rule
	condition           *rule
	then, otherwise     *rule
}

// choice is a set of values, of which the answer must be one.
type choice struct {
	digests map[digest]bool
	// wanted names the values in a problem.
	wanted string
}

// bound is a minimum or a maximum.
type bound struct {
	limit              *value
	isUpper, exclusive bool
}

func (b bound) admits(number *big.Rat) bool {
	order := number.Cmp(b.limit.number)
	if order == 0 {
		return !b.exclusive
	}
	return (order < 0) == b.isUpper
}

func (b bound) operator() string {
	operator := ">"
	if b.isUpper {
		operator = "<"
	}
	if !b.exclusive {
		operator += "="
	}
	return operator
}

// countRange has nil for an end that is open.
type countRange struct{ min, max *int }

type patternRule struct {
	pattern *pattern
	rule    *rule
}

// dependency is what an object must also meet once it has a key. Its rule may be nil.
type dependency struct {
	key      string
	required []string
	rule     *rule
}

// sameValueRules are the rules that judge the same value as this one does.
func (r *rule) sameValueRules() (rules []*rule) {
	for _, ref := range r.references {
		rules = append(rules, ref.target)
	}
	for _, dependency := range r.dependencies {
		rules = append(rules, dependency.rule)
	}
	rules = append(rules, r.allOf...)
	rules = append(rules, r.anyOf...)
	rules = append(rules, r.oneOf...)
	return append(rules, r.not, r.condition, r.then, r.otherwise)
}
