package watch

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/view"
)

// A style is the parameters of an SGR sequence. The terminal's own palette suits light and dark alike.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	inverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	urgent  style = "1;33"
)

// paint styles a text, and strips its own control codes. All text reaches the screen through paint.
func paint(s style, text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(view.StripControls(text), "\n", " "), "\t", " ")
	if s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[m"
}

// wrap paints a text as lines that fit the screen. A line that continues another is indented.
func (m *model) wrap(s style, text string, indent int) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(view.StripControls(text), "\t", "    ")) {
		line = strings.TrimRight(line, "\n")
		for margin := 0; ; margin = indent {
			part := prefixThatFits(line, max(m.width-margin, 2))
			lines = append(lines, strings.Repeat(" ", margin)+paint(s, part))
			line = line[len(part):]
			if line == "" {
				break
			}
		}
	}
	return lines
}

// prefixThatFits is the start of a line that fits. It ends at a space only if one is
// near, since wrapping by words would take a whole Chinese sentence for one word.
func prefixThatFits(line string, width int) string {
	end := 0
	usedWidth := 0
	for end < len(line) {
		cluster, clusterWidth := ansi.FirstGraphemeCluster(line[end:], ansi.GraphemeWidth)
		usedWidth += clusterWidth
		if usedWidth > width && end > 0 {
			if space := strings.LastIndexByte(line[:end], ' '); space > 0 && end-space <= 20 {
				end = space + 1
			}
			break
		}
		end += len(cluster)
	}
	return line[:end]
}

func styleOf(status api.Status) style {
	switch {
	case status == api.OK:
		return green
	case status == api.Queued || status == api.Cancelled || status == api.Interrupted:
		return faint
	case !status.Ended():
		return cyan
	}
	return red
}
