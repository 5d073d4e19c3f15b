package api

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// NewTaskInput returns an input that has only the defaults.
func NewTaskInput() TaskInput {
	var input TaskInput
	for _, option := range TaskOptions() {
		if field := option.field(&input); field.Kind() != reflect.Pointer {
			option.setDefault(field)
		}
	}
	return input
}

// WithDefaults returns the options with each nil *int set to its default.
func (o Options) WithDefaults() Options {
	input := TaskInput{Options: o}
	setNilFieldsToDefaults(TaskOptions(), reflect.ValueOf(&input).Elem())
	return input.Options
}

func setNilFieldsToDefaults(options []*Option, structValue reflect.Value) {
	for _, option := range options {
		if field := structValue.FieldByIndex(option.fieldIndex); field.Kind() == reflect.Pointer && field.IsNil() {
			option.setDefault(field)
		}
	}
}

func (o *Option) field(input *TaskInput) reflect.Value {
	return reflect.ValueOf(input).Elem().FieldByIndex(o.fieldIndex)
}

func (o *Option) setDefault(field reflect.Value) {
	if o.Default != "" {
		_ = parseInto(field.Addr().Interface(), o.Default) // declaredOption has parsed the default once
	}
}

// SetFromFlag sets the option from its flag's value. A list gains one entry.
func (o *Option) SetFromFlag(input *TaskInput, text string) error {
	if o.notBlank && strings.TrimSpace(text) == "" {
		return strconv.ErrSyntax
	}
	err := parseInto(o.field(input).Addr().Interface(), text)
	o.noteInPlace(input)
	return err
}

// noteInPlace is called once the caller has given the option a value.
func (o *Option) noteInPlace(input *TaskInput) {
	if o.Key == "worktree" {
		input.InPlace = !input.Worktree
	}
}

// parseInto never writes through a pointer or a slice that the field holds, since copies of an input share those.
func parseInto(field any, text string) (err error) {
	switch field := field.(type) {
	case *string:
		*field = text
	case *bool:
		*field, err = strconv.ParseBool(text)
	case *int:
		*field, err = parseNumber(text)
	case **int:
		*field = new(int)
		**field, err = parseNumber(text)
	case *[]string:
		*field = append(slices.Clip(*field), text)
	case *json.RawMessage:
		*field, err = json.Marshal(text)
	}
	return err
}

// parseNumber also takes Go's forms, such as 100_000, but a leading zero does not mean octal.
func parseNumber(text string) (int, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return n, nil
	}
	n, err := strconv.ParseInt(text, 0, 0)
	return int(n), err
}

// SetFromJSON sets the option from its value in a tasks file. A list is replaced, and one string is a list of one.
func (o *Option) SetFromJSON(input *TaskInput, raw []byte) error {
	if o.Key == checkKey {
		return input.SetChecksFromJSON(raw)
	}
	return o.decodeInto(o.field(input), raw)
}

// Copy gives one input the option's value in another. Locks, parents and files add up, so that a task's own cannot displace one that was meant for every task.
func (o *Option) Copy(to, from *TaskInput) {
	if o.Key == lockKey {
		to.Lock = slices.Concat(to.Lock, from.Lock)
		return
	}
	if o.Key == afterKey {
		to.After = slices.Concat(to.After, from.After)
		return
	}
	if o.Key == "file" {
		to.Files = slices.Concat(to.Files, from.Files)
		return
	}
	o.field(to).Set(o.field(from))
	o.noteInPlace(to)
	if o.Key == checkKey {
		to.MoreChecks = from.MoreChecks
	}
}

func (o *Option) decodeInto(field reflect.Value, raw []byte) error {
	wrongType := "usage.want_text"
	switch o.Type {
	case BoolOption:
		wrongType = "usage.want_bool"
	case NumberOption:
		wrongType = "usage.want_number"
		raw = plainNumber(raw)
	case ListOption:
		wrongType = "usage.want_list"
		if !bytes.HasPrefix(raw, []byte("[")) {
			raw = slices.Concat([]byte("["), raw, []byte("]"))
		}
	}
	// The decoder would write through a pointer or a slice that other inputs share.
	field.SetZero()
	if json.Unmarshal(raw, field.Addr().Interface()) != nil {
		return Usage(wrongType, "key", o.Key)
	}
	if hadLoneSurrogate(textOf(field), raw) {
		return Usage("usage.surrogate", "key", o.Key)
	}
	return nil
}

// plainNumber respells 600.0, 6e2 and "600" as 600, and leaves what is not a number as it is.
func plainNumber(raw []byte) []byte {
	var number json.Number
	if json.Unmarshal(raw, &number) != nil {
		return raw
	}
	value, err := number.Float64()
	if err != nil {
		return raw
	}
	return strconv.AppendFloat(nil, value, 'f', -1, 64)
}

func textOf(field reflect.Value) string {
	switch value := field.Interface().(type) {
	case string:
		return value
	case []string:
		return strings.Join(value, "")
	}
	return ""
}

// hadLoneSurrogate reports whether the decoder added a U+FFFD, which it puts in place of half a surrogate pair.
func hadLoneSurrogate(decoded string, raw []byte) bool {
	inDecoded := strings.Count(decoded, "\ufffd")
	if inDecoded == 0 {
		return false
	}
	inRaw := bytes.Count(raw, []byte("\ufffd")) + bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`))
	return inDecoded > inRaw
}
