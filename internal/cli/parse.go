package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

// commandLine is what follows a verb.
type commandLine struct {
	// args are the words that are not flags.
	args []string
	// values has every value of each flag, in order, by the flag's full name.
	values map[string][]string
}

// parseFlags sets a verb's flags. It follows Python's argparse where
// pflag's own parser differs: prefixes, optional values, and text that starts with a dash.
func parseFlags(flags *pflag.FlagSet, words []string) (line commandLine, err error) {
	line.values = map[string][]string{}
	for len(words) > 0 {
		word := words[0]
		words = words[1:]
		if word == "--" {
			line.args = append(line.args, words...)
			return line, nil
		}
		name, value, hasInlineValue := strings.Cut(word, "=")
		if !looksLikeFlag(name) {
			line.args = append(line.args, word)
			continue
		}
		flag, err := resolveFlag(flags, name)
		if err != nil {
			return line, err
		}
		if !hasInlineValue {
			value, words, err = takeValue(flags, flag, words)
			if err != nil {
				return line, err
			}
		}
		values := []string{value}
		for flag.Name == "each" && len(words) > 0 && mayBeFromGlob(words[0]) {
			values = append(values, words[0])
			words = words[1:]
		}
		for _, value := range values {
			if flags.Set(flag.Name, value) != nil {
				return line, api.Usage("usage.flag_value", "flag", "--"+flag.Name, "value", api.Clip(value, 80), "verb", flags.Name())
			}
		}
		line.values[flag.Name] = append(line.values[flag.Name], values...)
	}
	return line, nil
}

// mayBeFromGlob reports whether a word after a value of --each may be one more file of a glob that the shell has expanded.
func mayBeFromGlob(word string) bool { return word != "-h" && !strings.HasPrefix(word, "--") }

// takeValue returns the value of a flag that had none after "=", and the words that are left.
func takeValue(flags *pflag.FlagSet, flag *pflag.Flag, words []string) (value string, rest []string, err error) {
	valueIsOptional := flag.NoOptDefVal != ""
	if valueIsOptional {
		if flag.Value.Type() == "bool" || len(words) == 0 || looksLikeFlag(words[0]) {
			return flag.NoOptDefVal, words, nil
		}
		return words[0], words[1:], nil
	}
	// A prompt may start with dashes, but a value that is exactly a flag means that the real value was left out.
	if len(words) == 0 || isExactFlag(flags, words[0]) {
		return "", nil, api.Usage("usage.flag_needs_value", "flag", "--"+flag.Name, "verb", flags.Name())
	}
	return words[0], words[1:], nil
}

func isExactFlag(flags *pflag.FlagSet, word string) bool {
	name, hasDashes := strings.CutPrefix(word, "--")
	return hasDashes && flags.Lookup(name) != nil
}

// looksLikeFlag is false for a lone dash, a negative number and text with spaces.
func looksLikeFlag(word string) bool {
	if len(word) < 2 || word[0] != '-' || strings.ContainsAny(word, " \n") {
		return false
	}
	_, err := strconv.ParseFloat(word, 64)
	return err != nil
}
