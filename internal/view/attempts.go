package view

import (
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
)

// ShortName is a task's name or title on one line. Of a long item it keeps the end, since paths often begin alike.
func ShortName(t *api.Task, width int) string {
	if !t.IsForItem {
		return OneLine(t.DisplayName(), width)
	}
	const wholeTitle = 8192
	title := OneLine(t.Title, wholeTitle)
	excess := ansi.StringWidth(title) - width
	if excess <= 0 {
		return title
	}
	return ansi.TruncateLeft(title, excess+1, "…")
}

// AttemptText says which attempt a task is, and whether it has won. It is empty for a task that is no attempt.
func (p *Printer) AttemptText(t *api.Task) string {
	code := "attempts.nth"
	switch {
	case t.Attempt == nil:
		return ""
	case t.HasWon():
		code = "attempts.nth_won"
	case t.HasLost():
		code = "attempts.nth_lost"
	}
	return p.Text(code, "n", t.Attempt.N, "of", t.Attempt.Of, "winner", api.Value(t.Attempt.Winner))
}

// noWinnerLine names the tasks whose attempts have all ended, with none ok.
func (p *Printer) noWinnerLine(snapshot *api.Snapshot) string {
	hasEndedUndecided := func(t *api.Task) bool { return t.IsUndecided() && t.Status.Ended() }
	var failed []*api.Task
	for _, attempts := range groupBy(only(pointersTo(snapshot.Tasks), hasEndedUndecided), (*api.Task).FirstAttemptID) {
		if len(attempts) == attempts[0].Attempt.Of {
			failed = append(failed, attempts...)
		}
	}
	if len(failed) == 0 {
		return ""
	}
	return p.Line("attempts.none_ok", "tasks", p.taskRanges(failed, shownRanges))
}

// areAttemptsAtOneTask reports whether the tasks will come to a single report.
func areAttemptsAtOneTask(tasks []api.Task) bool {
	return len(tasks) > 0 && api.Value(tasks[0].Attempt).Of == len(tasks)
}
