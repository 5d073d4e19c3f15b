package view

import (
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Listing is a row for each task: live ones, then orphans, then the latest finished.
func (p *Printer) Listing(l *api.Listing) string {
	var rows [][]string
	someUnread := false
	for _, r := range slices.Concat(l.Active, l.Attention, l.Recent) {
		mark := ""
		if r.HasUnreadReport() {
			mark = "*"
			someUnread = true
		}
		row := []string{mark, p.Status(r.Status), r.TaskID, OneLine(api.Value(r.Name), 24), OneLine(filepath.Base(r.Project), 20), p.age(r.UpdatedAt)}
		if p.Verbose {
			row = append(row, api.Value(r.SessionID))
		}
		prompt := OneLine(api.Value(r.Prompt), 36)
		if r.Status.Ended() && r.Work != nil && *r.Work != api.WorkNone {
			prompt = "[" + string(*r.Work) + "] " + prompt
		}
		if r.Blocked != nil {
			prompt = "(" + r.Blocked.Kind + ") " + prompt
		}
		rows = append(rows, append(row, prompt))
	}
	out := Table("", rows)
	if len(rows) == 0 {
		out = p.Line("view.no_tasks")
	}
	if someUnread {
		out += p.Line("view.unread_key")
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return !r.Legacy }) {
		out += p.Line("view.orphans_key")
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return r.Legacy }) {
		out += p.Line("view.legacy_orphans_key")
	}
	if older := l.Summary.TotalRecent - l.Summary.Recent; older > 0 {
		out += p.Line("view.older", "count", older)
	}
	for _, e := range l.Errors {
		out += p.labelledLine("view.error", strings.TrimSpace(e.RunID+" "+e.Error))
	}
	return p.Truncate(out)
}
