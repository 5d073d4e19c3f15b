package watch

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/view"
)

// A style is the parameters of an SGR sequence. The terminal's own palette suits light and dark alike.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	inverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	urgent  style = "1;33"
)

// paint is the only way onto the screen, so no text brings control codes of its own.
func paint(s style, text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(view.Safe(text), "\n", " "), "\t", " ")
	if s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[m"
}

// wrap paints a text as lines that fit the screen. Those that continue a line are indented.
func (m *model) wrap(s style, text string, indent int) (lines []string) {
	for line := range strings.Lines(strings.ReplaceAll(view.Safe(text), "\t", "    ")) {
		line = strings.TrimRight(line, "\n")
		for margin := 0; ; margin = indent {
			part := fitting(line, max(m.width-margin, 2))
			lines, line = append(lines, strings.Repeat(" ", margin)+paint(s, part)), line[len(part):]
			if line == "" {
				break
			}
		}
	}
	return lines
}

// fitting is the start of a line that fits. It ends at a space only if one is
// near: wrapping by words would take a whole Chinese sentence for one.
func fitting(line string, width int) string {
	end, used := 0, 0
	for end < len(line) {
		cluster, n := ansi.FirstGraphemeCluster(line[end:], ansi.GraphemeWidth)
		if used += n; used > width && end > 0 {
			if space := strings.LastIndexByte(line[:end], ' '); space > 0 && end-space <= 20 {
				end = space + 1
			}
			break
		}
		end += len(cluster)
	}
	return line[:end]
}

func name(t *api.Task) string { return cmp.Or(api.Value(t.Name), t.Title) }

func styleOf(status api.Status) style {
	switch {
	case status == api.OK:
		return green
	case status == api.Queued || status == api.Cancelled || status == api.Interrupted:
		return faint
	case !status.Ended():
		return cyan
	}
	return red
}

// View is two lines of heading, the list or a task's page, and the footer.
func (m *model) View() tea.View {
	lines := m.list
	if m.opened {
		lines = m.taskPage
	}
	screen := lines()
	screen = append(screen, make([]string, max(2+m.room()-len(screen), 0))...)
	screen = append(screen, m.footer()...)
	screen = screen[max(len(screen)-m.height, 0):]
	for i := range screen {
		screen[i] = ansi.Truncate(screen[i], m.width, "…")
	}
	v := tea.NewView(strings.Join(screen, "\n"))
	v.AltScreen = true
	// A real cursor, which is where an input method shows its candidates.
	if d := m.dialog; d != nil && d.takesText() {
		_, x := d.line.show(m.width - len(prompt))
		v.Cursor = tea.NewCursor(len(prompt)+x, len(screen)-1)
	}
	return v
}

const prompt = "> "

// room is the lines that are left for rows or steps.
func (m *model) room() int { return max(m.height-2-len(m.footer()), 1) }

func (m *model) footer() []string {
	lines := m.wrap(yellow, cmp.Or(m.notice, m.trouble), 0)
	lines = append([]string{paint(faint, strings.Repeat("─", m.width))}, lines[:min(len(lines), 5)]...)
	switch d := m.dialog; {
	case d != nil && d.takesText():
		text, _ := d.line.show(m.width - len(prompt))
		return append(lines, paint(bold, d.title)+"  "+paint(faint, m.p.T("watch.keys_text")), paint(plain, prompt+text))
	case d != nil:
		return append(lines, paint(urgent, d.title))
	case m.opened:
		return append(lines, paint(faint, m.p.T("watch.keys_page")))
	}
	return append(lines, paint(faint, m.p.T("watch.keys_list")))
}

func (m *model) list() []string {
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
	sum := m.listing.Summary
	title += "  " + paint(plain, m.p.T("watch.counts", "live", sum.Active, "ended", sum.TotalRecent))
	if asking > 0 {
		title += "  " + paint(urgent, m.p.T("watch.asking", "count", asking))
	}
	if sum.Attention > 0 {
		title += "  " + paint(red, m.p.T("view.orphans_key"))
	}
	if len(m.rows) == 0 {
		return []string{title, "", paint(plain, m.p.T("watch.empty"))}
	}
	if len(m.rows) > m.room() {
		title += "  " + paint(faint, fmt.Sprintf("%d/%d", m.index()+1, len(m.rows)))
	}
	return append([]string{title}, m.table(m.rows[m.top:min(m.top+m.room(), len(m.rows))])...)
}

// table gives the action whatever width the other columns leave. Only a wide screen shows the project.
func (m *model) table(rows []api.Row) []string {
	cells := [][]string{strings.Split(m.p.T("watch.columns"), "|")}
	for i := range rows {
		t := &rows[i].Task
		cells = append(cells, []string{string(t.Status), view.Line(name(t), m.width/5), view.Line(filepath.Base(t.Project), 16), m.age(t), tokens(t.Tokens), m.action(t)})
	}
	for _, row := range cells {
		if m.width < 100 {
			row[2] = ""
		}
	}
	lines := strings.Split(strings.TrimSuffix(view.Table("  ", cells), "\n"), "\n")
	lines[0] = paint(faint, lines[0])
	for i := range rows {
		t, text := &rows[i].Task, lines[i+1]
		switch {
		case t.TaskID == m.selected:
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
	return view.Span(m.p.Now.Sub(api.Time(since)))
}

func tokens(n int) string {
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
		moving := *t
		moving.Blocked = nil
		text = "(stalled) " + m.p.Doing(&moving)
	case !t.Status.Ended():
		text = m.p.Doing(t)
	}
	return view.Line(cmp.Or(text, api.Value(t.Prompt)), m.width)
}

func (m *model) askText(ask *api.Ask) string {
	if ask.Kind == api.AskPermission {
		return m.p.T("watch.asks_permission", "text", ask.Text)
	}
	return m.p.T("watch.asks", "text", strings.Join(append([]string{ask.Text}, ask.Options...), "\n  - "))
}

func (m *model) taskPage() []string {
	t := m.task
	if t == nil {
		return nil
	}
	status, rest, _ := strings.Cut(strings.TrimSpace(m.p.Headline(t)), " ")
	top := max(len(m.page)-m.room(), 0)
	rule := paint(faint, strings.Repeat("─", m.width))
	if m.anchor != following {
		top = min(top, m.anchor)
		rule = paint(yellow, m.p.T("watch.paused")+" ") + rule
	}
	lines := []string{paint(styleOf(t.Status), status) + " " + paint(bold, rest), ansi.Truncate(rule, m.width, "")}
	return append(lines, m.page[top:min(top+m.room(), len(m.page))]...)
}

// layOut makes a task's page: its steps, then what it waits for or what it returned.
func (m *model) layOut() (lines []string) {
	t := m.task
	if t == nil {
		return nil
	}
	for i, step := range m.steps {
		s := plain
		switch {
		case step.Kind == "prompt":
			s = bold
		case step.Kind == "end":
			s = styleOf(api.Status(step.State))
		case step.State == api.StepRunning:
			s = cyan
		case step.Error != "" || api.Value(step.ExitCode) != 0:
			s = red
		}
		lines = append(lines, m.wrap(s, m.p.Steps(t, m.steps[i:i+1]), 4)...)
	}
	var below []string
	switch {
	case t.Ask != nil:
		below = m.wrap(urgent, m.askText(t.Ask), 2)
	case t.Blocked != nil:
		below = m.wrap(yellow, m.p.Blocked(t.Blocked), 2)
	case t.Status.Ended():
		// The report's first line is the page's heading.
		_, report, _ := strings.Cut(m.p.Reports(&api.Snapshot{Tasks: []api.Task{*t}}), "\n")
		below = m.wrap(plain, report, 0)
	}
	if len(below) > 0 && len(lines) > 0 {
		lines = append(lines, "")
	}
	return append(lines, below...)
}
