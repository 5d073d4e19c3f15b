package app

import (
	"bytes"
	"strings"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

// maxNesting is far above any schema's depth, and far below the depth that would overflow the parser's stack.
const maxNesting = 10000

// parseLenientJSON takes comments, trailing commas and any line ends.
func parseLenientJSON(text []byte, fileName string) (hujson.Value, error) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	if nestingDepth(text) > maxNesting {
		return hujson.Value{}, api.Usage("usage.nesting", "file", fileName)
	}
	// The parser refuses a comment on the last line unless that line ends.
	value, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		return value, api.Usage("usage.syntax", "file", fileName, "cause", api.Clip(strings.TrimPrefix(err.Error(), "hujson: "), 200))
	}
	value.Minimize()
	return value, nil
}

// nestingDepth is the greatest depth of brackets outside strings.
func nestingDepth(text []byte) (deepest int) {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			inString = false // a comment may hold a lone quote
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == '[' || c == '{'):
			depth++
			deepest = max(deepest, depth)
		case !inString && (c == ']' || c == '}'):
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

func keyOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func isNull(value hujson.Value) bool { return value.Value.Kind() == 'n' }
