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

// Applied says what reached the caller's files.
func (p *Printer) Applied(a *api.Applied) string {
	files := func(paths []string) string { return StripControls(strings.Join(paths, ", ")) }
	if !a.Applied {
		return p.Truncate(p.Line("view.conflict", "files", files(a.Conflicts), "task", a.TaskID))
	}
	out := ""
	if len(a.Changed) > 0 {
		out = p.Line("view.applied", "task", a.TaskID, "files", p.changeList(a.Changed))
	}
	marked := slices.DeleteFunc(slices.Clone(a.Conflicts), func(path string) bool { return slices.Contains(a.Unmarked, path) })
	if len(marked) > 0 {
		out += p.Line("view.marked", "files", files(marked))
	}
	if len(a.Unmarked) > 0 {
		out += p.Line("view.unmarked", "files", files(a.Unmarked), "task", a.TaskID)
	}
	if out != "" && a.Status != api.OK {
		out += p.Warning(p.Text("view.applied_not_ok", "status", a.Status))
	}
	return p.Truncate(cmp.Or(out, p.Line("view.nothing_to_apply")))
}
