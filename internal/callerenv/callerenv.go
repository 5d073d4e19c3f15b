// Package callerenv decides which of a caller's variables an engine gets. Tasks share an engine only if they
// agree in those, so a variable that is new in each call would cost an engine each time.
package callerenv

import (
	"runtime"
	"slices"
	"strings"

	"de-run/internal/api"
)

// ForEngine is env without the variables that only name a call, a session, a terminal or a trace, and without those that IgnoreVar matches.
// The variables in needed stay, whatever matches them.
func ForEngine(env api.Env, needed []string) api.Env {
	choice, _ := ReadChoice(env) // the caller has refused a bad value already
	ids := sessionIDs(env)
	// A sandbox sets its variable for itself, so the caller's value would only keep two tasks from sharing an engine.
	kept := slices.DeleteFunc(env.Without(IgnoreVar, api.SandboxVar), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if IsNeeded(name, needed) || choice.keeps(name) {
			return false
		}
		return choice.Ignores(name) || isIncidental(name, env) || isPathOfSession(name, value, ids)
	})
	searchPath := kept.Get("PATH")
	if searchPath == "" || choice.keeps("PATH") {
		return kept
	}
	return kept.With("PATH", lastingSearchPath(searchPath, ids))
}

// essential are the variables without which programs do not start, or look for their files elsewhere.
var essential = []string{"HOME", "PATH", "USERPROFILE", "PATHEXT", "SYSTEMROOT", "COMSPEC"}

// IsNeeded reports whether no rule can keep the variable from the engine.
func IsNeeded(name string, needed []string) bool {
	name = comparableName(name)
	isNamed := slices.ContainsFunc(needed, func(other string) bool { return comparableName(other) == name })
	return isNamed || slices.Contains(essential, name) || IsOwn(name)
}

// IsOwn reports whether the variable is one of de-run's settings, which carry the depth and the caller's limits to a sub-agent.
func IsOwn(name string) bool { return strings.HasPrefix(comparableName(name), "DE_RUN_") }

// Differences names, in order, the variables that only one environment has, or that have different values.
func Differences(a, b api.Env) (names []string) {
	inA, inB := valuesByName(a), valuesByName(b)
	for name, value := range inA {
		other, inBoth := inB[name]
		if !inBoth || other != value {
			names = append(names, name)
		}
		delete(inB, name)
	}
	for name := range inB {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

func valuesByName(env api.Env) map[string]string {
	values := make(map[string]string, len(env))
	for _, entry := range env {
		// An entry with no sign has no name, and its text may be a secret.
		name, value, hasName := strings.Cut(entry, "=")
		if hasName {
			values[comparableName(name)] = value
		}
	}
	return values
}

// comparableName is equal for two spellings of one variable.
func comparableName(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}
