package watch

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
)

// Apply and undo are no commands to the supervisor, but a dialog asks for them as for one.
const (
	applyVerb api.Verb = "apply"
	undoVerb  api.Verb = "undo"
)

// SyncVerb asks a Source for a send that has a sync and no text.
const SyncVerb api.Verb = "sync"

// workResult is the outcome of an apply, an undo or a discard. It has an error or one of the others.
type workResult struct {
	applied   *api.ApplyReport
	undone    *api.Undone
	discarded *api.Discarded
	err       error
}

// startWork closes the dialog, and applies, undoes or discards in the background.
func (m *model) startWork() tea.Cmd {
	d := m.dialog
	m.dialog = nil
	m.notice = m.printer.Text("watch.working")
	ctx := m.ctx
	source := m.source
	return func() tea.Msg {
		var result workResult
		switch d.verb {
		case applyVerb:
			result.applied, result.err = source.Apply(ctx, d.taskID)
		case undoVerb:
			result.undone, result.err = source.Undo(ctx, d.taskID)
		default:
			result.discarded, result.err = source.Discard(ctx, d.taskID)
		}
		return result
	}
}

func (m *model) showWorkResult(result workResult) {
	m.closeDiff() // it shows the work as it was
	switch {
	case result.err != nil:
		m.notice = m.errorText(result.err)
	case result.applied != nil:
		m.notice = m.printer.ApplyReport(result.applied)
	case result.undone != nil:
		m.notice = m.printer.UndoneInBrief(result.undone)
	default:
		m.notice = m.printer.Discarded(result.discarded)
	}
}

// diffResult is a task's unapplied work or, if there is none, all of its work.
type diffResult struct {
	taskID     string
	diff       *api.Diff
	allApplied bool
	err        error
}

// toggleDiff shows the selected task's diff in the place of its steps, or its steps again.
func (m *model) toggleDiff() tea.Cmd {
	if m.diff != nil {
		m.closeDiff()
		return nil
	}
	t := m.selectedTask()
	if t == nil {
		return nil
	}
	m.notice = m.printer.Text("watch.working")
	ctx := m.ctx
	source := m.source
	result := diffResult{taskID: t.TaskID}
	return func() tea.Msg {
		result.diff, result.err = source.Diff(ctx, result.taskID, false)
		if result.err == nil && !hasChanges(result.diff) {
			result.diff, result.err = source.Diff(ctx, result.taskID, true)
			result.allApplied = result.err == nil && hasChanges(result.diff)
		}
		return result
	}
}

func hasChanges(diff *api.Diff) bool { return len(diff.Tasks) > 0 && len(diff.Tasks[0].Changed) > 0 }

func (m *model) showDiff(result diffResult) tea.Cmd {
	m.notice = ""
	if result.taskID != m.selectedID {
		return nil
	}
	if result.err != nil {
		m.notice = m.errorText(result.err)
		return nil
	}
	cmd := m.openPage()
	m.stepNumber = 0
	m.diff = &result
	m.pageLines = m.layOutPage()
	m.topLine = 0
	return cmd
}

func (m *model) closeDiff() {
	if m.diff == nil {
		return
	}
	m.diff = nil
	m.pageLines = m.layOutPage()
	m.topLine = followEnd
}

// maxDiffLines bounds the time that a diff takes to wrap.
const maxDiffLines = 5000

func (m *model) layOutDiff() (lines []string) {
	if m.diff.allApplied {
		lines = m.wrap(yellow, m.printer.Text("watch.all_applied"), 0)
	}
	for line := range strings.Lines(m.printer.Diff(m.diff.diff)) {
		if len(lines) >= maxDiffLines {
			return append(lines, m.wrap(yellow, m.printer.Text("watch.diff_cut", "task", m.diff.taskID), 0)...)
		}
		lines = append(lines, m.wrap(styleOfDiffLine(line), api.Clip(line, 1000), 1)...)
	}
	return lines
}

func styleOfDiffLine(line string) style {
	switch {
	case strings.HasPrefix(line, "diff "), strings.HasPrefix(line, "+++ "), strings.HasPrefix(line, "--- "):
		return bold
	case strings.HasPrefix(line, "@@"):
		return cyan
	case strings.HasPrefix(line, "+"):
		return green
	case strings.HasPrefix(line, "-"):
		return red
	}
	return plain
}
