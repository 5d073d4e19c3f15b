package schema

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// phrases are the words around a value that say whether it is offered as the answer, or only shown.
type phrases struct {
	// offer ends the words before the answer, on its own line: "Here is the JSON you asked for:".
	offer *regexp.Regexp
	// example ends the words before a value that is made up, and behaviour those before one that some code gives.
	example, behaviour *regexp.Regexp
	// remark begins a new sentence after a value.
	remark *regexp.Regexp
}

var compiledPhrases = sync.OnceValue(func() *phrases {
	const (
		subject = `(?:json|results?|answer|findings|list|object|array|response|report|summary|analysis|review)\b`
		colon   = "\\**[:：]?[*`\\s]*$"
	)
	return &phrases{
		offer: regexp.MustCompile(`(?i)(?:\bhere(?: is|['’]s| are)\b[^.:]*\b` + subject + `[^.:]*|\bhere (?:you go|it is)|\b(?:my|final) ` + subject + `(?: is| are)?` +
			`|(?:结果|答案|json)\s*如下|(?:以下|下面|这)是[^。：]*(?:结果|答案|json)[^。：]*)\**[:：][*\s]*$`),
		example:   regexp.MustCompile(`(?i)(?:\bfor (?:example|instance)|\be\.g\.|\ban example(?: of [^.:\n]*)?|\bwould (?:look|be)(?: something)? like(?: this)?|例如|比如|示例(?:如下)?)` + colon),
		behaviour: regexp.MustCompile(`(?i)(?:\b(?:returns|prints|yields|becomes|defaults? (?:is|to))|\n[ \t]+return|(?:会|却|它|函数)返回)` + colon),
		remark:    regexp.MustCompile(`^(?:[.。]?[ \t]+\p{Lu}|。\p{Han})`),
	}
})

// maxPhraseBytes is how far back from a value its words are read.
const maxPhraseBytes = 200

func endOf(text string) string { return text[max(len(text)-maxPhraseBytes, 0):] }

// isOnlyShown reports whether the words before a value make it an example, or an empty value a quotation.
func isOnlyShown(before, text string) bool {
	words := compiledPhrases()
	return words.example.MatchString(endOf(before)) || (isEmptyValue(text) && words.behaviour.MatchString(endOf(before)))
}

func isEmptyValue(text string) bool {
	return len(text) >= 2 && strings.ContainsAny(text[:1], "[{") && isBlank(text[1:len(text)-1])
}

// holdsText is false for the JSON that prose and code have by chance, such as [], {} and [1].
func holdsText(text string) bool { return strings.Contains(text, `"`) }

// continuesSentence reports whether the text after a value goes on in lower case.
func continuesSentence(after string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(after))
	return unicode.IsLower(first)
}

// isBetweenSentences reports whether a value follows a whole sentence or a label, and a new sentence follows it.
func isBetweenSentences(before, after string) bool {
	before = strings.TrimRight(endOf(before), " \t\r\n")
	last, _ := utf8.DecodeLastRuneInString(before)
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	isLabel := strings.ContainsAny(lastLine, ":：") && compiledMarkup().lead.MatchString(lastLine)
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(after))
	return (isLabel || strings.ContainsRune(".!。！", last)) && (unicode.IsUpper(first) || unicode.Is(unicode.Han, first))
}
