package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

const (
	shownChanges    = 12
	shownCheckLines = 8
)

// Headline is a task's status, its names and what all its rounds have cost.
func (p *Printer) Headline(t *api.Task) string {
	parts := []string{p.statusAndKind(t) + " " + t.TaskID + " " + ShortName(t, 40)}
	if t.Attempt != nil {
		parts = append(parts, p.AttemptText(t))
	}
	if t.Round > 1 {
		parts = append(parts, p.Text("view.round", "n", t.Round))
	}
	if totals := t.Totals; totals != nil {
		parts = append(parts, p.Text("view.cost", "time", formatSeconds(totals.Seconds), "calls", totals.TotalActions, "tokens", formatCount(totals.Tokens)))
	} else if t.StartedAt != nil && t.Status != api.Queued {
		end := p.Now
		if t.Status.Ended() {
			end = api.Time(t.UpdatedAt)
		}
		parts = append(parts, p.Text("view.cost", "time", FormatDuration(end.Sub(api.Time(*t.StartedAt))), "calls", t.TotalActions, "tokens", formatCount(t.Tokens)))
	}
	line := strings.Join(parts, " | ") + "\n"
	if p.Verbose {
		line += p.Line("view.details", "session", cmp.Or(api.Value(t.SessionID), "-"), "model", cmp.Or(api.Value(t.Model), "-"),
			"engine", t.Engine, "dir", t.Dir)
	}
	return line
}

func (p *Printer) statusAndKind(t *api.Task) string {
	status := p.Status(t.Status)
	if t.ErrorKind != nil && string(*t.ErrorKind) != string(t.Status) {
		status += " (" + string(*t.ErrorKind) + ")"
	}
	return status
}

// Blocked is why a task is not moving, and for how long.
func (p *Printer) Blocked(b *api.Blocked) string {
	text := OneLine(b.Message, 300)
	if b.Until != nil {
		text = p.Text("view.until", "text", text, "time", FormatDuration(api.Time(*b.Until).Sub(p.Now)))
	}
	return p.Text("view.blocked", "kind", b.Kind, "text", text)
}

// ToolCall is a tool call with its outcome. Paths are shown from the task's directory.
func (p *Printer) ToolCall(t *api.Task, step *api.Step, width int) string {
	text := OneLine(cmp.Or(step.Tool, step.Kind), 60) + " " + OneLine(relativeToTask(t, step.Text), width)
	switch {
	case step.State == api.StepRunning:
		return text + " " + p.Text("view.call_running")
	case step.Error != "":
		return text + " " + p.Text("view.call_error", "text", OneLine(step.Error, width))
	case step.ExitCode != nil:
		return text + " " + p.Text("view.call_exit", "code", *step.ExitCode)
	}
	return text
}

func relativeToTask(t *api.Task, text string) string {
	return strings.TrimPrefix(text, t.WorkDir+string(filepath.Separator))
}

// liveLines is what an unfinished task is doing, or waiting for.
func (p *Printer) liveLines(t *api.Task) string {
	if t.Ask != nil {
		return p.askLines(t)
	}
	var out strings.Builder
	if t.Blocked != nil {
		out.WriteString("  " + p.Blocked(t.Blocked) + "\n")
		out.WriteString(p.recoverLine([]*api.Task{t}))
		if t.Blocked.Until != nil || t.Blocked.Kind == "stalled" {
			out.WriteString("  " + p.Line("view.blocked_next", "task", t.TaskID))
		}
	}
	if t.Activity != nil {
		out.WriteString(p.activityLines(t))
	}
	return out.String()
}

// activityLines is a task's latest tool calls, the call that it repeats, and the last line that its model wrote.
func (p *Printer) activityLines(t *api.Task) string {
	activity := t.Activity
	var rows [][]string
	for i := range activity.Calls {
		call := &activity.Calls[i]
		rows = append(rows, []string{p.Text("view.ago", "time", p.age(call.At)), p.childMark(call) + p.ToolCall(t, call, 90)})
	}
	out := Table("  ", rows) + RunningOutput(t)
	if activity.Repeats > 2 {
		tool, text, _ := strings.Cut(activity.Repeated, " ")
		out += "  " + p.Line("view.repeated", "count", activity.Repeats, "call", OneLine(tool+" "+relativeToTask(t, text), 90))
	}
	if said := api.Value(t.FinalResult); said != "" {
		lastLine := said[strings.LastIndexByte(said, '\n')+1:]
		out += "  " + p.Line("view.said", "text", OneLine(lastLine, 120))
	}
	return out
}

func (p *Printer) childMark(step *api.Step) string {
	if step.Child {
		return p.Text("view.child") + " "
	}
	return ""
}

func (p *Printer) askLines(t *api.Task) string {
	text := api.Clip(t.Ask.Text, 2000)
	if t.Ask.Kind == api.AskPermission {
		return p.Line("view.ask_permission", "ask", OneLine(t.Ask.ID, 80), "text", text, "task", t.TaskID)
	}
	if len(t.Ask.Options) > 0 {
		text += " [" + OneLine(strings.Join(t.Ask.Options, " | "), 500) + "]"
	}
	if t.Ask.OnlyOptions {
		return p.Line("view.ask_option", "ask", OneLine(t.Ask.ID, 80), "text", text, "task", t.TaskID)
	}
	return p.Line("view.ask_question", "ask", OneLine(t.Ask.ID, 80), "text", text, "task", t.TaskID)
}

// errorLines is why a task did not succeed, and what to do about it.
func (p *Printer) errorLines(t *api.Task) string {
	return p.labelledLine("view.error", api.Clip(t.Cause, 1000)) + p.labelledLine("view.next", api.Value(t.ErrorHint)) + p.heldLine(t)
}

func (p *Printer) heldLine(t *api.Task) string {
	if len(t.Held) == 0 || t.Round == 0 {
		return ""
	}
	return p.Line("view.held", "count", len(t.Held), "text", OneLine(t.Held[0], 60))
}

func (p *Printer) checkLine(t *api.Task) string {
	if t.Check == nil {
		return ""
	}
	return p.Line("view.check", "command", OneLine(t.Check.Command, 120), "code", t.Check.ExitCode)
}

// failedCheckOutput is the last lines that a check printed, if it failed.
func failedCheckOutput(t *api.Task, lineCount int) string {
	if t.Check == nil || t.Check.ExitCode == 0 || t.Check.Output == "" {
		return ""
	}
	lines := strings.Split(StripControls(t.Check.Output), "\n")
	var out strings.Builder
	for _, line := range lines[max(len(lines)-lineCount, 0):] {
		out.WriteString(outputMark + api.Clip(line, 160) + "\n")
	}
	return out.String()
}

// changedLines names the changed files. They are shown beside the check, since a falsified test passes too.
func (p *Printer) changedLines(t *api.Task) string {
	if len(t.Changed) == 0 {
		knownUnchanged := t.Changed != nil
		changesExpected := t.Check != nil || t.Worktree != nil
		if knownUnchanged && changesExpected {
			// A task that has taken back its own applied work has changed nothing, and yet has something to apply.
			return p.Line("view.unchanged") + p.workLine(t)
		}
		return ""
	}
	return p.Line("view.changed", "files", p.changeList(t.Changed)) + p.workLine(t)
}

// workLine says whether the caller has the task's changes.
func (p *Printer) workLine(t *api.Task) string {
	work := api.Value(t.Work)
	switch {
	case work == api.WorkApplied:
		return p.Line("copy.work_applied")
	case work == api.WorkDiscarded:
		return p.Line("copy.work_discarded")
	case work != api.WorkUnapplied || t.Status == api.Orphaned:
		return ""
	case t.Worktree == nil:
		return p.Line("copy.work_undone", "task", t.TaskID)
	}
	return p.Line("view.worktree_next", "task", t.TaskID)
}

func (p *Printer) warningLines(t *api.Task) string {
	var out strings.Builder
	for _, warning := range t.Warnings {
		out.WriteString(p.labelledLine("copy.warning", OneLine(warning, 1000)))
	}
	return out.String()
}

func (p *Printer) changeList(changes []api.Change) string {
	var parts []string
	for _, c := range changes[:min(len(changes), shownChanges)] {
		parts = append(parts, strings.Join(changeCells(c), " "))
	}
	if more := len(changes) - shownChanges; more > 0 {
		parts = append(parts, p.Text("view.more", "count", more))
	}
	return strings.Join(parts, ", ")
}

func changeCells(c api.Change) []string {
	path := OneLine(c.Path, 200)
	if c.From != "" {
		path = OneLine(c.From, 200) + " -> " + path
	}
	return []string{strings.ToUpper(c.Status[:1]), path, fmt.Sprintf("+%d -%d", c.Additions, c.Deletions)}
}
