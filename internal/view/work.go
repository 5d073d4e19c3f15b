package view

import (
	"cmp"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Diff is the tasks' patches or, without them, their files. The patches are exact, since they may go to git apply.
func (p *Printer) Diff(d *api.Diff) string {
	var out strings.Builder
	for _, o := range d.Overlaps {
		out.WriteString(p.Line("view.overlap", "path", OneLine(o.Path, 200), "tasks", strings.Join(o.Tasks, " ")))
	}
	for _, t := range d.Tasks {
		if len(d.Tasks) > 1 {
			out.WriteString(strings.TrimSpace("# "+string(t.Status)+" "+t.TaskID+" "+api.Value(t.Name)) + "\n")
		}
		switch {
		case len(t.Changed) == 0:
			out.WriteString(p.Line("view.no_diff"))
		case t.Patch != nil:
			out.WriteString(*t.Patch)
		default:
			var rows [][]string
			for _, c := range t.Changed {
				rows = append(rows, changeCells(c))
			}
			out.WriteString(Table("", rows))
		}
	}
	return cmp.Or(out.String(), p.Line("view.no_snapshots"))
}

// Undone names each file that an undo changed, or says why it changed none.
func (p *Printer) Undone(u *api.Undone) string {
	if u.Failure != nil {
		return p.Failure(*u.Failure)
	}
	var warnings string
	for _, warning := range u.Warnings {
		warnings += p.Warning(warning)
	}
	if len(u.Changed) == 0 {
		return p.Line("work.nothing_to_undo") + warnings
	}
	var rows [][]string
	for _, c := range u.Changed {
		rows = append(rows, changeCells(c))
	}
	return p.Truncate(p.Line("work.undone", "task", u.TaskID)+Table("  ", rows)) + warnings
}

// Discarded counts the tasks that were discarded, and says why any other was not.
func (p *Printer) Discarded(d *api.Discarded) string {
	refused := slices.DeleteFunc(slices.Clone(d.Tasks), func(r api.Receipt) bool { return r.Failure == nil })
	if d.OneTask && len(refused) == 0 {
		return p.Line("view.discarded", "task", d.Tasks[0].TaskID)
	}
	out := ""
	if !d.OneTask {
		out = p.Line("work.discarded", "count", len(d.Tasks)-len(refused))
	}
	if len(d.Unapplied) > 0 {
		out += p.Warning(p.Text("work.discarded_unapplied", "tasks", p.firstTasks(d.Unapplied)))
	}
	if len(refused) > 0 {
		out += p.Receipts(refused)
	}
	return p.Truncate(out)
}

// UndoneInBrief is Undone on one line, for a screen with no room for more.
func (p *Printer) UndoneInBrief(u *api.Undone) string {
	if len(u.Changed) == 0 {
		return p.Undone(u)
	}
	return p.Text("work.undone", "task", u.TaskID) + " " + p.changeList(u.Changed)
}
