package watch

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/view"
)

// SteerVerb stands for `send --steer`.
const SteerVerb api.Verb = "steer"

// dialog is a command that waits for its text, or for a yes or a no.
type dialog struct {
	taskID string
	// title is the question to the user.
	title string
	verb  api.Verb
	// ask is the ask that is being answered, if any.
	ask    *api.Ask
	editor lineEditor
	attachments
}

func (d *dialog) takesText() bool {
	return d.verb == api.Send || d.verb == api.Queue || d.verb == SteerVerb || d.verb == api.Reply
}

func (d *dialog) actsOnWork() bool {
	return d.verb == applyVerb || d.verb == undoVerb || d.verb == api.Discard
}

// onlyInforms is true of a dialog with no command. Such a dialog swallows the keys of a user
// who was still typing, which would otherwise be taken as commands.
func (d *dialog) onlyInforms() bool { return d.verb == "" }

// commandForKey returns what a key does to a task, and the code of its dialog's title. The verb is empty if there is no ask to answer.
func commandForKey(key string, t *api.Task) (verb api.Verb, titleCode string) {
	switch {
	case key == "s" && t.Status.Ended():
		return api.Send, "watch.continue"
	case key == "s":
		return api.Send, "watch.interrupt"
	case key == "t":
		return SteerVerb, "watch.steer"
	case key == "f":
		return api.Queue, "watch.follow_up"
	case key == "r":
		return api.Retry, "watch.retry"
	case key == "c":
		return api.Cancel, "watch.cancel"
	case key == "p":
		return applyVerb, "watch.apply"
	case key == "m":
		return SyncVerb, "watch.sync"
	case key == "u":
		return undoVerb, "watch.undo"
	case key == "x":
		return api.Discard, "watch.discard"
	case t.Ask == nil:
		return "", ""
	case t.Ask.Kind == api.AskPermission:
		return api.Allow, "watch.allow"
	}
	return api.Reply, "watch.reply"
}

func (m *model) openDialog(key string) (cmd tea.Cmd) {
	t := m.selectedTask()
	if t == nil {
		return nil
	}
	verb, titleCode := commandForKey(key, t)
	if verb == "" {
		m.notice = m.printer.Text("watch.no_ask")
		return nil
	}
	m.dialog = &dialog{taskID: t.TaskID, verb: verb, title: m.printer.Text(titleCode, "name", view.ShortName(t, 24))}
	if m.dialog.takesText() {
		m.dialog.editor.insert(m.drafts[t.TaskID])
	}
	if m.dialog.takesFiles() {
		m.dialog.files = m.draftFiles[t.TaskID]
	}
	// An ask is answered on the task's page, which has room for the whole of it.
	if verb == api.Allow || verb == api.Reply {
		m.dialog.ask = t.Ask
		m.closeDiff()
		m.closeStep()
		cmd = m.openPage()
		m.topLine = followEnd
	}
	return cmd
}

func (m *model) handleDialogKey(key tea.KeyPressMsg) tea.Cmd {
	d := m.dialog
	isEnter := key.Code == tea.KeyEnter
	isScrollKey := slices.Contains([]rune{tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown}, key.Code)
	isYes := strings.EqualFold(key.Text, "y")
	isNo := strings.EqualFold(key.Text, "n")
	switch {
	case d.heldText != nil && (isEnter || key.Code == tea.KeyEscape):
		d.endPath(isEnter)
	case d.heldText == nil && d.takesFiles() && key.String() == attachKey:
		d.beginPath()
	case key.Code == tea.KeyEscape && d.takesFiles():
		delete(m.draftFiles, d.taskID) // a path that was refused must not come back for ever
		m.dialog = nil
	case key.Code == tea.KeyEscape:
		m.dialog = nil
	case d.onlyInforms():
		if isEnter {
			m.dialog = nil
		}
	case m.pageOpen && isScrollKey:
		m.scrollPage(m.linesToMove(key.String()))
	case d.takesText() && isEnter:
		if text := strings.TrimSpace(d.editor.String()); text != "" {
			return m.startCommand(d.verb, text)
		}
	case d.takesText():
		d.editor.handleKey(key)
	case isYes && d.actsOnWork():
		return m.startWork()
	case isYes:
		return m.startCommand(d.verb, "")
	case isNo && d.verb == api.Allow:
		return m.startCommand(api.Deny, "")
	case isNo:
		m.dialog = nil
	}
	return nil
}

type commandResult struct {
	taskID, text string
	files        []api.Attachment
	receipt      *api.Receipt
	err          error
}

// wasRefused is false for an unconfirmed command, which is stored and will run.
func (r *commandResult) wasRefused() bool {
	if r.err != nil {
		return true
	}
	return r.receipt.Failure != nil && r.receipt.Status != api.Pending
}

// startCommand closes the dialog and runs its command in the background, since proving a stop may take half a minute.
func (m *model) startCommand(verb api.Verb, text string) tea.Cmd {
	result := commandResult{taskID: m.dialog.taskID, text: text, files: m.dialog.files}
	command := api.Command{TaskID: m.dialog.taskID, Verb: verb, Text: text, Files: m.dialog.files}
	if m.dialog.ask != nil {
		command.AskID = m.dialog.ask.ID
	}
	m.dialog = nil
	m.notice = m.printer.Text("watch.sending")
	if text != "" {
		delete(m.drafts, result.taskID)
		delete(m.draftFiles, result.taskID)
	}
	ctx := m.ctx
	source := m.source
	return func() tea.Msg {
		result.receipt, result.err = source.Command(ctx, command)
		return result
	}
}

func (m *model) showCommandResult(result commandResult) {
	if result.err != nil {
		m.notice = m.errorText(result.err)
	} else {
		m.notice = m.printer.Receipts([]api.Receipt{*result.receipt})
	}
	if result.wasRefused() && result.text != "" {
		m.drafts[result.taskID] = result.text
		m.draftFiles[result.taskID] = result.files
	}
}
