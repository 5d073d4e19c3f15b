package app

import (
	"errors"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

// maxNesting is far above any schema's depth, and far below the depth that would overflow the parser's stack.
const maxNesting = 10000

// parseLenientJSON takes comments and trailing commas.
func parseLenientJSON(text, fileName string) (hujson.Value, error) {
	if nestingDepth(text) > maxNesting {
		return hujson.Value{}, api.Usage("usage.nesting", "file", fileName)
	}
	// The parser refuses a comment on the last line unless that line ends.
	value, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return value, explainSyntaxError(text, fileName, err)
	}
	value.Minimize()
	return value, nil
}

// explainSyntaxError names a file for what it is, since each kind needs different advice.
func explainSyntaxError(text, fileName string, err error) error {
	cause := api.Clip(strings.TrimPrefix(err.Error(), "hujson: "), 200)
	has := func(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	firstLine := firstLineOfContent(text)
	code := "input.json_syntax"
	switch {
	case firstLine == "":
		code = "input.empty"
	case has(`^(---$|(- +)?[\w-]+:( |$))`, firstLine):
		code = "input.yaml"
	case has(`^(\[\[?[\w.]+\]\]?$|\w+ = )`, firstLine):
		code = "input.toml"
	case !has(`^[\[{]|^/\*`, firstLine):
		code = "input.not_json"
	case strings.Contains(cause, "invalid character '#'"):
		code = "input.hash_comment"
	case errors.Is(err, io.ErrUnexpectedEOF):
		code = "input.cut_short"
	case has(`invalid literal: (True|False|None)\b`, cause):
		code = "input.python_literal"
	case has(`invalid literal|at start of value`, cause):
		code = "usage.syntax"
	}
	return api.Usage(code, "file", fileName, "cause", cause)
}

func firstLineOfContent(text string) string {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
		if line != "" && !isComment {
			return line
		}
	}
	return ""
}

func withUnixLineEnds(text []byte) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// withoutFence returns what is inside a text's one Markdown fence, on the same line numbers. Any other text is returned as it is.
func withoutFence(text string) (body string, hasTextOutside bool) {
	firstLine := firstLineOfContent(text)
	if strings.IndexAny(firstLine, "[{/") == 0 {
		return text, false
	}
	markers := regexp.MustCompile("(?m)^[ \t]*(```|~~~).*$").FindAllStringIndex(text, 3)
	if len(markers) != 2 {
		return text, false
	}
	opening, closing := markers[0], markers[1]
	before, after := text[:opening[0]], text[closing[1]:]
	body = strings.Repeat("\n", strings.Count(before, "\n")) + text[opening[1]:closing[0]]
	return body, strings.TrimSpace(before+after) != ""
}

// linesAsList turns JSON Lines, or objects one below another as jq prints them, into a list on the same
// line numbers. Any other text is returned as it is.
func linesAsList(text string) string {
	var list strings.Builder
	opened, closed := 0, 0
	copied := 0
	for bracket := range brackets(text) {
		switch {
		case bracket.depth != 1:
		case text[bracket.at] == '[':
			return text
		case text[bracket.at] == '{':
			opened++
		default:
			closed++
			list.WriteString(text[copied : bracket.at+1])
			copied = bracket.at + 1
			if !strings.HasPrefix(strings.TrimSpace(text[copied:]), ",") {
				list.WriteByte(',')
			}
		}
	}
	if opened < 2 {
		return text
	}
	list.WriteString(text[copied:])
	// A text that was cut short stays so, to be reported as that.
	if closed == opened {
		list.WriteString("\n]")
	}
	return "[" + list.String()
}

// bracket is a bracket's offset in a text, and its depth, which is 1 for the outermost.
type bracket struct{ at, depth int }

// brackets yields the brackets that are outside strings and comments.
func brackets(text string) iter.Seq[bracket] {
	return func(yield func(bracket) bool) {
		depth := 0
		for at := 0; at < len(text); at += tokenLength(text[at:]) {
			switch text[at] {
			case '[', '{':
				depth++
				if !yield(bracket{at: at, depth: depth}) {
					return
				}
			case ']', '}':
				if !yield(bracket{at: at, depth: depth}) {
					return
				}
				depth = max(depth-1, 0)
			}
		}
	}
}

// tokenLength is the length of the string or the comment that text begins with, or else 1.
func tokenLength(text string) int {
	upTo := func(end string) int {
		_, after, _ := strings.Cut(text[2:], end)
		return len(text) - len(after)
	}
	switch {
	case strings.HasPrefix(text, "//"):
		return upTo("\n")
	case strings.HasPrefix(text, "/*"):
		return upTo("*/")
	case text[0] != '"':
		return 1
	}
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

func nestingDepth(text string) (deepest int) {
	for bracket := range brackets(text) {
		deepest = max(deepest, bracket.depth)
	}
	return deepest
}

func keyOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func isNull(value hujson.Value) bool { return value.Value.Kind() == 'n' }
