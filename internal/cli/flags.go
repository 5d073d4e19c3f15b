package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

// addOptionFlags adds the flags of the task options that have the given keys or, with no keys,
// of them all. The result gathers their values as the command line is parsed.
func addOptionFlags(flags *pflag.FlagSet, keys ...string) *api.FlagValues {
	values := &api.FlagValues{}
	for _, option := range api.TaskOptions() {
		wanted := len(keys) == 0 || slices.Contains(keys, option.Key)
		if !wanted {
			continue
		}
		for _, name := range option.Flags() {
			flag := flags.VarPF(optionFlag{option: option, name: name, values: values}, name, "", "")
			if option.Type == api.BoolOption {
				flag.NoOptDefVal = "true"
			}
		}
	}
	return values
}

// optionFlag is a task option as a pflag.Value.
type optionFlag struct {
	option *api.Option
	name   string
	values *api.FlagValues
}

func (f optionFlag) Set(text string) error {
	return f.values.Add(api.FlagValue{Option: f.option, Flag: f.name, Text: text})
}

func (f optionFlag) String() string { return "" }

// Type uses pflag's names, by which the parser knows a flag with no value, and completion one that can be repeated.
func (f optionFlag) Type() string {
	switch {
	case f.option.Type == api.BoolOption:
		return "bool"
	case f.option.Repeatable:
		return "stringArray"
	}
	return "string"
}

// addOptionalInt adds a flag that leaves its target nil unless it is given.
func addOptionalInt(flags *pflag.FlagSet, name string, target **int) {
	flags.Func(name, "", func(text string) error {
		n, err := strconv.Atoi(text)
		*target = &n
		return err
	})
}
