package schema

// checkChild judges an item or a member by a rule, which may be nil.
func (j *judge) checkChild(q question, r *rule, child *value, result *verdict) {
	if r != nil {
		result.addViolations(j.try(r, child, q.scope).violations...)
		result.markEvaluated(child)
	}
}

// checkUnevaluated must come after every other keyword of its rule.
func (j *judge) checkUnevaluated(q question, r *rule, result *verdict) {
	for _, child := range q.value.children {
		if !result.evaluated[child] {
			j.checkChild(q, r, child, result)
		}
	}
}

func (j *judge) checkArray(q question, result *verdict) {
	r := q.rule
	items := q.value.children
	r.itemCount.check(len(items), "items", q.value, result)
	for i, item := range items {
		itemRule := r.laterItems
		if i < len(r.prefixItems) {
			itemRule = r.prefixItems[i]
		}
		j.checkChild(q, itemRule, item, result)
	}
	if r.uniqueItems {
		checkUnique(items, result)
	}
	if r.contains != nil {
		j.checkContains(q, result)
	}
	j.checkUnevaluated(q, r.unevaluatedItems, result)
}

func checkUnique(items []*value, result *verdict) {
	firstWith := map[digest]*value{}
	for _, item := range items {
		first := firstWith[item.digest()]
		if first != nil {
			result.reject(item, "repeats item %s", first.key)
			return
		}
		firstWith[item.digest()] = item
	}
}

func (j *judge) checkContains(q question, result *verdict) {
	fitting := 0
	for _, item := range q.value.children {
		tried := j.try(q.rule.contains, item, q.scope)
		if !tried.fits() {
			continue
		}
		fitting++
		if j.doc.draft >= draft2020 {
			result.markEvaluated(item)
		}
	}
	q.rule.containsCount.check(fitting, `items that fit "contains"`, q.value, result)
}

func (j *judge) checkObject(q question, result *verdict) {
	r := q.rule
	r.propertyCount.check(len(q.value.children), "keys", q.value, result)
	checkRequired(q.value, r.required, result)
	for _, dependency := range r.dependencies {
		if q.value.members[dependency.key] == nil || !j.spend(len(dependency.required)) {
			continue
		}
		checkRequired(q.value, dependency.required, result)
		if dependency.rule != nil {
			j.merge(result, j.try(dependency.rule, q.value, q.scope))
		}
	}
	for _, member := range q.value.children {
		if j.gaveUp != nil {
			return
		}
		j.checkMember(q, member, result)
	}
	j.checkUnevaluated(q, r.unevaluatedProperties, result)
}

func checkRequired(object *value, keys []string, result *verdict) {
	for _, key := range keys {
		if object.members[key] == nil {
			result.reject(object, "the required key %q is missing", key)
		}
	}
}

func (j *judge) checkMember(q question, member *value, result *verdict) {
	r := q.rule
	if r.propertyNames != nil {
		name := &value{kind: stringKind, raw: quote(member.key), text: member.key, parent: member.parent, key: member.key}
		result.addViolations(j.try(r.propertyNames, name, q.scope).violations...)
	}
	j.checkChild(q, r.properties[member.key], member, result)
	isDeclared := r.properties[member.key] != nil
	for _, byPattern := range r.patternProperties {
		if j.matches(byPattern.pattern, member.key) {
			isDeclared = true
			j.checkChild(q, byPattern.rule, member, result)
		}
	}
	if !isDeclared {
		j.checkChild(q, r.additionalProperties, member, result)
	}
}
