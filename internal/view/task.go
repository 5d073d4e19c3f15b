package view

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

const shownChanges = 12

// Headline is a task's status, its names and what its round has cost.
func (p *Printer) Headline(t *api.Task) string {
	status := p.Status(t.Status)
	if t.ErrorKind != nil && string(*t.ErrorKind) != string(t.Status) {
		status += " (" + string(*t.ErrorKind) + ")"
	}
	parts := []string{status + " " + t.TaskID + " " + Line(cmp.Or(api.Value(t.Name), t.Title), 40)}
	if t.Round > 1 {
		parts = append(parts, p.T("view.round", "n", t.Round))
	}
	if t.StartedAt != nil && t.Status != api.Queued {
		end := p.Now
		if t.Status.Ended() {
			end = api.Time(t.UpdatedAt)
		}
		parts = append(parts, p.T("view.cost", "time", Span(end.Sub(api.Time(*t.StartedAt))), "calls", t.TotalActions, "tokens", t.Tokens))
	}
	line := strings.Join(parts, " | ") + "\n"
	if p.Verbose {
		line += Safe(p.T("view.details", "session", cmp.Or(api.Value(t.SessionID), "-"), "model", cmp.Or(api.Value(t.Model), "-"),
			"engine", t.Engine, "dir", t.Dir)) + "\n"
	}
	return line
}

// Blocked is why a task is not moving, and for how long.
func (p *Printer) Blocked(b *api.Blocked) string {
	text := Line(b.Message, 300)
	if b.Until != nil {
		text = p.T("view.until", "text", text, "time", Span(api.Time(*b.Until).Sub(p.Now)))
	}
	return p.T("view.blocked", "kind", b.Kind, "text", text)
}

// Call is a tool call with its outcome. Paths are shown from the task's directory.
func (p *Printer) Call(t *api.Task, s *api.Step, width int) string {
	text := cmp.Or(s.Tool, s.Kind) + " " + Line(shorten(t, s.Text), width)
	switch {
	case s.State == api.StepRunning:
		return text + " " + p.T("view.call_running")
	case s.Error != "":
		return text + " " + p.T("view.call_error", "text", Line(s.Error, width))
	case s.ExitCode != nil:
		return text + " " + p.T("view.call_exit", "code", *s.ExitCode)
	}
	return text
}

func shorten(t *api.Task, text string) string {
	return strings.TrimPrefix(text, t.WorkDir+string(filepath.Separator))
}

// live is what an unfinished task is doing, or waiting for.
func (p *Printer) live(t *api.Task) string {
	if t.Ask != nil {
		return p.ask(t)
	}
	var out strings.Builder
	if t.Blocked != nil {
		out.WriteString("  " + p.Blocked(t.Blocked) + "\n")
		if t.Blocked.Until != nil || t.Blocked.Kind == "stalled" {
			out.WriteString("  " + p.T("view.blocked_next", "task", t.TaskID) + "\n")
		}
	}
	if a := t.Activity; a != nil {
		var rows [][]string
		for i := range a.Calls {
			rows = append(rows, []string{p.T("view.ago", "time", p.since(a.Calls[i].At)), p.child(&a.Calls[i]) + p.Call(t, &a.Calls[i], 90)})
		}
		out.WriteString(Table("  ", rows))
		if a.Repeats > 2 {
			tool, text, _ := strings.Cut(a.Repeated, " ")
			out.WriteString("  " + p.T("view.repeated", "count", a.Repeats, "call", Line(tool+" "+shorten(t, text), 90)) + "\n")
		}
		if said := api.Value(t.FinalResult); said != "" {
			out.WriteString("  " + p.T("view.said", "text", Line(said[strings.LastIndexByte(said, '\n')+1:], 120)) + "\n")
		}
	}
	return out.String()
}

func (p *Printer) child(s *api.Step) string {
	if s.Child {
		return p.T("view.child") + " "
	}
	return ""
}

func (p *Printer) ask(t *api.Task) string {
	text := Safe(api.Clip(t.Ask.Text, 2000))
	if t.Ask.Kind == api.AskPermission {
		return p.T("view.ask_permission", "text", text, "task", t.TaskID) + "\n"
	}
	if len(t.Ask.Options) > 0 {
		text += " [" + Line(strings.Join(t.Ask.Options, " | "), 500) + "]"
	}
	return p.T("view.ask_question", "text", text, "task", t.TaskID) + "\n"
}

// trouble is why a task did not succeed, and what to do about it.
func (p *Printer) trouble(t *api.Task) string {
	out := p.labelled("view.error", api.Clip(t.Cause, 1000)) + p.labelled("view.next", api.Value(t.ErrorHint))
	if len(t.Pending) > 0 && t.Round > 0 {
		out += p.T("view.held", "count", len(t.Pending), "text", Line(t.Pending[0], 60)) + "\n"
	}
	return out
}

// evidence puts the changed files beside the check, since a falsified test passes too.
func (p *Printer) evidence(t *api.Task, withOutput bool) string {
	var out strings.Builder
	if c := t.Check; c != nil {
		out.WriteString(p.T("view.check", "command", Line(c.Command, 120), "code", c.ExitCode) + "\n")
		if lines := strings.Split(Safe(c.Output), "\n"); c.ExitCode != 0 && c.Output != "" && withOutput {
			for _, line := range lines[max(len(lines)-8, 0):] {
				out.WriteString("  | " + api.Clip(line, 160) + "\n")
			}
		}
	}
	switch {
	case len(t.Changed) > 0:
		out.WriteString(p.T("view.changed", "files", p.changes(t.Changed)) + "\n")
		if t.Worktree != nil && t.Status != api.Orphaned {
			out.WriteString(p.T("view.worktree_next", "task", t.TaskID) + "\n")
		}
	case t.Changed != nil && (t.Check != nil || t.Worktree != nil):
		out.WriteString(p.T("view.unchanged") + "\n")
	}
	return out.String()
}

func (p *Printer) changes(changes []api.Change) string {
	var parts []string
	for _, c := range changes[:min(len(changes), shownChanges)] {
		parts = append(parts, strings.Join(change(c), " "))
	}
	if more := len(changes) - shownChanges; more > 0 {
		parts = append(parts, p.T("view.more", "count", more))
	}
	return strings.Join(parts, ", ")
}

func change(c api.Change) []string {
	path := Line(c.Path, 200)
	if c.From != "" {
		path = Line(c.From, 200) + " -> " + path
	}
	return []string{strings.ToUpper(c.Status[:1]), path, fmt.Sprintf("+%d -%d", c.Additions, c.Deletions)}
}
