package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// kind is a value's type, by its name in JSON Schema.
type kind string

const (
	nullKind    kind = "null"
	booleanKind kind = "boolean"
	numberKind  kind = "number"
	stringKind  kind = "string"
	arrayKind   kind = "array"
	objectKind  kind = "object"
	// integerKind is only ever asked for. A value that has it is of numberKind.
	integerKind kind = "integer"
)

// value is a part of an answer or of a schema. Unlike what encoding/json gives, it has exact
// numbers, ordered keys, a place to name in a problem, and an address to remember a verdict by.
type value struct {
	kind kind
	// raw is the value as it was written.
	raw string
	// text is set for a string, and number for a number.
	text   string
	number *big.Rat
	// children are an array's items or an object's members, in order.
	children []*value
	members  map[string]*value

	parent *value
	// key is the value's name or index in its parent.
	key string

	cachedDigest *digest
}

// maxNumberSize bounds a number's digits and its exponent, since exact arithmetic on 1e999999999 would not end.
const maxNumberSize = 1000

func parseValue(text string) (*value, error) {
	// This pass gives the usual errors, and bounds the depth.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	root := &value{}
	return root, root.read(decoder, text)
}

func (v *value) read(decoder *json.Decoder, document string) error {
	start := decoder.InputOffset()
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case nil:
		v.kind = nullKind
	case bool:
		v.kind = booleanKind
	case string:
		v.kind = stringKind
		v.text = token
	case json.Number:
		v.kind = numberKind
		err = v.setNumber(string(token))
	case json.Delim:
		err = v.readChildren(decoder, document, token)
	}
	v.raw = strings.TrimLeft(document[start:decoder.InputOffset()], " \t\r\n:,")
	return err
}

func (v *value) setNumber(literal string) error {
	_, exponentText, hasExponent := strings.Cut(strings.ToLower(literal), "e")
	exponent, err := strconv.Atoi(exponentText)
	exponentFits := !hasExponent || (err == nil && -maxNumberSize <= exponent && exponent <= maxNumberSize)
	if !exponentFits || len(literal) > maxNumberSize {
		return v.errorf("the number %s is out of range", api.Clip(literal, 40))
	}
	v.number, _ = new(big.Rat).SetString(literal) // the decoder has checked its form
	return nil
}

func (v *value) readChildren(decoder *json.Decoder, document string, opening json.Delim) error {
	v.kind = arrayKind
	if opening == '{' {
		v.kind = objectKind
		v.members = map[string]*value{}
	}
	for decoder.More() {
		child := &value{parent: v, key: strconv.Itoa(len(v.children))}
		if v.kind == objectKind {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			child.key = key.(string)
		}
		if err := child.read(decoder, document); err != nil {
			return err
		}
		if err := v.add(child); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

// add refuses a key with two different values, of which the caller's parser might take the one that was not judged.
func (v *value) add(child *value) error {
	earlier := v.members[child.key]
	if earlier != nil {
		if !earlier.equals(child) {
			return v.errorf("the key %s is given twice", quote(child.key))
		}
		return nil
	}
	v.children = append(v.children, child)
	if v.kind == objectKind {
		v.members[child.key] = child
	}
	return nil
}

// child returns the member or item that a segment of a JSON pointer names, or nil.
func (v *value) child(key string) *value {
	index, err := strconv.Atoi(key)
	if v.kind == arrayKind && err == nil && 0 <= index && index < len(v.children) {
		return v.children[index]
	}
	return v.members[key]
}

func (v *value) hasKind(wanted kind) bool {
	return v.kind == wanted || (wanted == integerKind && v.kind == numberKind && v.number.IsInt())
}

func (v *value) isTrue() bool { return v != nil && v.raw == "true" }

func (v *value) isContainer() bool { return v.kind == arrayKind || v.kind == objectKind }

// digest is the same for equal values, whatever the order of their keys and the spelling of their numbers.
type digest [sha256.Size]byte

func (v *value) digest() digest {
	if v.cachedDigest != nil {
		return *v.cachedDigest
	}
	content := []byte(v.kind)
	children := v.children
	switch v.kind {
	case booleanKind:
		content = append(content, v.raw...)
	case stringKind:
		content = append(content, v.text...)
	case numberKind:
		content = append(content, v.number.RatString()...)
	case objectKind:
		children = slices.SortedFunc(slices.Values(children), func(a, b *value) int { return strings.Compare(a.key, b.key) })
	}
	for _, child := range children {
		childDigest := child.digest()
		content = strconv.AppendQuote(content, child.key)
		content = append(content, childDigest[:]...)
	}
	v.cachedDigest = new(digest(sha256.Sum256(content)))
	return *v.cachedDigest
}

func (v *value) equals(other *value) bool { return v.digest() == other.digest() }

// errorf says what is wrong with the value, after its place unless it is the whole.
func (v *value) errorf(format string, args ...any) error {
	var path []string
	for at := v; at.parent != nil; at = at.parent {
		path = append(path, at.key)
	}
	if len(path) == 0 {
		return fmt.Errorf(format, args...)
	}
	slices.Reverse(path)
	return fmt.Errorf("at /%s: %s", api.Clip(strings.Join(path, "/"), 120), fmt.Sprintf(format, args...))
}

func quote(text string) string { return strconv.Quote(api.Clip(text, 60)) }
