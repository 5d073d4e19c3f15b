//go:build unix

package compat

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"de-run/internal/testkit/assert"
)

// strictness is how much of a recorded output must stay as it was. The exit code always must.
type strictness string

const (
	// sameText is for output that is not JSON.
	sameText strictness = "text"
	// sameValues keeps every key and its value.
	sameValues strictness = "values"
	// sameOutcome keeps every key and its type, and the values of outcomeKeys. It is for what an engine has had a hand in.
	sameOutcome strictness = "outcome"
	// sameKeys keeps every key and its type. It is for what depends on the moment or the machine.
	sameKeys strictness = "keys"
	// sameExit keeps nothing of the output.
	sameExit strictness = "exit"
)

var outcomeKeys = []string{"task_id", "name", "status", "error_kind", "round", "prompt", "pending", "path"}

// breaks lists what got has lost or changed. What it adds is no break.
func (s strictness) breaks(path string, want, got any) []string {
	if s != sameValues && (want == nil || got == nil) {
		return nil
	}
	if reflect.TypeOf(want) != reflect.TypeOf(got) {
		return changed(path, want, got)
	}
	switch want := want.(type) {
	case map[string]any:
		return s.objectBreaks(path, want, got.(map[string]any))
	case []any:
		return s.listBreaks(path, want, got.([]any))
	}
	if s == sameValues && want != got {
		return changed(path, want, got)
	}
	return nil
}

func changed(path string, want, got any) []string {
	return []string{fmt.Sprintf("%s was %.300s and is now %.300s", path, fmt.Sprintf("%#v", want), fmt.Sprintf("%#v", got))}
}

func (s strictness) objectBreaks(path string, want, got map[string]any) (found []string) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, present := got[key]
		switch at := path + "." + key; {
		case !present:
			found = append(found, at+" is gone")
		case isMessage(want, key) && isInWords(value):
		case s == sameOutcome && slices.Contains(outcomeKeys, key):
			found = append(found, sameValues.breaks(at, want[key], value)...)
		default:
			found = append(found, s.breaks(at, want[key], value)...)
		}
	}
	return found
}

func (s strictness) listBreaks(path string, want, got []any) (found []string) {
	anyLength := s == sameKeys && (len(got) > 0 || len(want) == 0)
	if len(got) != len(want) && !anyLength {
		return []string{fmt.Sprintf("%s had %d items and now has %d", path, len(want), len(got))}
	}
	for i := range min(len(want), len(got)) {
		found = append(found, s.breaks(fmt.Sprintf("%s[%d]", path, i), want[i], got[i])...)
	}
	return found
}

// isMessage reports whether a key holds a sentence from the catalogue, whose words may change.
func isMessage(object map[string]any, key string) bool {
	_, isText := object[key].(string)
	_, hasFault := object["error_hint"]
	_, isBlocked := object["until"]
	return isText && (hasFault && (key == "error" || key == "error_hint") || isBlocked && key == "message")
}

// unworded matches what is shown for a code that the catalogue lacks, or for a value that a fault lacks.
var unworded = regexp.MustCompile(`^$|^[a-z]+\.[a-z_.]+ map\[|<no value>`)

func isInWords(value any) bool {
	text, isText := value.(string)
	return isText && !unworded.MatchString(text)
}

func TestComparisonsPassAdditionsAndFailTheRest(t *testing.T) {
	for _, c := range []struct {
		keep      strictness
		want, got string
		breaks    int
	}{
		{keep: sameValues, want: `{"a": 1}`, got: `{"a": 1, "b": 2}`},
		{keep: sameValues, want: `{"a": 1}`, got: `{"a": 2}`, breaks: 1},
		{keep: sameValues, want: `{"a": null}`, got: `{}`, breaks: 1},
		{keep: sameValues, want: `{"a": []}`, got: `{"a": null}`, breaks: 1},
		{keep: sameValues, want: `[1]`, got: `[1, 2]`, breaks: 1},
		{keep: sameValues, want: `{"error": "old", "error_hint": "old"}`, got: `{"error": "new", "error_hint": "new"}`},
		{keep: sameValues, want: `{"error": "old", "error_hint": "old"}`, got: `{"error": "task.cut map[]", "error_hint": null}`, breaks: 2},
		{keep: sameValues, want: `{"error": "a tool's"}`, got: `{"error": "other"}`, breaks: 1},
		{keep: sameOutcome, want: `[{"status": "ok", "tokens": 1}]`, got: `[{"status": "failed", "tokens": 2}]`, breaks: 1},
		{keep: sameKeys, want: `[{"a": 1, "b": 1}]`, got: `[{"a": 2, "b": null}, {}]`},
		{keep: sameKeys, want: `[{"a": 1, "b": 1}]`, got: `[{"a": "1"}]`, breaks: 2},
		{keep: sameKeys, want: `[{"a": 1}]`, got: `[]`, breaks: 1},
	} {
		values, err := decodeAll[any](c.want + c.got)
		assert.NoError(t, err)
		assert.Equal(t, fmt.Sprint(c.keep, " ", c.want, " ", c.got), len(c.keep.breaks("", values[0], values[1])), c.breaks)
	}
}
