package watch

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/view"
)

// lineEditor holds the text on each side of a cursor. The usual library for this searches
// PATH for a clipboard program at init, which every command would pay for.
type lineEditor struct{ before, after string }

func (e *lineEditor) String() string { return e.before + e.after }

func (e *lineEditor) insert(text string) { e.before += view.StripControls(text) }

func (e *lineEditor) handleKey(key tea.KeyPressMsg) {
	if key.Text != "" {
		e.insert(key.Text)
		return
	}
	_, previousBytes := utf8.DecodeLastRuneInString(e.before)
	_, nextBytes := utf8.DecodeRuneInString(e.after)
	switch key.String() {
	case "left", "ctrl+b":
		e.moveCursorTo(len(e.before) - previousBytes)
	case "right", "ctrl+f":
		e.moveCursorTo(len(e.before) + nextBytes)
	case "home", "ctrl+a":
		e.moveCursorTo(0)
	case "end", "ctrl+e":
		e.moveCursorTo(len(e.String()))
	case "backspace", "ctrl+h":
		e.before = e.before[:len(e.before)-previousBytes]
	case "delete", "ctrl+d":
		e.after = e.after[nextBytes:]
	case "ctrl+w":
		e.before = e.before[:strings.LastIndexAny(strings.TrimRight(e.before, " \n"), " \n")+1]
	case "ctrl+u":
		e.before = ""
	case "ctrl+k":
		e.after = ""
	}
}

func (e *lineEditor) moveCursorTo(offset int) {
	text := e.String()
	e.before = text[:offset]
	e.after = text[offset:]
}

// visiblePart is the part around the cursor that fits, and the cursor's column.
func (e *lineEditor) visiblePart(width int) (text string, cursor int) {
	onOneLine := strings.NewReplacer("\n", "↵", "\t", " ").Replace
	before := onOneLine(e.before)
	// One more column is cut, since the cut may fall inside a wide character.
	if excess := ansi.StringWidth(before) - width + 1; excess > 0 {
		before = ansi.TruncateLeft(before, excess+1, "")
	}
	return ansi.Truncate(before+onOneLine(e.after), width, ""), ansi.StringWidth(before)
}
