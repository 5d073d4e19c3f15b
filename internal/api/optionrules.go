package api

import (
	"reflect"
	"slices"
	"strings"
)

// ApplyRules drops the options that do not apply to this task, and then refuses
// a number that is out of range, or an option that lacks the one that it needs.
func (input *TaskInput) ApplyRules() error {
	for _, option := range TaskOptions() {
		field := option.field(input)
		if option.onlyWith != nil && !option.onlyWith.isChosen(input) {
			field.SetZero()
			continue
		}
		if option.Type == NumberOption && option.isChosen(input) {
			if err := option.checkRange(option.numberIn(input)); err != nil {
				return err
			}
		}
		if err := option.checkText(input); err != nil {
			return err
		}
	}
	for _, option := range TaskOptions() {
		if option.needs != nil && option.isChosen(input) && !option.needs.isChosen(input) {
			return option.needsError(option.needs)
		}
	}
	return nil
}

// CheckUsed refuses a flag that every one of the tasks would drop.
func (f FlagValues) CheckUsed(inputs []TaskInput) error {
	for _, value := range f {
		other := value.Option.onlyWith
		if other != nil && !other.isChosenByAny(inputs) {
			return value.Option.needsError(other)
		}
	}
	return nil
}

// UnusedOptions warns of each option that some task has chosen, and every task would drop.
func UnusedOptions(inputs []TaskInput) (warnings []Message) {
	for _, option := range TaskOptions() {
		if option.onlyWith != nil && option.isChosenByAny(inputs) && !option.onlyWith.isChosenByAny(inputs) {
			warnings = append(warnings, NewMessage("input.no_effect_without", "name", option.Key, "other", option.onlyWith.Key))
		}
	}
	return warnings
}

func (o *Option) isChosenByAny(inputs []TaskInput) bool {
	return slices.ContainsFunc(inputs, func(input TaskInput) bool { return o.isChosen(&input) })
}

// maxTextBytes is below the 128 KiB that Linux allows one argument of a command.
const maxTextBytes = 100 << 10

// checkText refuses text that could be no command, path or name. A prompt has rules of its own.
func (o *Option) checkText(input *TaskInput) error {
	var texts []string
	switch {
	case o.Key == "prompt":
	case o.Key == "each": // a shell may have expanded a glob to a thousand long paths, and each must name a file anyway
	case o.Key == checkKey:
		texts = input.Checks()
	case o.Type == TextOption:
		texts = []string{o.field(input).String()}
	case o.Type == ListOption:
		texts = o.field(input).Interface().([]string)
	}
	joined := strings.Join(texts, "")
	isBlank := func(text string) bool { return text != "" && strings.TrimSpace(text) == "" }
	switch {
	case len(joined) > maxTextBytes:
		return Usage("input.text_size", "key", o.Key)
	case strings.Contains(joined, "\x00"):
		return Usage("input.text_nul", "key", o.Key)
	case o.notBlank && slices.ContainsFunc(texts, isBlank):
		return Usage("input.text_blank", "key", o.Key)
	}
	return nil
}

// isChosen reports whether the input has anything but what NewTaskInput gives the option.
func (o *Option) isChosen(input *TaskInput) bool {
	field := o.field(input)
	switch field.Kind() {
	case reflect.Pointer:
		return !field.IsNil()
	case reflect.Slice:
		return field.Len() > 0
	}
	unchosen := reflect.New(field.Type()).Elem()
	o.setDefault(unchosen)
	return !field.Equal(unchosen)
}

func (o *Option) numberIn(input *TaskInput) int { return int(reflect.Indirect(o.field(input)).Int()) }

func (o *Option) checkRange(n int) error {
	tooSmall := o.min != nil && n < *o.min
	tooLarge := o.max != nil && n > *o.max
	if !tooSmall && !tooLarge {
		return nil
	}
	var code string
	switch {
	case o.rangeCode != "":
		code = o.rangeCode
	case o.max != nil:
		code = "usage.range"
	case *o.min == 1:
		code = "usage.positive"
	default:
		code = "usage.at_least"
	}
	return Usage(code, "name", "--"+o.Flag, "value", n, "min", *o.min, "limit", Value(o.max))
}

func (o *Option) needsError(other *Option) error {
	return Usage("usage.needs", "verb", "start", "flag", "--"+o.Flag, "other", "--"+other.Flag)
}
