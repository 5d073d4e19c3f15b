package watch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/view"
)

func (m *model) listScreen() []string {
	title := paint(bold, "de-run")
	if m.listing == nil {
		return []string{title}
	}
	asking := 0
	for i := range m.rows {
		if m.rows[i].Ask != nil {
			asking++
		}
	}
	summary := m.listing.Summary
	title += "  " + paint(plain, m.printer.Text("watch.counts", "live", summary.Active, "ended", summary.TotalRecent))
	if asking > 0 {
		title += "  " + paint(urgent, m.printer.Text("watch.asking", "count", asking))
	}
	if summary.Attention > 0 {
		title += "  " + paint(red, m.printer.Text("view.orphans_key"))
	}
	if summary.MoreUnread+summary.MoreUnapplied > 0 {
		title += "  " + paint(faint, view.OneLine(m.printer.InboxCounts(m.listing), m.width))
	}
	if len(m.rows) == 0 {
		return []string{title, "", paint(plain, m.printer.Text("watch.empty"))}
	}
	if len(m.rows) > m.bodyHeight() {
		title += "  " + paint(faint, fmt.Sprintf("%d/%d", m.selectedIndex()+1, len(m.rows)))
	}
	return append([]string{title}, m.table(m.rows[m.topRow:min(m.topRow+m.bodyHeight(), len(m.rows))])...)
}

// table gives the action whatever width the other columns leave. Only a wide screen shows the project.
func (m *model) table(rows []api.Row) []string {
	cells := [][]string{strings.Split(m.printer.Text("watch.columns"), "|")}
	for i := range rows {
		t := &rows[i].Task
		cells = append(cells, []string{string(t.Status), view.ShortName(t, m.width/5), view.OneLine(filepath.Base(t.Project), 16), m.age(t), formatTokens(t.Tokens), m.action(t)})
	}
	for _, row := range cells {
		if m.width < 100 {
			row[2] = ""
		}
	}
	lines := strings.Split(strings.TrimSuffix(view.Table("  ", cells), "\n"), "\n")
	lines[0] = paint(faint, lines[0])
	for i := range rows {
		t := &rows[i].Task
		text := lines[i+1]
		switch {
		case t.TaskID == m.selectedID:
			text = paint(inverse, ">"+text[1:]+strings.Repeat(" ", max(m.width-ansi.StringWidth(text), 0)))
		case t.Ask != nil:
			text = paint(urgent, text)
		default:
			end := len("  " + t.Status)
			text = paint(styleOf(t.Status), text[:end]) + paint(plain, text[end:])
		}
		lines[i+1] = text
	}
	return lines
}

// age is how long a round has run, or how long ago a task ended or was queued.
func (m *model) age(t *api.Task) string {
	since := t.UpdatedAt
	if t.StartedAt != nil && !t.Status.Ended() && t.Status != api.Queued {
		since = *t.StartedAt
	}
	return view.FormatDuration(m.printer.Now.Sub(api.Time(since)))
}

func formatTokens(tokens *int) string {
	if tokens == nil {
		return view.UnknownCount
	}
	n := *tokens
	switch {
	case n >= 999_950:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1000:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return strconv.Itoa(n)
}

func (m *model) action(t *api.Task) string {
	text := cmp.Or(t.Cause, t.Answer)
	switch {
	case t.Ask != nil:
		text = m.askText(t.Ask)
	case api.Value(t.Blocked).Kind == "stalled":
		// A long build is stalled too, and its command tells more than the reason does.
		unblocked := *t
		unblocked.Blocked = nil
		text = "(stalled) " + m.printer.CurrentAction(&unblocked)
	case !t.Status.Ended():
		text = m.printer.CurrentAction(t)
	}
	text = cmp.Or(text, api.Value(t.Prompt))
	if t.Attempt != nil {
		text = "[" + m.printer.AttemptText(t) + "] " + text
	}
	return view.OneLine(text, m.width)
}

func (m *model) askText(ask *api.Ask) string {
	if ask.Kind == api.AskPermission {
		return m.printer.Text("watch.asks_permission", "text", m.printer.ForeignText(ask.Text))
	}
	return m.printer.Text("watch.asks", "text", m.printer.ForeignText(strings.Join(append([]string{ask.Text}, ask.Options...), "\n  - ")))
}
