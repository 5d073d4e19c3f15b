package shell

import (
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
)

// Placeholder stands for a task's item.
const Placeholder = "{}"

// Item is the text that one task of --each is about.
type Item struct {
	Text string
	// IsPath means that Text names a file, and so may be given as ./-name in place of -name.
	IsPath bool
}

// WithItem puts an item in the place of each {} of a command, quoted so that the system's shell takes it for text,
// whatever quotes the {} stands in. Where no quoting can achieve that, it returns the command as it was, and false.
func WithItem(command string, item Item) (filled string, staysText bool) {
	if runtime.GOOS == "windows" {
		return cmdWithItem(command, item)
	}
	return posixWithItem(command, item)
}

// ItemReference is how a command of the system's shell reads the variable that holds the item.
func ItemReference() string {
	if runtime.GOOS == "windows" {
		return "%" + api.ItemVar + "%"
	}
	return `"$` + api.ItemVar + `"`
}

// isPlain reports whether an item has nothing that needs quoting, in any shell or in a string of any language.
func (i Item) isPlain() bool {
	isSpecial := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-./:+", c)
	}
	return !strings.ContainsFunc(i.Text, isSpecial)
}

// wouldPassForOption reports whether the item is a file whose name, after the given text, a program would read as an option.
func (i Item) wouldPassForOption(before string) bool {
	before = strings.TrimRight(before, `"'`)
	beginsWord := strings.TrimRightFunc(before, unicode.IsSpace) != before
	return i.IsPath && strings.HasPrefix(i.Text, "-") && beginsWord
}

const interpreters = "sh bash dash zsh ksh fish cmd pwsh powershell python py node deno bun perl ruby php"

// isCodeAfter reports whether the word that follows the given ones is a program for an interpreter, as in sh -c WORD.
func isCodeAfter(words []string) bool {
	if len(words) == 0 {
		return false
	}
	isInterpreter := func(word string) bool {
		name := strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(word, `\`, "/"))), ".exe")
		return slices.Contains(strings.Fields(interpreters), strings.TrimRight(name, "0123456789."))
	}
	takesCode, _ := regexp.MatchString(`(?i)^(-[a-z]{0,3}[ce]|-p|-r|--eval|-command|/c)$`, words[len(words)-1]) // the pattern is valid
	return words[0] == "eval" || (takesCode && slices.ContainsFunc(words, isInterpreter))
}
