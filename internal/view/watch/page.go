package watch

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/view"
)

func (m *model) pageScreen() []string {
	t := m.task
	if t == nil {
		return nil
	}
	status, rest, _ := strings.Cut(strings.TrimSpace(m.printer.Headline(t)), " ")
	top := m.lastTopLine()
	rule := paint(faint, strings.Repeat("─", m.width))
	if m.topLine != followEnd {
		top = min(top, m.topLine)
	}
	if m.topLine != followEnd && m.diff == nil {
		rule = paint(yellow, m.printer.Text("watch.paused")+" ") + rule
	}
	lines := []string{paint(styleOf(t.Status), status) + " " + paint(bold, rest), ansi.Truncate(rule, m.width, "")}
	return append(lines, m.pageLines[top:min(top+m.bodyHeight(), len(m.pageLines))]...)
}

// layOutPage makes a task's page: its steps, then what it waits for or what it returned.
func (m *model) layOutPage() (lines []string) {
	t := m.task
	if t == nil {
		return nil
	}
	if m.diff != nil {
		return m.layOutDiff()
	}
	if step := m.shownStep(); step != nil {
		return m.wrap(plain, m.printer.FullStep(t, step), 0)
	}
	for i, step := range m.steps {
		s := plain
		switch {
		case step.Kind == "prompt", step.Kind == api.StepSteer:
			s = bold
		case step.Kind == "end":
			s = styleOf(api.Status(step.State))
		case step.State == api.StepRunning:
			s = cyan
		case step.Error != "" || api.Value(step.ExitCode) != 0:
			s = red
		}
		lines = append(lines, m.wrap(s, m.printer.Steps(t, m.steps[i:i+1]), 4)...)
	}
	var below []string
	switch {
	case t.Ask != nil:
		below = m.wrap(urgent, m.askText(t.Ask), 2)
	case t.Blocked != nil:
		below = m.wrap(yellow, m.printer.Blocked(t.Blocked), 2)
	case t.Status.Ended():
		// The report's first line is the page's heading.
		report, _ := m.printer.Reports(&api.Snapshot{Tasks: []api.Task{*t}})
		_, report, _ = strings.Cut(report, "\n")
		below = m.wrap(plain, report, 0)
	}
	if output := view.RunningOutput(t); output != "" {
		lines = append(lines, m.wrap(faint, output, 4)...)
	}
	if len(below) > 0 && len(lines) > 0 {
		lines = append(lines, "")
	}
	return append(lines, below...)
}
