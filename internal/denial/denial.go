// Package denial finds, in what a program printed, the paths for which the system denied it permission.
// The system tells nobody else of a write that a sandbox refused.
package denial

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxPaths bounds the answer, since a recursive command may fail on every file of a tree.
	maxPaths     = 20
	maxLineBytes = 4096
)

// reason matches the system's words for the error, on Linux and on macOS, and as Node's Effect library names it.
const reason = `(?:[Pp]ermission ?[Dd]enied|[Oo]peration not permitted|权限不够|不允许的操作)`

var (
	mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(reason + `|EACCES|EPERM`) })
	// reasonLast is the form of C, Go, Rust and Java: what failed, and then why.
	reasonLast = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.*?)(?:: ?|：| \()` + reason + `(?:\)| \(os error \d+\))?$`)
	})
	// reasonFirst is the form of Node, Python and zsh.
	reasonFirst = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:EACCES: |EPERM: |\[Errno \d+\] |^zsh:[\d:]* )` + reason + `[,:] (.*)$`)
	})
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[ (])['‘"“]([^'’"”]+)['’"”]`) })
)

// IsMentioned reports whether an error is a denial, whatever it was for.
func IsMentioned(errorText string) bool { return mention().MatchString(errorText) }

// Paths returns the paths as they were printed, so some may be relative. A denied read looks the same as a denied write.
func Paths(output string) (paths []string) {
	for line := range strings.Lines(output) {
		if len(line) > maxLineBytes || !mayBeDenial(line) {
			continue
		}
		for _, path := range pathsIn(subjectOf(strings.TrimSpace(line))) {
			if len(paths) < maxPaths && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// PathsOfCommand leaves out the programs that a shell command runs. A shell reports one that is not executable in the words of a denied write.
func PathsOfCommand(command, output string) []string {
	paths := Paths(output)
	if len(paths) == 0 {
		return nil
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return paths
	}
	var programs []string
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			programs = append(programs, call.Args[0].Lit())
		}
		return true
	})
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(programs, path) })
}

// mayBeDenial spares most lines the regular expressions.
func mayBeDenial(line string) bool {
	return slices.ContainsFunc([]string{"denied", "permitted", "权限", "不允许"}, func(word string) bool { return strings.Contains(line, word) })
}

// subjectOf is the part of a denial that says what failed, or "" for any other line.
func subjectOf(line string) string {
	if match := reasonFirst().FindStringSubmatch(line); match != nil {
		return match[1]
	}
	if match := reasonLast().FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}

func pathsIn(subject string) (paths []string) {
	// Git names the config, but what it could not make is the lock beside it.
	if _, config, isOfGit := strings.Cut(subject, "could not lock config file "); isOfGit {
		return []string{config + ".lock"}
	}
	for _, match := range quoted().FindAllStringSubmatch(subject, -1) {
		paths = append(paths, match[1])
	}
	if paths != nil {
		return paths
	}
	// Programs put their own name, and what they were doing, before the path.
	clauses := strings.Split(subject, ": ")
	last := " " + clauses[len(clauses)-1]
	if start := strings.Index(last, " /"); start >= 0 {
		return []string{last[start+1:]}
	}
	words := strings.Fields(last)
	isOnlyAProgramsName := len(clauses) == 1 && len(words) == 1 && !strings.ContainsAny(last, "./")
	if len(words) == 0 || isOnlyAProgramsName {
		return nil
	}
	return words[len(words)-1:]
}
