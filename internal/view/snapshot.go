package view

import (
	"cmp"
	"slices"

	"de-run/internal/api"
)

// Started lists the tasks of a new run, and says how to wait for them.
func (p *Printer) Started(snapshot *api.Snapshot) string {
	if areManyItems(snapshot.Tasks) {
		return p.startedItems(snapshot)
	}
	var rows [][]string
	for i := range snapshot.Tasks[:min(len(snapshot.Tasks), 20)] {
		t := &snapshot.Tasks[i]
		rows = append(rows, []string{p.Status(t.Status), t.TaskID, ShortName(t, 40), p.parentsCell(t)})
	}
	out := Table("", rows)
	if more := len(snapshot.Tasks) - len(rows); more > 0 {
		out += p.Line("view.more", "count", more)
	}
	arguments := snapshot.RunID
	if len(snapshot.Tasks) > 1 && !areAttemptsAtOneTask(snapshot.Tasks) && !isPlan(snapshot) {
		arguments += " --any"
	}
	return out + p.labelledLine("view.next", p.Command("de-run wait "+arguments))
}

// Progress is the state of each task, without its report.
func (p *Printer) Progress(snapshot *api.Snapshot) string {
	if len(snapshot.Tasks) > fewTasks {
		b := p.newBatch(snapshot)
		b.isGlance = true
		return b.text()
	}
	out := p.summaryLine(snapshot) + p.noWinnerLine(snapshot)
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		out += p.Headline(t)
		if !t.Status.Ended() {
			out += p.liveLines(t) + p.warningLines(t)
			continue
		}
		out += p.errorLines(t) + p.checkLine(t) + p.changedLines(t) + p.warningLines(t)
		if t.Answer != "" {
			out += "  " + p.ForeignText(OneLine(t.Answer, 160)) + "\n"
		}
		if t.Answer != "" && t.Unread && len(snapshot.Tasks) == 1 {
			out += p.labelledLine("view.next", p.Command("de-run result "+t.TaskID))
		}
	}
	return p.Truncate(out)
}

// summaryLine counts the tasks if there are several. Only recover can return none, and wait --any gets remainingLine instead.
func (p *Printer) summaryLine(snapshot *api.Snapshot) string {
	if len(snapshot.Tasks) == 0 && snapshot.Remaining == nil {
		return p.Line("view.no_orphans")
	}
	if len(snapshot.Tasks) < 2 || snapshot.Remaining != nil {
		return ""
	}
	return p.Line("view.summary", "done", snapshot.Summary.Done, "total", snapshot.Summary.Total, "ok", snapshot.Summary.OK)
}

// Expired is a line for each task of a wait that ran out of time or, of many tasks, for each reason.
func (p *Printer) Expired(snapshot *api.Snapshot, waitCommand string) string {
	if len(snapshot.Tasks) > fewTasks {
		return p.expiredBatch(snapshot, waitCommand)
	}
	var rows [][]string
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		rows = append(rows, []string{p.Status(t.Status), t.TaskID, ShortName(t, 24), p.CurrentAction(t)})
	}
	return p.Truncate(p.Line("view.expired", "command", waitCommand) + Table("", rows))
}

func (p *Printer) expiredBatch(snapshot *api.Snapshot, waitCommand string) string {
	const maxCommandBytes = 120
	if len(waitCommand) > maxCommandBytes {
		waitCommand = p.Text("batch.same_wait")
	}
	summary := snapshot.Summary
	tasks := pointersTo(snapshot.Tasks)
	return p.Truncate(p.Line("view.expired", "command", waitCommand) +
		p.Line("view.summary", "done", summary.Done, "total", summary.Total, "ok", summary.OK) +
		p.reasonLines(slices.Concat(only(tasks, isEndedButNotOK), only(tasks, isLive))))
}

// CurrentAction is a task's present action in a few words.
func (p *Printer) CurrentAction(t *api.Task) string {
	switch {
	case t.Blocked != nil:
		return p.Blocked(t.Blocked)
	case t.Activity != nil && len(t.Activity.Calls) > 0:
		return p.ToolCall(t, &t.Activity.Calls[len(t.Activity.Calls)-1], 60)
	case t.HasUnreadReport():
		return p.Text("view.unread")
	}
	return ""
}

// ProgressLine is one line on the progress of a wait, for a terminal.
func (p *Printer) ProgressLine(snapshot *api.Snapshot, width int) string {
	line := p.Text("view.summary", "done", snapshot.Summary.Done, "total", snapshot.Summary.Total, "ok", snapshot.Summary.OK)
	if i := slices.IndexFunc(snapshot.Tasks, func(t api.Task) bool { return !t.Status.Ended() }); i >= 0 {
		t := &snapshot.Tasks[i]
		line += " | " + ShortName(t, width) + " " + p.age(cmp.Or(api.Value(t.StartedAt), t.UpdatedAt)) + " " + p.CurrentAction(t)
	}
	return OneLine(line, width)
}
