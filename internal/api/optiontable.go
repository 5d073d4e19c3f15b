package api

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// OptionType is the type of an option's value, by its name in JSON Schema.
type OptionType string

// The types of option. A list holds strings.
const (
	TextOption   OptionType = "string"
	BoolOption   OptionType = "boolean"
	NumberOption OptionType = "integer"
	ListOption   OptionType = "array"
	JSONOption   OptionType = "object"
)

// Option describes one field of TaskInput, as its tags declare it.
type Option struct {
	Key string
	// Alias is a second key, or empty.
	Alias string
	Type  OptionType
	// Flag has no leading dashes. It is empty for an option that has no flag.
	Flag string
	// Arg stands for the flag's value in the help.
	Arg string
	// Default is written as a flag's value. It is empty when the default is the zero value.
	Default string
	// Repeatable means that completion offers the flag again once it has been used.
	Repeatable bool

	notBlank        bool
	min, max        *int
	rangeCode       string
	needs, onlyWith *Option
	fieldIndex      []int
}

// Keys returns the option's key and any alias.
func (o *Option) Keys() []string { return strings.Fields(o.Key + " " + o.Alias) }

// Flags returns a flag for each of Keys, or none.
func (o *Option) Flags() []string {
	if o.Flag == "" {
		return nil
	}
	return strings.Fields(o.Flag + " " + strings.ReplaceAll(o.Alias, "_", "-"))
}

// The table is built on first use, so that the commands that only read never pay for it.
var taskOptions = sync.OnceValue(func() []*Option { return declaredOptions(reflect.TypeFor[TaskInput]()) })

// TaskOptions returns every option of a task, in the order of TaskInput's fields.
func TaskOptions() []*Option { return taskOptions() }

// declaredOptions reads the tags of a struct. A bad tag is a mistake in our own code, which any test that starts a task meets, so it panics.
func declaredOptions(structType reflect.Type) []*Option {
	fields := slices.DeleteFunc(reflect.VisibleFields(structType), func(field reflect.StructField) bool {
		return field.Anonymous || field.Tag.Get("option") == "no"
	})
	options := make([]*Option, len(fields))
	for i, field := range fields {
		options[i] = declaredOption(field)
	}
	for i, field := range fields {
		options[i].needs = optionInTag(options, field, "needs")
		options[i].onlyWith = optionInTag(options, field, "only_with")
	}
	return options
}

func declaredOption(field reflect.StructField) *Option {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	if key == "" {
		panic(badTag(field, "json"))
	}
	option := &Option{
		Key:        key,
		Alias:      field.Tag.Get("alias"),
		Type:       optionType(field),
		Flag:       strings.ReplaceAll(key, "_", "-"),
		Arg:        field.Tag.Get("arg"),
		Default:    field.Tag.Get("default"),
		min:        numberInTag(field, "min"),
		max:        numberInTag(field, "max"),
		rangeCode:  field.Tag.Get("range"),
		fieldIndex: field.Index,
	}
	option.Repeatable = option.Type == ListOption
	switch field.Tag.Get("flag") {
	case "":
	case "none":
		option.Flag = ""
	case "not_blank":
		option.notBlank = true
	case "repeatable":
		option.Repeatable = true
	default:
		panic(badTag(field, "flag"))
	}
	if option.Default != "" && parseInto(reflect.New(field.Type).Interface(), option.Default) != nil {
		panic(badTag(field, "default"))
	}
	if option.max != nil && option.min == nil {
		panic(badTag(field, "min"))
	}
	return option
}

func optionType(field reflect.StructField) OptionType {
	switch reflect.Zero(field.Type).Interface().(type) {
	case string:
		return TextOption
	case bool:
		return BoolOption
	case int, *int:
		return NumberOption
	case []string:
		return ListOption
	case json.RawMessage:
		return JSONOption
	}
	panic(fmt.Sprintf("the option %s cannot be a %s", field.Name, field.Type))
}

func numberInTag(field reflect.StructField, tag string) *int {
	text, found := field.Tag.Lookup(tag)
	if !found {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(badTag(field, tag))
	}
	return &n
}

func optionInTag(options []*Option, field reflect.StructField, tag string) *Option {
	key, found := field.Tag.Lookup(tag)
	if !found {
		return nil
	}
	i := slices.IndexFunc(options, func(option *Option) bool { return option.Key == key })
	if i < 0 {
		panic(badTag(field, tag))
	}
	return options[i]
}

func badTag(field reflect.StructField, tag string) string {
	return fmt.Sprintf("the option %s has a missing or unusable %s tag", field.Name, tag)
}
