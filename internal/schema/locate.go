package schema

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// maxAnswerBytes is far above what a model writes in one reply.
const maxAnswerBytes = 4 << 20

// standing is how clearly a piece of an answer is offered as its value.
type standing int

const (
	// inProse is inside a sentence, where brackets are usually code: argv[1], Item[], "- [ ]".
	inProse standing = iota
	// doubtful stands alone, but may be a quoted file or a command's output. It counts only if nothing else stands alone.
	doubtful
	// alone has a fence or whole lines to itself.
	alone
)

// candidate is a piece of an answer that is JSON, or is meant to be.
type candidate struct {
	text     string
	standing standing
	// isOnlyShown marks an example or a quotation, which is never the answer by itself.
	isOnlyShown bool
}

// locate returns the one value that an answer offers. It goes by place and never by fit, since an example that
// fits must not stand in for a result that does not. In doubt it fails, which costs only the round of repair.
func locate(answer string) (*value, error) {
	if len(answer) > maxAnswerBytes {
		return nil, errors.New("the reply is larger than 4 MiB")
	}
	candidates := findCandidates(strings.TrimPrefix(answer, "\ufeff"))
	if len(candidates) == 0 {
		return nil, errors.New("no JSON found")
	}
	best := slices.MaxFunc(candidates, func(a, b candidate) int { return int(a.standing - b.standing) })
	if best.standing == inProse {
		return nil, errors.New("no JSON stands alone, outside any sentence")
	}
	chosen, err := parseValue(best.text)
	if err != nil {
		return nil, err
	}
	isOffered := false
	parts := map[digest]bool{}
	collectDigests(chosen, parts)
	for _, other := range candidates {
		rival, err := parseValue(other.text)
		if err != nil && other.standing == best.standing {
			return nil, err
		}
		if err != nil {
			continue
		}
		if rival.equals(chosen) {
			isOffered = isOffered || (other.standing != inProse && !other.isOnlyShown)
			continue
		}
		// Prose may quote a part of the value, to explain it.
		if other.standing == best.standing || (resembles(rival, chosen) && !parts[rival.digest()]) {
			return nil, errors.New("there are several JSON values, and only one can be the answer")
		}
	}
	if !isOffered {
		return nil, errors.New("no JSON is given as the answer, only as an example or a quotation")
	}
	return chosen, nil
}

func collectDigests(v *value, digests map[digest]bool) {
	digests[v.digest()] = true
	for _, child := range v.children {
		collectDigests(child, digests)
	}
}

// resembles reports whether a value that does not stand alone could be another version of the chosen one.
func resembles(other, chosen *value) bool {
	if other.kind == objectKind && chosen.kind == objectKind {
		sharesKey := func(member *value) bool { return chosen.members[member.key] != nil }
		return slices.ContainsFunc(other.children, sharesKey) || (len(chosen.children) == 0 && len(other.children) > 0)
	}
	if chosen.kind != arrayKind || len(other.children) == 0 {
		return false
	}
	// A list of numbers in prose is an index or a footnote.
	item := other.children[0]
	if other.kind != arrayKind || item.kind == numberKind {
		return false
	}
	return len(chosen.children) == 0 || chosen.children[0].kind == item.kind
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }
