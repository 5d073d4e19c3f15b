package shell

import (
	"regexp"
	"runtime"
	"strings"
	"unicode"

	"de-run/internal/api"
)

// Words splits a command that no shell will run into its program and its arguments. What only a shell could honour is refused.
func Words(command string) ([]string, error) { return splitWords(command, runtime.GOOS == "windows") }

// splitWords takes a backslash on Windows as a part of a path, and likewise an apostrophe within a word, and a dollar sign.
func splitWords(command string, isWindows bool) (words []string, err error) {
	if strings.ContainsRune(command, 0) {
		return nil, api.Usage("choice.needs_shell", "text", `\0`)
	}
	var word strings.Builder
	var openQuote rune
	var isInWord, isEscaped bool
	for i, c := range command {
		isExpansion := !isWindows && (c == '$' || c == '`')
		switch {
		case isEscaped:
			word.WriteRune(c)
			isEscaped = false
		case c == openQuote:
			openQuote = 0
		case openQuote == '\'':
			word.WriteRune(c)
		case c == '\\' && escapesNext(command[i+1:], openQuote, isWindows):
			isEscaped = true
			isInWord = true
		case isExpansion || openQuote == 0 && strings.ContainsRune("|&;<>", c):
			return nil, api.Usage("choice.needs_shell", "text", string(c))
		case openQuote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'' && (!isWindows || !isInWord):
			openQuote = c
			isInWord = true
		case !unicode.IsSpace(c):
			word.WriteRune(c)
			isInWord = true
		case isInWord:
			words = append(words, word.String())
			word.Reset()
			isInWord = false
		}
	}
	if isInWord {
		words = append(words, word.String())
	}
	switch {
	case openQuote != 0:
		return nil, api.Usage("choice.open_quote", "quote", string(openQuote))
	case len(words) == 0 || words[0] == "":
		return nil, api.Usage("choice.no_command")
	case regexp.MustCompile(`^\w+=`).MatchString(words[0]):
		name, _, _ := strings.Cut(words[0], "=") // the value may be a secret
		return nil, api.Usage("choice.assignment", "name", name)
	}
	return words, nil
}

// escapesNext reports whether a backslash that stands before rest takes the meaning from the next character.
func escapesNext(rest string, openQuote rune, isWindows bool) bool {
	if isWindows || rest == "" {
		return false
	}
	return openQuote == 0 || strings.ContainsAny(rest[:1], "\"\\$`")
}
