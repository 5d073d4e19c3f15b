package api

import (
	"reflect"
	"slices"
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
			if err := option.checkRange(int(reflect.Indirect(field).Int())); err != nil {
				return err
			}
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
		if other != nil && !slices.ContainsFunc(inputs, func(input TaskInput) bool { return other.isChosen(&input) }) {
			return value.Option.needsError(other)
		}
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
