package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
)

// An unfinished sequence matches nothing here, so it cannot swallow the text after it.
var sequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]|\x1b\\][^\a\x1b\n]*(?:\a|\x1b\\\\)")
})

// Safe keeps text from a model, a tool or a file name from acting on a terminal.
func Safe(text string) string {
	if strings.Contains(text, "\x1b") {
		text = sequences().ReplaceAllString(text, "")
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\r':
			return '\n'
		case c != '\n' && c != '\t' && unicode.IsControl(c):
			return -1
		}
		return c
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Line is the start of text on one line of at most width columns.
func Line(text string, width int) string {
	return ansi.Truncate(strings.Join(strings.Fields(Safe(api.Clip(text, 8*width))), " "), width, "…")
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

// Span is a duration in its largest unit or two.
func Span(d time.Duration) string {
	switch s := int(max(d, 0).Seconds()); {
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

// JSON encodes a value as raw UTF-8, indented or on one line, with no control code left in it.
func JSON(value any, indent bool) (string, error) {
	raw, err := api.Marshal(value)
	if err == nil && indent {
		var indented bytes.Buffer
		err = json.Indent(&indented, raw, "", "  ")
		raw = indented.Bytes()
	}
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.Grow(len(raw))
	for _, c := range string(raw) {
		if c != '\n' && unicode.IsControl(c) {
			fmt.Fprintf(&out, `\u%04x`, c)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String(), nil
}
