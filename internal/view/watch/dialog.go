package watch

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/view"
)

// dialog is a command that waits for its text, or for a yes or a no.
type dialog struct {
	taskID string
	// title is the question to the user.
	title string
	// verb is empty in a dialog that only tells. It takes the keys of a user who was
	// still typing, which would otherwise be commands.
	verb api.Verb
	// ask is the one that is being answered.
	ask  *api.Ask
	line line
}

func (d *dialog) takesText() bool {
	return d.verb == api.Send || d.verb == api.Queue || d.verb == api.Reply
}

func (m *model) begin(key string) (cmd tea.Cmd) {
	t := m.current()
	if t == nil {
		return nil
	}
	d := &dialog{taskID: t.TaskID}
	var code string
	switch {
	case key == "s" && t.Status.Ended():
		d.verb, code = api.Send, "watch.continue"
	case key == "s":
		d.verb, code = api.Send, "watch.interrupt"
	case key == "f":
		d.verb, code = api.Queue, "watch.follow_up"
	case key == "c":
		d.verb, code = api.Cancel, "watch.cancel"
	case t.Ask == nil:
		m.notice = m.p.T("watch.no_ask")
		return nil
	case t.Ask.Kind == api.AskPermission:
		d.verb, d.ask, code = api.Allow, t.Ask, "watch.allow"
	default:
		d.verb, d.ask, code = api.Reply, t.Ask, "watch.reply"
	}
	// An ask is answered on the task's page, which has room for the whole of it.
	if d.ask != nil {
		cmd, m.anchor = m.open(), following
	}
	if d.takesText() {
		d.line.insert(m.drafts[t.TaskID])
	}
	d.title, m.dialog = m.p.T(code, "name", view.Line(name(t), 24)), d
	return cmd
}

func (m *model) pressInDialog(key tea.KeyPressMsg) tea.Cmd {
	d := m.dialog
	switch no := strings.EqualFold(key.Text, "n"); {
	case key.Code == tea.KeyEscape || key.Code == tea.KeyEnter && d.verb == "":
		m.dialog = nil
	case d.verb == "":
	case m.opened && slices.Contains([]rune{tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown}, key.Code):
		m.move(key.String())
	case d.takesText() && key.Code != tea.KeyEnter:
		d.line.press(key)
	case d.takesText():
		if text := strings.TrimSpace(d.line.String()); text != "" {
			return m.command(d.verb, text)
		}
	case strings.EqualFold(key.Text, "y"):
		return m.command(d.verb, "")
	case no && d.verb == api.Allow:
		return m.command(api.Deny, "")
	case no:
		m.dialog = nil
	}
	return nil
}

type outcome struct {
	taskID, text string
	receipt      *api.Receipt
	err          error
}

// command runs in the background, since proving a stop may take half a minute.
func (m *model) command(verb api.Verb, text string) tea.Cmd {
	o, ctx, source := outcome{taskID: m.dialog.taskID, text: text}, m.ctx, m.source
	m.dialog, m.notice = nil, m.p.T("watch.sending")
	if text != "" {
		delete(m.drafts, o.taskID)
	}
	return func() tea.Msg {
		o.receipt, o.err = source.Command(ctx, o.taskID, verb, text)
		return o
	}
}

func (m *model) conclude(o outcome) {
	if o.err != nil {
		m.notice = m.explain(o.err)
	} else {
		m.notice = m.p.Receipts([]api.Receipt{*o.receipt})
	}
	// An unconfirmed command is stored and will run, so its text is not offered again.
	if refused := o.err != nil || o.receipt.Failure != nil && o.receipt.Status != api.Pending; refused && o.text != "" {
		m.drafts[o.taskID] = o.text
	}
}
