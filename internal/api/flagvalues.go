package api

import (
	"slices"
	"strings"
)

// FlagValue is one use of an option's flag.
type FlagValue struct {
	Option *Option
	// Flag is the name that was used, which may be the option's alias.
	Flag string
	Text string
}

// FlagValues are the options on a command line. Every use is kept, in order, so that values can be paired with tasks.
type FlagValues []FlagValue

// Add records one use of a flag, or refuses a value that the option cannot hold.
func (f *FlagValues) Add(value FlagValue) error {
	var input TaskInput
	if err := value.Option.SetFromFlag(&input, value.Text); err != nil {
		return err
	}
	// ApplyRules would name the option by its first flag, which the caller did not type.
	if value.Flag != value.Option.Flag && value.Option.Type == NumberOption {
		if err := value.Option.checkRange(value.Option.numberIn(&input)); err != nil {
			return err
		}
	}
	*f = append(*f, value)
	return nil
}

// Texts returns the values that were given for one option.
func (f FlagValues) Texts(key string) (texts []string) {
	for _, value := range f.of(key) {
		texts = append(texts, value.Text)
	}
	return texts
}

func (f FlagValues) of(key string) FlagValues {
	return slices.DeleteFunc(slices.Clone(f), func(value FlagValue) bool { return value.Option.Key != key })
}

// Without returns the values of all other options.
func (f FlagValues) Without(keys ...string) FlagValues {
	return slices.DeleteFunc(slices.Clone(f), func(value FlagValue) bool { return slices.Contains(keys, value.Option.Key) })
}

// Input returns the defaults with every flag applied in order, so that the last value wins and a list has them all.
func (f FlagValues) Input() TaskInput {
	input := NewTaskInput()
	f.applyTo(&input)
	return input
}

func (f FlagValues) applyTo(input *TaskInput) {
	for _, value := range f {
		_ = value.Option.SetFromFlag(input, value.Text) // Add has accepted the value
	}
}

// Inputs shares the flags out among a number of tasks. A switch, a list and a flag that is given once serve every
// task. A flag that is given several times pairs with the tasks in order or, for one task, its last value wins.
func (f FlagValues) Inputs(taskCount int) (inputs []TaskInput, warnings []Message, err error) {
	inputs = slices.Repeat([]TaskInput{NewTaskInput()}, taskCount)
	for _, option := range TaskOptions() {
		uses := f.of(option.Key)
		servesEveryTask := len(uses) < 2 || option.Type == BoolOption || option.Type == ListOption
		switch {
		case servesEveryTask:
			for i := range inputs {
				uses.applyTo(&inputs[i])
			}
		case len(uses) == taskCount:
			for i := range inputs {
				uses[i : i+1].applyTo(&inputs[i])
			}
		case taskCount > 1:
			return nil, nil, Usage("usage.one_each", "flag", "--"+uses[0].Flag, "given", len(uses), "tasks", taskCount)
		case option.Key == checkKey:
			inputs[0].setChecks(uses.Texts(checkKey))
		default:
			uses.applyTo(&inputs[0])
			warnings = append(warnings, LastValueWins(uses[len(uses)-1].Flag, uses.Texts(option.Key))...)
		}
	}
	return inputs, warnings, nil
}

// LastValueWins returns a warning if a flag was given different values, of which only the last counts.
func LastValueWins(flag string, texts []string) []Message {
	if len(slices.Compact(slices.Clone(texts))) < 2 {
		return nil
	}
	last := strings.Join(strings.Fields(Clip(texts[len(texts)-1], 80)), " ")
	return []Message{NewMessage("input.last_wins", "flag", "--"+flag, "given", len(texts), "value", last)}
}
