//go:build unix

package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

// The kinds of flag.
const (
	switchFlag   = "switch"
	valueFlag    = "value"
	optionalFlag = "optional-value"
)

// noVerb stands in flags.txt for a command line that begins with a flag.
const noVerb = "-"

// cliFlag is a line of flags.txt: a verb, a kind, and each spelling of one flag from the shortest to its full name.
type cliFlag struct {
	verb, kind string
	spellings  []string
}

func (f cliFlag) name() string { return f.spellings[len(f.spellings)-1] }

// goodUse is a spelling as a caller would write it.
func (f cliFlag) goodUse(spelling string) []string {
	if f.kind == switchFlag {
		return []string{spelling}
	}
	return []string{spelling, "1"}
}

// badUse is a mistake that only this kind of flag can make. The error names the flag that the spelling stands for.
func (f cliFlag) badUse(spelling string) string {
	if f.kind == valueFlag {
		return spelling
	}
	return spelling + "=neither-number-nor-boolean"
}

// parse has de-run read the flags and, because of --help, do nothing with them.
func (u *user) parse(verb string, args ...string) result {
	if verb == noVerb {
		verb = "--verbose"
	}
	return u.deRun(append([]string{verb, "--help"}, args...)...)
}

// completions are what a shell is offered after the words.
func (u *user) completions(words ...string) (offered []string) {
	words = slices.DeleteFunc(words, func(word string) bool { return word == noVerb })
	for line := range strings.Lines(u.deRun(append([]string{"__complete"}, words...)...).stdout) {
		if word := strings.Fields(line)[0]; !strings.HasPrefix(word, ":") {
			offered = append(offered, word)
		}
	}
	return offered
}

func (u *user) standsFor(f cliFlag, spelling string) bool {
	r := u.parse(f.verb, f.badUse(spelling))
	return r.exit == 2 && slices.Contains(regexp.MustCompile(`--[a-z-]+`).FindAllString(r.stderr+r.stdout, -1), f.name())
}

func TestEveryReleasedFlagAndPrefixMeansTheSame(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		verbs := map[string][]cliFlag{}
		for line := range strings.Lines(r.read(t, "flags.txt")) {
			words := strings.Fields(line)
			verbs[words[0]] = append(verbs[words[0]], cliFlag{verb: words[0], kind: words[1], spellings: words[2:]})
		}
		u := newUser(t, today)
		for verb, flags := range verbs {
			u.checkAccepted(verb, flags)
			u.checkMeanings(verb, flags)
		}
	})
}

// checkAccepted tries all the spellings in one process, and one by one only to say which is refused.
func (u *user) checkAccepted(verb string, flags []cliFlag) {
	var all []string
	for _, f := range flags {
		for _, spelling := range f.spellings {
			all = append(all, f.goodUse(spelling)...)
		}
	}
	together := u.parse(verb, all...)
	if together.exit == 0 {
		return
	}
	u.t.Errorf("`de-run %s` refuses what the release took: %s%s", verb, together.stdout, together.stderr)
	for _, f := range flags {
		for _, spelling := range f.spellings {
			if u.parse(verb, f.goodUse(spelling)...).exit != 0 {
				u.t.Errorf("`de-run %s %s` stood for %s, and must go on doing so", verb, spelling, f.name())
			}
		}
	}
}

// checkMeanings asks only about each flag's shortest spelling. When that one stands
// for the flag, a longer one can stand for another only by being the other's full name.
func (u *user) checkMeanings(verb string, flags []cliFlag) {
	names := u.completions(verb, "--")
	for _, f := range flags {
		if !slices.Contains(names, f.name()) || !u.standsFor(f, f.spellings[0]) {
			u.t.Errorf("`de-run %s %s` was %s, a %s flag, and must stay so", verb, f.spellings[0], f.name(), f.kind)
		}
		if f.kind == optionalFlag && u.parse(verb, f.name()).exit != 0 {
			u.t.Errorf("`de-run %s %s` needed no value, and now does", verb, f.name())
		}
		for _, spelling := range f.spellings {
			if spelling != f.name() && slices.Contains(names, spelling) {
				u.t.Errorf("`de-run %s %s` stood for %s, and a new flag has taken that name", verb, spelling, f.name())
			}
		}
	}
}

func (r record) recordFlags(t *testing.T, binary string) {
	u := newUser(t, binary)
	verbs := slices.DeleteFunc(u.completions(""), func(verb string) bool { return verb == "help" || verb == "completion" })
	var lines strings.Builder
	for _, verb := range append(verbs, "run", noVerb) {
		for _, name := range u.completions(verb, "--") {
			f := cliFlag{verb: verb, kind: u.kindOf(verb, name), spellings: []string{name}}
			var spellings []string
			for n := len("--x"); n <= len(name); n++ {
				if u.parse(verb, f.goodUse(name[:n])...).exit == 0 && u.standsFor(f, name[:n]) {
					spellings = append(spellings, name[:n])
				}
			}
			assert.Equal(t, verb+" takes "+name, slices.Contains(spellings, name), true)
			lines.WriteString(verb + " " + f.kind + " " + strings.Join(spellings, " ") + "\n")
		}
	}
	r.write(t, "flags.txt", lines.String())
}

func (u *user) kindOf(verb, name string) string {
	switch {
	case u.parse(verb, name).exit != 0:
		return valueFlag
	case u.parse(verb, name+"=7").exit == 0:
		return optionalFlag
	}
	return switchFlag
}
