package watch

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/view"
)

// line is the text on each side of a cursor. The usual library for this searches
// PATH for a clipboard program at init, which every command would pay for.
type line struct{ before, after string }

func (l *line) String() string { return l.before + l.after }

func (l *line) insert(text string) { l.before += view.Safe(text) }

func (l *line) press(key tea.KeyPressMsg) {
	if key.Text != "" {
		l.insert(key.Text)
		return
	}
	_, back := utf8.DecodeLastRuneInString(l.before)
	_, ahead := utf8.DecodeRuneInString(l.after)
	split := func(at int) { l.before, l.after = l.String()[:at], l.String()[at:] }
	switch key.String() {
	case "left", "ctrl+b":
		split(len(l.before) - back)
	case "right", "ctrl+f":
		split(len(l.before) + ahead)
	case "home", "ctrl+a":
		split(0)
	case "end", "ctrl+e":
		split(len(l.String()))
	case "backspace", "ctrl+h":
		l.before = l.before[:len(l.before)-back]
	case "delete", "ctrl+d":
		l.after = l.after[ahead:]
	case "ctrl+w":
		l.before = l.before[:strings.LastIndexAny(strings.TrimRight(l.before, " \n"), " \n")+1]
	case "ctrl+u":
		l.before = ""
	case "ctrl+k":
		l.after = ""
	}
}

// show is the part around the cursor that fits, and the cursor's column.
func (l *line) show(width int) (text string, cursor int) {
	flat := strings.NewReplacer("\n", "↵", "\t", " ").Replace
	before := flat(l.before)
	// One more column goes, since the cut may fall inside a wide character.
	if over := ansi.StringWidth(before) - width + 1; over > 0 {
		before = ansi.TruncateLeft(before, over+1, "")
	}
	return ansi.Truncate(before+flat(l.after), width, ""), ansi.StringWidth(before)
}
