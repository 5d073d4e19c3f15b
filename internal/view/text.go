package view

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
)

// escapeSequences matches only finished sequences, so that an unfinished one cannot swallow the text after it.
var escapeSequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]|\x1b\\][^\a\x1b\n]*(?:\a|\x1b\\\\)")
})

// StripControls keeps text from a model, a tool or a file name from acting on a terminal.
func StripControls(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapeSequences().ReplaceAllString(text, "")
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\r' || c == '\u2028' || c == '\u2029':
			return '\n'
		case c != '\n' && c != '\t' && isControl(c):
			return -1
		}
		return c
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// isControl also counts the characters that reorder text on a screen, and the tags, which spell text that only a model sees.
func isControl(c rune) bool {
	isTag := 0xE0000 <= c && c <= 0xE007F
	return unicode.IsControl(c) || isTag || unicode.Is(unicode.Bidi_Control, c)
}

// OneLine is the start of text on one line of at most width columns.
func OneLine(text string, width int) string {
	// Clipping first bounds the work on a long text, with room to spare for white space and control codes.
	words := strings.Fields(StripControls(api.Clip(text, 8*width)))
	return ansi.Truncate(strings.Join(words, " "), width, "…")
}

// Table lines up the cells, counting a Chinese character as two columns. An empty column takes no room.
func Table(indent string, rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			if widths[i] > 0 {
				line += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

// FormatDuration is a duration in its largest unit or two.
func FormatDuration(d time.Duration) string {
	s := int(max(d, 0).Seconds())
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s%3600/60)
	default:
		return fmt.Sprintf("%dd", s/86400)
	}
}
