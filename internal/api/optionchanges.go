package api

import (
	"reflect"
	"slices"
)

// OptionChanges are the options that a send or a retry changes in a task, from then on. What is left out stays as it is.
type OptionChanges struct {
	Model string `json:"model,omitempty"`
	// Checks replace all of the task's checks.
	Checks  []string `json:"checks,omitempty"`
	Rounds  *int     `json:"rounds,omitempty"`
	Timeout *int     `json:"timeout,omitempty"`
	// A budget of 0 is none.
	MaxSteps  *int `json:"max_steps,omitempty"`
	MaxTokens *int `json:"max_tokens,omitempty"`
}

// ChangeableOptions are the options that OptionChanges has.
func ChangeableOptions() []*Option {
	keys := []string{"model", checkKey, "rounds", "timeout", "max_steps", "max_tokens"}
	return slices.DeleteFunc(slices.Clone(TaskOptions()), func(option *Option) bool { return !slices.Contains(keys, option.Key) })
}

// IsEmpty reports whether nothing is changed.
func (c *OptionChanges) IsEmpty() bool { return reflect.ValueOf(*c).IsZero() }

// Changes returns what the flags change in a task, or nil. As on start, the last value wins and every check counts.
func (f FlagValues) Changes() (*OptionChanges, []Message) {
	if len(f) == 0 {
		return nil, nil
	}
	inputs, warnings, _ := f.Inputs(1) // one task takes any number of values
	input := inputs[0]
	ifGiven := func(key string, value int) *int {
		if len(f.of(key)) == 0 {
			return nil
		}
		return &value
	}
	return &OptionChanges{
		Model:     input.Model,
		Checks:    input.Checks(),
		Rounds:    ifGiven("rounds", input.Rounds),
		Timeout:   ifGiven("timeout", input.Timeout),
		MaxSteps:  ifGiven("max_steps", input.MaxSteps),
		MaxTokens: ifGiven("max_tokens", input.MaxTokens),
	}, warnings
}

// ApplyTo changes the options. As on start, Rounds has no effect on a task without a check.
func (c *OptionChanges) ApplyTo(options *Options) {
	if c.Model != "" {
		options.Model = c.Model
	}
	getsFirstCheck := options.Check == "" && len(c.Checks) > 0
	if getsFirstCheck {
		options.Rounds = NewTaskInput().Rounds
	}
	if len(c.Checks) > 0 {
		options.setChecks(c.Checks)
	}
	if options.Check != "" {
		setIfGiven(&options.Rounds, c.Rounds)
	}
	setIfGiven(&options.Timeout, c.Timeout)
	setIfGiven(&options.MaxSteps, c.MaxSteps)
	setIfGiven(&options.MaxTokens, c.MaxTokens)
}

func setIfGiven(field, value *int) {
	if value != nil {
		*field = *value
	}
}
