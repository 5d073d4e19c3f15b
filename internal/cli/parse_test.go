package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func flagsOf(t *testing.T, v *verb) *pflag.FlagSet {
	flags, _ := newInvocation(newProcess(t, "")).defineVerb(v)
	return flags
}

// describeParse parses words that are separated by "|", and returns the options and arguments that they gave, or the error's code.
func describeParse(words string) string {
	flags := pflag.NewFlagSet("example", pflag.ContinueOnError)
	options := addOptionFlags(flags)
	count := flags.Int("count", 0, "")
	flags.Lookup("count").NoOptDefVal = "15"
	line, err := parseFlags(flags, strings.Split(words, "|"))
	if fault, ok := errors.AsType[*api.Fault](err); ok {
		return fault.Code
	}
	var parts []string
	for _, value := range *options {
		parts = append(parts, value.Option.Key+"="+value.Text)
	}
	if *count != 0 {
		parts = append(parts, "count="+flags.Lookup("count").Value.String())
	}
	return strings.Join(append(parts, line.args...), "|")
}

func TestParsingFollowsArgparse(t *testing.T) {
	for words, want := range map[string]string{
		"a|--prompt|b|c":                        "prompt=b|a|c",
		"--prompt=a=b":                          "prompt=a=b",
		"--prompt|a|--prompt-file|b|--prompt|c": "prompt=a|prompt_file=b|prompt=c",
		"--prompt|--fix this":                   "prompt=--fix this",
		"--prompt|--unknown":                    "prompt=--unknown",
		"--prompt=--ask":                        "prompt=--ask",
		"--prompt|--ask":                        "usage.flag_needs_value",
		"--prompt":                              "usage.flag_needs_value",
		"--ask|a":                               "ask=true|a",
		"--ask=false":                           "ask=false",
		"--ask=maybe":                           "usage.flag_value",
		"--timeout|soon":                        "usage.flag_value",
		"--check| ":                             "usage.flag_value",
		"--count":                               "count=15",
		"--count|3":                             "count=3",
		"--count|--ask":                         "ask=true|count=15",
		"-|-5|- item":                           "-|-5|- item",
		"--|--ask":                              "--ask",
		"--worktr":                              "worktree=true",
		"--max-|1":                              "usage.flag_ambiguous",
		"--wroktree":                            "usage.flag_like",
		"-x":                                    "usage.flag",
	} {
		assert.Equal(t, words, describeParse(words), want)
	}
}

func resolvedName(flags *pflag.FlagSet, prefix string) string {
	flag, err := resolveFlag(flags, "--"+prefix)
	if err != nil {
		return ""
	}
	return flag.Name
}

func TestAReleasedFlagWinsAPrefixOverANewOne(t *testing.T) {
	flags := flagsOf(t, findVerb("start"))
	for _, name := range []string{"checkpoint", "round-limit", "dirty"} {
		flags.Bool(name, false, "")
	}
	for prefix, want := range map[string]string{
		"c":       "check",
		"round":   "rounds",
		"d":       "dir",
		"f":       "fallback-model",
		"fi":      "file",
		"m":       "",
		"max":     "max-parallel",
		"checkp":  "checkpoint",
		"round-l": "round-limit",
	} {
		assert.Equal(t, "--"+prefix, resolvedName(flags, prefix), want)
	}
}

// A whole name always wins, so a new flag could still take over a prefix by being named exactly that.
func TestEveryReleasedPrefixKeepsItsMeaning(t *testing.T) {
	for _, v := range allVerbs() {
		current := flagsOf(t, v)
		released := pflag.NewFlagSet(v.name, pflag.ContinueOnError)
		for _, name := range slices.Concat(flagsByRelease(v.name)...) {
			released.Bool(name, false, "")
		}
		for _, name := range flagNames(released) {
			for length := 1; length <= len(name); length++ {
				prefix := name[:length]
				was := resolvedName(released, prefix)
				if now := resolvedName(current, prefix); was != "" && now != was {
					t.Errorf("%s --%s meant --%s, and now means %q", v.name, prefix, was, now)
				}
			}
		}
	}
}
