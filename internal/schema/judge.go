package schema

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// The limits on judging one answer. A step is about one rule on one value.
const (
	maxSteps = 3_000_000
	// maxDepth bounds the rules that are open at once, and so the stack.
	maxDepth = 10_000
	// maxViolations is how many are named. The model has only one round to repair them all.
	maxViolations = 5
)

var errTooCostly = errors.New("the value is too large or too deep to be judged by this schema")

// violation is one way in which a value does not fit. Most are never shown, so the words are put together late.
type violation struct {
	at     *value
	format string
	args   []any
}

// verdict is the result of one rule on one value.
type verdict struct {
	violations []violation
	// evaluated holds the value's children that the rule has looked at. It is nil if no rule asks.
	evaluated map[*value]bool
}

func (v *verdict) fits() bool { return len(v.violations) == 0 }

func (v *verdict) reject(at *value, format string, args ...any) {
	v.addViolations(violation{at: at, format: format, args: args})
}

func (v *verdict) addViolations(violations ...violation) {
	room := maxViolations - len(v.violations)
	v.violations = append(v.violations, violations[:min(len(violations), room)]...)
}

func (v *verdict) markEvaluated(child *value) {
	if v.evaluated != nil {
		v.evaluated[child] = true
	}
}

// scope lists the resources that judging has passed through, innermost first.
type scope struct {
	resource *resource
	outer    *scope
}

// enter returns the same scope for a resource that it already has, so that a verdict in that scope can be reused.
func (s *scope) enter(entered *resource) *scope {
	for at := s; at != nil; at = at.outer {
		if at.resource == entered {
			return s
		}
	}
	return &scope{resource: entered, outer: s}
}

// question is a rule to try on a value.
type question struct {
	rule  *rule
	value *value
	scope *scope
}

// judge judges one answer.
type judge struct {
	doc *document
	// answered holds the verdicts of references. Without it, a recursive anyOf takes time that doubles with each level.
	answered        map[question]verdict
	steps, depth    int
	patternTimeLeft time.Duration
	// gaveUp is set at a limit. Every verdict is void from then on.
	gaveUp error
}

// judge returns nil if the value fits.
func (d *document) judge(answer *value) error {
	j := &judge{doc: d, answered: map[question]verdict{}, patternTimeLeft: timing.SchemaPatterns}
	result := j.try(d.root, answer, nil)
	if j.gaveUp != nil || result.fits() {
		return j.gaveUp
	}
	var problems []string
	for _, found := range result.violations {
		problems = append(problems, found.at.errorf(found.format, found.args...).Error())
	}
	return errors.New(strings.Join(slices.Compact(problems), "; "))
}

// spend counts work, and reports whether judging may go on.
func (j *judge) spend(steps int) bool {
	j.steps += steps
	if j.gaveUp == nil && (j.steps > maxSteps || j.depth > maxDepth) {
		j.gaveUp = errTooCostly
	}
	return j.gaveUp == nil
}

func (j *judge) try(r *rule, v *value, outer *scope) (result verdict) {
	if !j.spend(1 + len(v.children) + len(r.required) + len(r.dependencies) + len(v.text)/1000) {
		return result
	}
	j.depth++
	defer func() { j.depth-- }()
	if j.doc.hasUnevaluated && v.isContainer() {
		result.evaluated = map[*value]bool{}
	}
	q := question{rule: r, value: v, scope: outer.enter(r.resource)}
	checkKindAndChoices(q, &result)
	j.followReferences(q, &result)
	j.checkCombinations(q, &result)
	switch v.kind {
	case numberKind:
		checkNumber(q, &result)
	case stringKind:
		j.checkString(q, &result)
	case arrayKind:
		j.checkArray(q, &result)
	case objectKind:
		j.checkObject(q, &result)
	}
	return result
}

// merge adds the verdict of another rule on the same value.
func (j *judge) merge(result *verdict, other verdict) {
	result.addViolations(other.violations...)
	if j.spend(len(other.evaluated)) {
		maps.Copy(result.evaluated, other.evaluated)
	}
}

func checkKindAndChoices(q question, result *verdict) {
	if q.rule.rejectsAll {
		result.reject(q.value, "nothing is allowed here")
	}
	if len(q.rule.kinds) > 0 && !slices.ContainsFunc(q.rule.kinds, q.value.hasKind) {
		result.reject(q.value, "got %s, want %s", q.value.kind, kindList(q.rule.kinds))
	}
	for _, allowed := range q.rule.choices {
		if !allowed.digests[q.value.digest()] {
			result.reject(q.value, "got %.60s, want %s", q.value.raw, allowed.wanted)
		}
	}
}

type kindList []kind

func (l kindList) String() string {
	names := make([]string, len(l))
	for i := range l {
		names[i] = string(l[i])
	}
	return strings.Join(names, " or ")
}

func (j *judge) followReferences(q question, result *verdict) {
	for _, ref := range q.rule.references {
		referred := question{rule: ref.targetIn(q.scope), value: q.value, scope: q.scope}
		answer, isKnown := j.answered[referred]
		if !isKnown {
			answer = j.try(referred.rule, referred.value, referred.scope)
			j.answered[referred] = answer
		}
		j.merge(result, answer)
	}
}

func (ref *reference) targetIn(s *scope) *rule {
	target := ref.target
	for at := s; at != nil && ref.isDynamic; at = at.outer {
		anchored := at.resource.dynamicAnchors[ref.anchor]
		if anchored != nil {
			target = anchored
		}
	}
	return target
}

func (j *judge) checkCombinations(q question, result *verdict) {
	r := q.rule
	for _, part := range r.allOf {
		j.merge(result, j.try(part, q.value, q.scope))
	}
	j.tryAlternatives(q, r.anyOf, result)
	fitting := j.tryAlternatives(q, r.oneOf, result)
	if fitting > 1 {
		result.reject(q.value, "fits %d choices of oneOf, want only one", fitting)
	}
	if r.not != nil {
		forbidden := j.try(r.not, q.value, q.scope)
		if forbidden.fits() {
			result.reject(q.value, "must not fit %.100s", r.not.source.raw)
		}
	}
	if r.condition == nil {
		return
	}
	branch := r.otherwise
	condition := j.try(r.condition, q.value, q.scope)
	if condition.fits() {
		j.merge(result, condition)
		branch = r.then
	}
	if branch != nil {
		j.merge(result, j.try(branch, q.value, q.scope))
	}
}

// tryAlternatives counts those that fit. With none, it names the first violation of each.
func (j *judge) tryAlternatives(q question, alternatives []*rule, result *verdict) (fitting int) {
	var failures verdict
	for _, alternative := range alternatives {
		tried := j.try(alternative, q.value, q.scope)
		if tried.fits() {
			fitting++
			j.merge(result, tried)
		} else {
			failures.addViolations(tried.violations[0])
		}
	}
	if fitting == 0 && len(alternatives) > 0 {
		result.reject(q.value, "fits none of its %d alternatives", len(alternatives))
		result.addViolations(failures.violations...)
	}
	return fitting
}

func checkNumber(q question, result *verdict) {
	number := q.value.number
	divisor := q.rule.multipleOf
	if divisor != nil && !new(big.Rat).Quo(number, divisor.number).IsInt() {
		result.reject(q.value, "got %.60s, want a multiple of %s", q.value.raw, divisor.raw)
	}
	for _, b := range q.rule.bounds {
		if !b.admits(number) {
			result.reject(q.value, "got %.60s, want %s %s", q.value.raw, b.operator(), b.limit.raw)
		}
	}
}

func (j *judge) checkString(q question, result *verdict) {
	q.rule.length.check(utf8.RuneCountInString(q.value.text), "characters", q.value, result)
	p := q.rule.pattern
	if p != nil && !j.matches(p, q.value.text) {
		result.reject(q.value, "%.60s does not match the pattern %s", q.value.raw, p.source)
	}
}

func (j *judge) matches(p *pattern, text string) bool {
	if !j.spend(1) {
		return false
	}
	began := time.Now()
	matched, err := p.matches(text, j.patternTimeLeft)
	j.patternTimeLeft -= time.Since(began)
	if err != nil || j.patternTimeLeft <= 0 {
		j.gaveUp = fmt.Errorf("the pattern %s takes too long on %s", api.Clip(p.source, 100), quote(text))
	}
	return matched
}

func (c countRange) check(count int, unit string, at *value, result *verdict) {
	if c.min != nil && count < *c.min {
		result.reject(at, "got %d %s, want at least %d", count, unit, *c.min)
	}
	if c.max != nil && count > *c.max {
		result.reject(at, "got %d %s, want at most %d", count, unit, *c.max)
	}
}
