package callerenv

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
)

// IgnoreVar holds globs of further variables to keep from the engine. One that starts with "!" is of variables to pass on.
const IgnoreVar = "DE_RUN_IGNORE_ENV"

// Choice is the caller's IgnoreVar. A glob that keeps outranks one that ignores, in any order.
type Choice struct {
	ignored, kept []string
}

// ReadChoice refuses what cannot be a glob of names, since the variable that was meant would otherwise still reach the engine.
func ReadChoice(env api.Env) (Choice, error) {
	var choice Choice
	isSeparator := func(c rune) bool { return c == ',' || unicode.IsSpace(c) }
	for i, item := range strings.FieldsFunc(env.Get(IgnoreVar), isSeparator) {
		glob, isKept := strings.CutPrefix(comparableName(item), "!")
		_, err := path.Match(glob, "")
		if err != nil || glob == "" || strings.ContainsAny(glob, `=:;/$!"'`) {
			// The item is not shown: NAME=value may hold a secret.
			return Choice{}, api.Usage("variables.bad_glob", "n", i+1)
		}
		if isKept {
			choice.kept = append(choice.kept, glob)
		} else {
			choice.ignored = append(choice.ignored, glob)
		}
	}
	return choice, nil
}

// Ignores reports whether the caller asked to keep the variable from the engine.
func (c Choice) Ignores(name string) bool {
	return matchesAny(c.ignored, comparableName(name)) && !c.keeps(name)
}

func (c Choice) keeps(name string) bool { return matchesAny(c.kept, comparableName(name)) }

// Overruled lists the variables that the caller ignores by their very names, and that are passed on all the same.
func (c Choice) Overruled(needed []string) (names []string) {
	for _, glob := range c.ignored {
		isName := !strings.ContainsAny(glob, `*?[\`)
		if isName && IsNeeded(glob, needed) {
			names = append(names, glob)
		}
	}
	return names
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, name) // every glob is well formed
		return matches
	})
}
