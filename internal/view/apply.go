package view

import (
	"cmp"
	"slices"
	"strings"

	"de-run/internal/api"
)

// The report on many tasks stays short however many there are. --json has the rest.
const (
	shownTasks = 4
	// shownCheckBytes is how much of a failed check's output each task gets.
	shownCheckBytes = 240
)

// ApplyReport says what reached the caller's files, and what to do about each task that was left.
func (p *Printer) ApplyReport(report *api.ApplyReport) string {
	if report.OneTask {
		return p.Truncate(p.appliedAlone(&report.Tasks[0]))
	}
	out := p.appliedSummary(report.Tasks) + p.leftTasks(report.Tasks)
	if out == "" {
		out = p.Line("view.nothing_to_apply")
	}
	return p.Truncate(out + p.applyNotes(report))
}

func (p *Printer) appliedAlone(a *api.Applied) string {
	var out string
	switch {
	case a.Failure != nil:
		out = p.labelledLine("view.error", a.Error) + checkTail(a.Check, shownCheckLines*160) + p.labelledLine("view.next", a.ErrorHint)
	case !a.Applied && a.SyncMayHelp:
		out = p.Line("work.conflict_alone", "files", joinPaths(a.Conflicts), "task", a.TaskID)
	case !a.Applied:
		out = p.Line("view.conflict", "files", joinPaths(a.Conflicts), "task", a.TaskID)
	default:
		out = cmp.Or(p.appliedFiles(a), p.Line("view.nothing_to_apply"))
	}
	for _, warning := range a.Warnings {
		out += p.Warning(warning)
	}
	return out
}

func (p *Printer) appliedFiles(a *api.Applied) (out string) {
	if len(a.Changed) > 0 {
		out = p.Line("view.applied", "task", a.TaskID, "files", p.changeList(a.Changed))
	}
	if marked := markedFiles(a); len(marked) > 0 {
		out += p.Line("view.marked", "files", joinPaths(marked))
	}
	if len(a.Unmarked) > 0 {
		out += p.Line("view.unmarked", "files", joinPaths(a.Unmarked), "task", a.TaskID)
	}
	if a.Check != nil {
		out += p.Line("view.check", "command", OneLine(a.Check.Command, 120), "code", a.Check.ExitCode)
	}
	if out != "" && a.Status != api.OK {
		out += p.Warning(p.Text("view.applied_not_ok", "status", a.Status))
	}
	return out
}

func markedFiles(a *api.Applied) []string {
	if !a.Applied {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Conflicts), func(path string) bool { return slices.Contains(a.Unmarked, path) })
}

func joinPaths(paths []string) string { return StripControls(strings.Join(paths, ", ")) }

func (p *Printer) appliedSummary(tasks []api.Applied) string {
	applied := 0
	left := 0
	var check *api.Check
	var marked []string
	files := map[string]bool{}
	for i := range tasks {
		a := &tasks[i]
		marked = append(marked, markedFiles(a)...)
		if !a.Complete() {
			left++
			continue
		}
		if len(a.Changed) > 0 || a.Check != nil {
			applied++
		}
		check = cmp.Or(check, a.Check)
		for _, change := range a.Changed {
			files[change.Path] = true
		}
	}
	if applied+left == 0 {
		return ""
	}
	out := p.Line("work.summary", "applied", applied, "files", len(files), "left", left)
	if check != nil {
		out += p.Line("view.check", "command", OneLine(check.Command, 120), "code", check.ExitCode)
	}
	if len(marked) > 0 {
		out += p.Line("view.marked", "files", joinPaths(marked))
	}
	return out
}

// leftTasks gives each task that was left its cause and its next command. Tasks that have both in common, as when one check fails them all, share an entry.
func (p *Printer) leftTasks(tasks []api.Applied) string {
	type reason struct{ cause, output, next string }
	var reasons []reason
	labels := map[reason][]string{}
	for i := range tasks {
		a := &tasks[i]
		if a.Failure == nil {
			continue
		}
		r := reason{cause: a.Error, output: checkTail(a.Check, shownCheckBytes), next: a.ErrorHint}
		if labels[r] == nil {
			reasons = append(reasons, r)
		}
		labels[r] = append(labels[r], taskLabel(a))
	}
	var out strings.Builder
	for _, r := range reasons {
		out.WriteString(p.Line("work.left", "tasks", p.firstTasks(labels[r]), "cause", StripControls(r.cause)))
		out.WriteString(r.output + p.labelledLine("view.next", r.next))
	}
	return out.String()
}

func taskLabel(a *api.Applied) string { return strings.TrimSpace(a.TaskID + " " + OneLine(a.Name, 40)) }

func (p *Printer) firstTasks(labels []string) string {
	if len(labels) > shownTasks {
		labels = append(labels[:shownTasks:shownTasks], p.Text("view.more", "count", len(labels)-shownTasks))
	}
	return strings.Join(labels, ", ")
}

// checkTail is the last lines that a failed check printed: at least one, and as many more as fit.
func checkTail(check *api.Check, maxBytes int) (tail string) {
	if check == nil || check.ExitCode == 0 || check.Output == "" {
		return ""
	}
	lines := strings.Split(StripControls(check.Output), "\n")
	for _, line := range slices.Backward(lines[max(len(lines)-shownCheckLines, 0):]) {
		shown := "  | " + api.Clip(line, 160) + "\n"
		if tail != "" && len(tail)+len(shown) > maxBytes {
			break
		}
		tail = shown + tail
	}
	return tail
}

func (p *Printer) applyNotes(report *api.ApplyReport) (out string) {
	var skipped, notOK, warned []string
	for _, t := range report.Skipped {
		skipped = append(skipped, t.TaskID+" ("+string(t.Status)+")")
	}
	for i := range report.Tasks {
		a := &report.Tasks[i]
		if a.Applied && a.Status != api.OK && len(a.Changed) > 0 {
			notOK = append(notOK, a.TaskID+" ("+string(a.Status)+")")
		}
		if len(a.Warnings) > 0 {
			warned = append(warned, a.TaskID)
		}
		if len(warned) <= shownTasks {
			for _, warning := range a.Warnings {
				out += p.Warning(a.TaskID + ": " + warning)
			}
		}
	}
	if len(warned) > shownTasks {
		out += p.Warning(p.Text("work.more_warnings", "tasks", p.firstTasks(warned[shownTasks:])))
	}
	if len(notOK) > 0 {
		out += p.Warning(p.Text("work.applied_not_ok", "tasks", p.firstTasks(notOK)))
	}
	if len(skipped) > 0 {
		out += p.Warning(p.Text("work.skipped", "tasks", p.firstTasks(skipped)))
	}
	return out
}
