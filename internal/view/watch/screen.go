package watch

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
)

// View is two lines of heading, the list or a task's page, and the footer.
func (m *model) View() tea.View {
	var screen []string
	if m.pageOpen {
		screen = m.pageScreen()
	} else {
		screen = m.listScreen()
	}
	screen = append(screen, make([]string, max(headingHeight+m.bodyHeight()-len(screen), 0))...)
	screen = append(screen, m.footer()...)
	screen = screen[max(len(screen)-m.height, 0):]
	for i := range screen {
		screen[i] = ansi.Truncate(screen[i], m.width, "…")
	}
	v := tea.NewView(strings.Join(screen, "\n"))
	v.AltScreen = true
	// The terminal's real cursor is used, since an input method shows its candidates there.
	if d := m.dialog; d != nil && d.takesText() {
		_, x := d.editor.visiblePart(m.width - len(inputPrompt))
		v.Cursor = tea.NewCursor(len(inputPrompt)+x, len(screen)-1)
	}
	return v
}

const (
	inputPrompt   = "> "
	headingHeight = 2
)

// bodyHeight counts the lines that are left for rows or steps.
func (m *model) bodyHeight() int { return max(m.height-headingHeight-len(m.footer()), 1) }

func (m *model) footer() []string {
	lines := m.wrap(yellow, cmp.Or(m.notice, m.refreshError), 0)
	lines = append([]string{paint(faint, strings.Repeat("─", m.width))}, lines[:min(len(lines), 5)]...)
	switch d := m.dialog; {
	case d != nil && d.takesText():
		text, _ := d.editor.visiblePart(m.width - len(inputPrompt))
		return append(lines, m.textDialogLine(d), paint(plain, inputPrompt+text))
	case d != nil:
		return append(lines, paint(urgent, d.title))
	}
	return append(lines, paint(faint, m.keysLine()))
}

// keysLine offers the keys that suit the selected task, since all of them would not fit.
func (m *model) keysLine() string {
	if m.stepNumber != 0 {
		return m.printer.Text("step.watch_keys")
	}
	code := "watch.keys_list"
	if m.pageOpen {
		code = "watch.keys_page"
	}
	taskKeys := m.printer.Text("watch.keys_live")
	t := m.selectedTask()
	switch {
	case t != nil && t.Ask != nil:
		taskKeys = m.printer.Text("watch.keys_asking")
	case t != nil && t.Status == api.OK:
		taskKeys = m.printer.Text("watch.keys_ended")
	case t != nil && t.Status.Ended():
		taskKeys = m.printer.Text("watch.keys_not_ok")
	}
	return m.printer.Text(code, "task_keys", taskKeys)
}
