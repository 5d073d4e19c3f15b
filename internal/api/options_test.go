package api

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func optionByKey(t *testing.T, options []*Option, key string) *Option {
	t.Helper()
	for _, option := range options {
		if option.Key == key {
			return option
		}
	}
	t.Fatalf("there is no option %s", key)
	return nil
}

// parseFlags takes words of the form key=value.
func parseFlags(t *testing.T, words string) (flags FlagValues) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		key, text, _ := strings.Cut(word, "=")
		option := optionByKey(t, TaskOptions(), key)
		assert.NoError(t, flags.Add(FlagValue{Option: option, Flag: option.Flag, Text: text}))
	}
	return flags
}

func faultCode(err error) string {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault.Code
	}
	return ""
}

func TestOnlyChosenOptionsAreStored(t *testing.T) {
	for flags, want := range map[string]string{
		"":           `{"timeout":900}`,
		"check=make": `{"check":"make","timeout":900,"rounds":3}`,
		"rounds=5":   `{"timeout":900}`,
		"model=a/b model=c/d max_tokens=100_000 timeout=010": `{"model":"c/d","timeout":10,"max_tokens":100000}`,
	} {
		input := parseFlags(t, flags).Input()
		assert.NoError(t, input.ApplyRules())
		stored, err := json.Marshal(input.Options)
		assert.NoError(t, err)
		if string(stored) != want {
			t.Errorf("%q is stored as %s, want %s. An older supervisor refuses a key that it does not know, "+
				"so give a new option omitempty, and make it an *int if it has a default", flags, stored, want)
		}
	}
}

func TestDeclaredRulesAreEnforced(t *testing.T) {
	for flags, want := range map[string]string{
		"timeout=0":                "usage.timeout",
		"timeout=31536001":         "usage.timeout",
		"timeout=31536000":         "",
		"check=make rounds=0":      "usage.positive",
		"rounds=0":                 "",
		"max_steps=-1":             "usage.positive",
		"max_steps=0":              "",
		"setup=make":               "usage.needs",
		"setup=make worktree=true": "",
	} {
		input := parseFlags(t, flags).Input()
		assert.Equal(t, flags, faultCode(input.ApplyRules()), want)
	}
}

func TestAFlagThatNoTaskUsesIsRefused(t *testing.T) {
	flags := parseFlags(t, "rounds=3")
	unchecked := flags.Input()
	checked := parseFlags(t, "check=make").Input()
	assert.Equal(t, "no task has a check", faultCode(flags.CheckUsed([]TaskInput{unchecked})), "usage.needs")
	assert.NoError(t, flags.CheckUsed([]TaskInput{unchecked, checked}))
}

// sampleOptions has the types and ranges that Options may use, whether or not it does.
type sampleOptions struct {
	Paths []string `json:"extra_paths"`
	Tries *int     `json:"tries" default:"3" min:"0"`
	Share int      `json:"share" min:"2" max:"5"`
}

func TestListsAndOptionalNumbersAreNotSharedBetweenCopies(t *testing.T) {
	options := declaredOptions(reflect.TypeFor[sampleOptions]())
	paths := optionByKey(t, options, "extra_paths")
	tries := optionByKey(t, options, "tries")
	assert.Equal(t, "flag", paths.Flag, "extra-paths")
	assert.Equal(t, "repeatable", paths.Repeatable, true)

	var fromFlags sampleOptions
	assert.NoError(t, parseInto(&fromFlags.Paths, "a"))
	assert.NoError(t, parseInto(&fromFlags.Paths, "b,c"))
	tries.setDefault(reflect.ValueOf(&fromFlags.Tries).Elem())
	fromFile := fromFlags
	assert.NoError(t, paths.decodeInto(reflect.ValueOf(&fromFile.Paths).Elem(), []byte(`"d"`)))
	assert.NoError(t, tries.decodeInto(reflect.ValueOf(&fromFile.Tries).Elem(), []byte(`0`)))

	assert.Equal(t, "from flags", fromFlags, sampleOptions{Paths: []string{"a", "b,c"}, Tries: new(3)})
	assert.Equal(t, "from a file", fromFile, sampleOptions{Paths: []string{"d"}, Tries: new(0)})
	assert.Equal(t, "a list of numbers", faultCode(paths.decodeInto(reflect.ValueOf(&fromFile.Paths).Elem(), []byte(`[1]`))), "usage.want_list")
}

func TestAnOptionalNumberTellsZeroFromUnset(t *testing.T) {
	options := declaredOptions(reflect.TypeFor[sampleOptions]())
	for want, sample := range map[int]sampleOptions{3: {}, 0: {Tries: new(0)}} {
		setNilFieldsToDefaults(options, reflect.ValueOf(&sample).Elem())
		assert.Equal(t, "tries", sample.Tries, &want)
	}
}

func TestARangeChoosesItsMessage(t *testing.T) {
	options := declaredOptions(reflect.TypeFor[sampleOptions]())
	assert.Equal(t, "below a minimum", faultCode(optionByKey(t, options, "tries").checkRange(-1)), "usage.at_least")
	assert.Equal(t, "above a maximum", faultCode(optionByKey(t, options, "share").checkRange(6)), "usage.range")
}
