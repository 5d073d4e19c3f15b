package watch

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
)

func (m *model) handleKey(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if name == "ctrl+c" {
		return tea.Quit
	}
	m.notice = ""
	if m.dialog != nil {
		return m.handleDialogKey(key)
	}
	switch name {
	case "q":
		return tea.Quit
	case "enter", "right", "l":
		return m.openPage()
	case "esc", "left", "h":
		if m.diff != nil {
			m.closeDiff()
			return nil
		}
		if m.stepNumber != 0 {
			m.closeStep()
			return nil
		}
		m.pageOpen = false
		return m.startRefresh()
	case "o":
		return m.toggleStep()
	case "[":
		return m.moveStep(-1)
	case "]":
		return m.moveStep(1)
	case "d":
		return m.toggleDiff()
	case "s", "t", "f", "a", "c", "p", "u", "x", "m", "r":
		return m.openDialog(name)
	}
	if m.pageOpen {
		m.scrollPage(m.linesToMove(name))
	} else {
		m.selectRow(m.selectedIndex() + m.linesToMove(name))
	}
	return nil
}

// linesToMove is negative for a key that moves up, and 0 for a key that does not move.
func (m *model) linesToMove(key string) int {
	const allTheWay = 1 << 30
	switch key {
	case "up", "k":
		return -1
	case "down", "j":
		return 1
	case "pgup":
		return -m.bodyHeight()
	case "pgdown":
		return m.bodyHeight()
	case "home", "g":
		return -allTheWay
	case "end", "G":
		return allTheWay
	}
	return 0
}

// selectedIndex is -1 if the selected task is not among the rows.
func (m *model) selectedIndex() int {
	return slices.IndexFunc(m.rows, func(row api.Row) bool { return row.TaskID == m.selectedID })
}

// selectRow selects the row that is nearest to the index.
func (m *model) selectRow(index int) {
	if len(m.rows) > 0 {
		m.selectedID = m.rows[min(max(index, 0), len(m.rows)-1)].TaskID
	}
}

// selectedTask is the task that keys act on, or nil.
func (m *model) selectedTask() *api.Task {
	if m.pageOpen {
		return m.task
	}
	if i := m.selectedIndex(); i >= 0 {
		return &m.rows[i].Task
	}
	return nil
}

// scrollToSelection moves the list as little as it must to show the selected row and to fill the screen.
func (m *model) scrollToSelection() {
	selected := max(m.selectedIndex(), 0)
	height := m.bodyHeight()
	m.topRow = min(m.topRow, selected, len(m.rows)-height)
	m.topRow = max(m.topRow, selected-height+1, 0)
}

func (m *model) openPage() tea.Cmd {
	t := m.selectedTask()
	if t == nil || m.pageOpen {
		return nil
	}
	m.pageOpen = true
	m.task = t
	m.steps = nil
	m.topLine = followEnd
	m.pageLines = m.layOutPage()
	return m.startRefresh()
}

// scrollPage moves the page, which follows new steps whenever it is at its end.
func (m *model) scrollPage(lines int) {
	lastTop := m.lastTopLine()
	if m.topLine == followEnd {
		m.topLine = lastTop
	}
	m.topLine = max(m.topLine+lines, 0)
	if m.topLine >= lastTop {
		m.topLine = followEnd
	}
}

// lastTopLine is the top line when the page is at its end.
func (m *model) lastTopLine() int { return max(len(m.pageLines)-m.bodyHeight(), 0) }
