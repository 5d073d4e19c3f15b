package watch

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
)

// toggleStep shows the newest call of the open page in full, or goes back to the page.
func (m *model) toggleStep() tea.Cmd {
	if m.stepNumber != 0 {
		m.closeStep()
		return nil
	}
	return m.moveStep(-1)
}

// moveStep shows the call before the one that is shown or, for a positive direction, the call after it.
func (m *model) moveStep(direction int) tea.Cmd {
	if !m.pageOpen {
		return nil
	}
	var calls []int
	for _, step := range m.steps {
		if step.Kind == "tool" || step.Kind == "check" {
			calls = append(calls, step.N)
		}
	}
	if len(calls) == 0 {
		m.notice = m.printer.Text("step.no_calls")
		return nil
	}
	index := len(calls) - 1
	if m.stepNumber != 0 {
		index = min(max(slices.Index(calls, m.stepNumber)+direction, 0), index)
	}
	m.closeDiff()
	m.stepNumber = calls[index]
	m.topLine = followEnd
	return m.startRefresh()
}

func (m *model) closeStep() {
	m.stepNumber = 0
	m.topLine = followEnd
	m.pageLines = m.layOutPage()
}

// shownStep is nil until the step that is wanted has been read.
func (m *model) shownStep() *api.FullStep {
	if m.step == nil || m.step.N != m.stepNumber || m.step.TaskID != m.selectedID {
		return nil
	}
	return m.step
}
