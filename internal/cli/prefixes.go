package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

// flagsByRelease lists the flags that each release gave a verb, oldest release first. The oldest release
// with a match settles a prefix, so a new flag never changes what a prefix means. A new flag needs no
// entry here. When de-run is released, the flags that are new in it go into a list of their own.
func flagsByRelease(verbName string) [][]string {
	pythonTool := "json verbose truncate help " + map[string]string{
		"start":  "dir prompt session tasks model max-parallel timeout wait sessions",
		"wait":   "timeout",
		"send":   "prompt queue",
		"list":   "active recent run",
		"models": "dir",
	}[verbName]
	firstRelease := "brief " + map[string]string{
		"start":    "agent ask check engine max-steps max-tokens name prompt-file raw read-only rounds schema setup worktree",
		"wait":     "any raw",
		"result":   "raw round",
		"send":     "prompt-file raw timeout wait",
		"answer":   "allow deny",
		"list":     "dir",
		"log":      "follow since",
		"diff":     "stat",
		"apply":    "markers",
		"models":   "engine",
		"clean":    "dir dry-run older-than",
		"doctor":   "dir engine",
		"shutdown": "force",
		"watch":    "dir",
		"skill":    "dir force",
	}[verbName]
	// These came before plans, attachments and steering, whose flags share prefixes with them.
	sinceFirstRelease := map[string]string{
		"start": "copy fallback-model lock max-repeats no-device retries round-timeout wait-timeout",
		"send":  "check max-steps max-tokens model round-timeout rounds sync wait-timeout",
	}[verbName]
	return [][]string{strings.Fields(pythonTool), strings.Fields(firstRelease), strings.Fields(sinceFirstRelease)}
}

// resolveFlag returns the flag of which a word is the name or a prefix.
func resolveFlag(flags *pflag.FlagSet, word string) (*pflag.Flag, error) {
	if word == "-h" {
		word = "--help"
	}
	prefix, hasDashes := strings.CutPrefix(word, "--")
	if isExactFlag(flags, word) {
		return flags.Lookup(prefix), nil
	}
	allNames := flagNames(flags)
	if hasDashes {
		for _, names := range append(flagsByRelease(flags.Name()), allNames) {
			matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
			if len(matches) == 1 {
				return flags.Lookup(matches[0]), nil
			}
			if len(matches) > 1 {
				return nil, api.Usage("usage.flag_ambiguous", "flag", word, "matches", "--"+strings.Join(matches, ", --"))
			}
		}
	}
	if prefix == "round-timeout" && flags.Lookup("wait-timeout") != nil {
		return nil, api.Usage("input.round_timeout_elsewhere", "verb", flags.Name())
	}
	if meant := api.Closest(prefix, allNames); meant != "" {
		return nil, api.Usage("usage.flag_like", "flag", word, "meant", meant, "verb", flags.Name())
	}
	return nil, api.Usage("usage.flag", "flag", api.Clip(word, 80), "verb", flags.Name())
}

func flagNames(flags *pflag.FlagSet) (names []string) {
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}
