package view

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// Listing is a row for each task: live ones, then orphans, then the latest finished.
func (p *Printer) Listing(l *api.Listing) string {
	var rows [][]string
	unread := false
	for _, r := range slices.Concat(l.Active, l.Attention, l.Recent) {
		mark := ""
		if r.Unread && r.Status.Ended() {
			mark, unread = "*", true
		}
		row := []string{mark, p.Status(r.Status), r.TaskID, Line(api.Value(r.Name), 24), Line(filepath.Base(r.Project), 20), p.since(r.UpdatedAt)}
		if p.Verbose {
			row = append(row, api.Value(r.SessionID))
		}
		words := Line(api.Value(r.Prompt), 36)
		if r.Blocked != nil {
			words = "(" + r.Blocked.Kind + ") " + words
		}
		rows = append(rows, append(row, words))
	}
	out := Table("", rows)
	if len(rows) == 0 {
		out = p.T("view.no_tasks") + "\n"
	}
	if unread {
		out += p.T("view.unread_key") + "\n"
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return !r.Legacy }) {
		out += p.T("view.orphans_key") + "\n"
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return r.Legacy }) {
		out += p.T("view.legacy_orphans_key") + "\n"
	}
	if older := l.Summary.TotalRecent - l.Summary.Recent; older > 0 {
		out += p.T("view.older", "count", older) + "\n"
	}
	for _, e := range l.Errors {
		out += p.labelled("view.error", strings.TrimSpace(e.RunID+" "+e.Error))
	}
	return p.Bound(out)
}

// Models marks the one that a new task would get.
func (p *Printer) Models(m *api.Models) string {
	out := Safe(p.T("view.models", "engine", m.Engine, "version", m.EngineVersion, "dir", m.Dir)) + "\n"
	if len(m.Models) == 0 {
		failure := p.Explain(api.Fail(api.KindModel, "engine.no_models"), "engine", m.Engine)
		return out + p.Warning(failure.Error) + p.labelled("view.next", failure.ErrorHint)
	}
	var rows [][]string
	for _, model := range m.Models {
		row := []string{Line(model.Model, 80), Line(model.Name, 40)}
		if model.Model != api.Value(m.DefaultModel) {
			rows = append(rows, row)
			continue
		}
		// First, so that a long list cannot cut it off.
		rows = slices.Insert(rows, 0, append(row, p.T("view.default")))
	}
	return out + Table("  ", rows)
}

// Steps is a line for each step of a task's log.
func (p *Printer) Steps(t *api.Task, steps []api.Step) string {
	var out strings.Builder
	for i := range steps {
		s := &steps[i]
		var text string
		switch s.Kind {
		case "prompt":
			text = p.T("view.step_prompt", "round", s.Round, "text", Line(s.Text, 200))
		case "text":
			text = p.T("view.said", "text", Line(s.Text, 200))
		case "compaction":
			text = p.T("view.step_compaction")
		case "end":
			text = p.T("view.step_end", "round", s.Round, "status", p.Status(api.Status(s.State)))
		default:
			text = p.Call(t, s, 200)
		}
		number := strconv.Itoa(s.N)
		out.WriteString(strings.Repeat(" ", max(3-len(number), 0)) + number + " " + p.child(s) + text + "\n")
	}
	return out.String()
}

// Diff is the tasks' patches or, without them, their files. The text is exact: it may go to git apply.
func (p *Printer) Diff(d *api.Diff) string {
	var out strings.Builder
	for _, o := range d.Overlaps {
		out.WriteString(p.T("view.overlap", "path", Line(o.Path, 200), "tasks", strings.Join(o.Tasks, " ")) + "\n")
	}
	for _, t := range d.Tasks {
		if len(d.Tasks) > 1 {
			out.WriteString(strings.TrimSpace("# "+string(t.Status)+" "+t.TaskID+" "+api.Value(t.Name)) + "\n")
		}
		switch {
		case len(t.Changed) == 0:
			out.WriteString(p.T("view.no_diff") + "\n")
		case t.Patch != nil:
			out.WriteString(*t.Patch)
		default:
			var rows [][]string
			for _, c := range t.Changed {
				rows = append(rows, change(c))
			}
			out.WriteString(Table("", rows))
		}
	}
	return cmp.Or(out.String(), p.T("view.no_snapshots")+"\n")
}

// Applied says what reached the caller's files.
func (p *Printer) Applied(a *api.Applied) string {
	files := func(paths []string) string { return Safe(strings.Join(paths, ", ")) }
	if !a.Applied {
		return p.Bound(p.T("view.conflict", "files", files(a.Conflicts), "task", a.TaskID) + "\n")
	}
	out := ""
	if len(a.Changed) > 0 {
		out = p.T("view.applied", "task", a.TaskID, "files", p.changes(a.Changed)) + "\n"
	}
	if marked := slices.DeleteFunc(slices.Clone(a.Conflicts), func(path string) bool { return slices.Contains(a.Unmarked, path) }); len(marked) > 0 {
		out += p.T("view.marked", "files", files(marked)) + "\n"
	}
	if len(a.Unmarked) > 0 {
		out += p.T("view.unmarked", "files", files(a.Unmarked), "task", a.TaskID) + "\n"
	}
	if out != "" && a.Status != api.OK {
		out += p.Warning(p.T("view.applied_not_ok", "status", a.Status))
	}
	return p.Bound(cmp.Or(out, p.T("view.nothing_to_apply")+"\n"))
}

// Cleaned counts the runs that were removed, and names those that were kept.
func (p *Printer) Cleaned(c *api.Cleaned) string {
	out := p.T("view.removed", "count", len(c.Removed)) + "\n"
	if c.DryRun {
		out = strings.TrimSpace(p.T("view.would_remove", "count", len(c.Removed))+" "+strings.Join(c.Removed, " ")) + "\n"
	}
	if len(c.Kept) > 0 {
		out = p.T("view.kept", "runs", strings.Join(c.Kept, " ")) + "\n" + out
	}
	return p.Bound(out)
}

// Diagnosis is a line for each check, and one for each fix.
func (p *Printer) Diagnosis(d *api.Diagnosis) string {
	var rows [][]string
	for _, f := range d.Checks {
		status := api.OK
		if !f.OK {
			status = api.Failed
		}
		rows = append(rows, []string{p.Status(status), p.T("doctor.name_" + f.Name), Line(f.Detail, 600)})
		if f.Fix != nil {
			rows = append(rows, []string{"", "", p.T("view.next", "text", Line(*f.Fix, 600))})
		}
	}
	return Table("", rows)
}

// Stopped confirms a shutdown.
func (p *Printer) Stopped(s *api.Stopped) string {
	if !s.WasRunning {
		return p.T("view.not_running") + "\n"
	}
	return p.T("view.stopped", "count", s.Cancelled) + "\n"
}
