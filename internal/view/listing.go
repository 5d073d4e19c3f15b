package view

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// Listing is a row for each task: live ones, then orphans, then the latest finished, then older ones that still need the caller.
func (p *Printer) Listing(l *api.Listing) string {
	var rows [][]string
	someUnread := false
	for _, r := range l.Rows() {
		mark := ""
		if r.HasUnreadReport() {
			mark = "*"
			someUnread = true
		}
		row := []string{mark, p.Status(r.Status), r.TaskID, OneLine(api.Value(r.Name), 24), OneLine(filepath.Base(r.Project), 20), p.age(r.UpdatedAt)}
		if r.IsForItem {
			row[3] = ShortName(&r.Task, 24)
		}
		if p.Verbose {
			row = append(row, api.Value(r.SessionID))
		}
		prompt := OneLine(r.FirstPrompt, 36)
		if r.Status.Ended() && r.Work != nil && *r.Work != api.WorkNone {
			prompt = "[" + string(*r.Work) + "] " + prompt
		}
		if r.Blocked != nil {
			prompt = "(" + r.Blocked.Kind + ") " + prompt
		}
		rows = append(rows, append(row, prompt))
	}
	table := Table("", rows)
	if len(rows) == 0 {
		table = p.Line("view.no_tasks")
	}
	out := p.InboxCounts(l)
	if someUnread {
		out += p.Line("view.unread_key")
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return !r.Legacy }) {
		out += p.Line("view.orphans_key")
	}
	if slices.ContainsFunc(l.Attention, func(r api.Row) bool { return r.Legacy }) {
		out += p.Line("view.legacy_orphans_key")
	}
	if older := l.Summary.TotalRecent - l.Summary.Recent - len(l.Inbox); older > 0 {
		out += p.Line("view.older", "count", older)
	}
	for _, e := range l.Errors {
		out += p.labelledLine("view.error", strings.TrimSpace(e.RunID+" "+e.Error))
	}
	// A cut takes the end, and must leave the lines that say what else there is.
	if !p.FitsOutput(table + out) {
		return p.Truncate(out + table)
	}
	return table + out
}

// InboxCounts counts the unread tasks and the unapplied work that have no row.
func (p *Printer) InboxCounts(l *api.Listing) string {
	line := func(code string, count int) string {
		switch count {
		case 0:
			return ""
		case api.MaxInboxCount:
			return p.Line(code, "count", strconv.Itoa(count)+"+", "command", p.Command(l.InboxCommand))
		}
		return p.Line(code, "count", count, "command", p.Command(l.InboxCommand))
	}
	return line("inbox.more_unread", l.Summary.MoreUnread) + line("inbox.more_unapplied", l.Summary.MoreUnapplied)
}
