package schema

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// resource is the whole schema, or a part with an $id of its own. References and anchors are relative to it.
type resource struct {
	address *url.URL
	source  *value
	anchors map[string]*rule
	// dynamicAnchors has $recursiveAnchor, of draft 2019-09, under the empty name.
	dynamicAnchors map[string]*rule
}

// reference is a $ref, a $dynamicRef or a $recursiveRef.
type reference struct {
	source *value
	target *rule
	// isDynamic means that the outermost resource with the dynamic anchor takes the place of target.
	isDynamic bool
	anchor    string
}

func (d *document) addResource(address *url.URL, source *value) *resource {
	added := &resource{address: address, source: source, anchors: map[string]*rule{}, dynamicAnchors: map[string]*rule{}}
	d.resources[address.String()] = added
	return added
}

// splitAddress resolves an address from a resource, and takes its fragment off.
func (r *resource) splitAddress(text string) (address *url.URL, fragment string, err error) {
	address, err = r.address.Parse(text)
	if err != nil {
		return nil, "", err
	}
	fragment = address.Fragment
	address.Fragment = ""
	address.RawFragment = ""
	return address, fragment, nil
}

// registerNames records the $id and the anchors by which references can reach a rule.
func (d *document) registerNames(r *rule) error {
	keywords := r.source.members
	id := keywords["$id"]
	if id == nil && d.draft == draft4 {
		id = keywords["id"]
	}
	if id != nil {
		address, anchor, err := r.resource.splitAddress(id.text)
		if err != nil {
			return id.errorf("%v", err)
		}
		if *address != *r.resource.address {
			r.resource = d.addResource(address, r.source)
		}
		// Before draft 2019-09, an anchor is the fragment of an $id.
		if anchor != "" {
			r.resource.anchors[anchor] = r
		}
	}
	anchor := keywords["$anchor"]
	if anchor != nil {
		r.resource.anchors[anchor.text] = r
	}
	dynamic := keywords["$dynamicAnchor"]
	if dynamic != nil {
		r.resource.anchors[dynamic.text] = r
		r.resource.dynamicAnchors[dynamic.text] = r
	}
	if keywords["$recursiveAnchor"].isTrue() && r.source == r.resource.source {
		r.resource.dynamicAnchors[""] = r
	}
	return nil
}

func (d *document) resolveReferences() error {
	// The list grows when a reference leads into a part that no keyword has compiled.
	for i := 0; i < len(d.rules); i++ {
		for _, ref := range d.rules[i].references {
			if err := d.resolve(ref, d.rules[i].resource); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *document) resolve(ref *reference, from *resource) error {
	address, fragment, err := from.splitAddress(ref.source.text)
	if err != nil {
		return ref.source.errorf("%v", err)
	}
	home := d.resources[address.String()]
	if home == nil {
		return ref.source.errorf("%s is outside the schema, and nothing is fetched", quote(ref.source.text))
	}
	ref.target = home.anchors[fragment]
	source := followPointer(home.source, fragment)
	if source != nil {
		ref.target, err = d.compileRule(source, home)
		if err != nil {
			return err
		}
	}
	if ref.target == nil {
		return ref.source.errorf("%s leads nowhere", quote(ref.source.text))
	}
	ref.anchor = fragment
	ref.isDynamic = ref.source.key != "$ref" && home.dynamicAnchors[fragment] == ref.target
	return nil
}

// followPointer returns nil for text that is not a JSON pointer, or that points at nothing.
func followPointer(from *value, pointer string) *value {
	segments := strings.Split(pointer, "/")
	if segments[0] != "" {
		return nil
	}
	for _, segment := range segments[1:] {
		from = from.child(strings.ReplaceAll(strings.ReplaceAll(segment, "~1", "/"), "~0", "~"))
		if from == nil {
			return nil
		}
	}
	return from
}

// refuseCircles refuses a rule that comes back to itself without going into a part of the value. No answer could be judged by it.
func (d *document) refuseCircles() error {
	onPath := map[*rule]bool{}
	cleared := map[*rule]bool{}
	var leadsToCircle func(*rule) bool
	leadsToCircle = func(r *rule) bool {
		if r == nil || cleared[r] {
			return false
		}
		if onPath[r] {
			return true
		}
		onPath[r] = true
		if slices.ContainsFunc(r.sameValueRules(), leadsToCircle) {
			return true
		}
		cleared[r] = true
		return false
	}
	if slices.ContainsFunc(d.rules, leadsToCircle) {
		return errors.New("circular $ref")
	}
	return nil
}
