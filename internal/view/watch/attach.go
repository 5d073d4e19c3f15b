package watch

import (
	"strings"

	"de-run/internal/api"
	"de-run/internal/view"
)

// attachKey turns a dialog from its text to the path of a file.
const attachKey = "ctrl+o"

// attachments are the files that a dialog has gathered for its text.
type attachments struct {
	// files have only their Name, which is the path. The Source reads them.
	files []api.Attachment
	// heldText is the dialog's own editor, set aside while a path is typed. Otherwise it is nil.
	heldText *lineEditor
}

func (d *dialog) takesFiles() bool { return d.takesText() && d.verb != api.Reply }

func (d *dialog) beginPath() {
	d.heldText = new(d.editor)
	d.editor = lineEditor{}
}

// endPath goes back to the text. A terminal puts quotes round the path of a file that is dropped on it.
func (d *dialog) endPath(keep bool) {
	path := strings.TrimSpace(d.editor.String())
	isQuoted := len(path) > 1 && path[0] == path[len(path)-1] && strings.ContainsAny(path[:1], `'"`)
	if isQuoted {
		path = path[1 : len(path)-1]
	}
	if keep && path != "" {
		d.files = append(d.files, api.Attachment{Name: path})
	}
	d.editor = *d.heldText
	d.heldText = nil
}

// textDialogLine is the line above a dialog's editor.
func (m *model) textDialogLine(d *dialog) string {
	if d.heldText != nil {
		return paint(bold, m.printer.Text("attach.watch_path")) + "  " + paint(faint, m.printer.Text("attach.watch_path_keys"))
	}
	line := paint(bold, d.title) + "  "
	names := api.NamesOf(d.files)
	if len(names) > 0 {
		line += paint(plain, m.printer.Text("attach.names", "names", view.OneLine(strings.Join(names, ", "), 40))) + "  "
	}
	line += paint(faint, m.printer.Text("watch.keys_text"))
	if d.takesFiles() {
		line += paint(faint, m.printer.Text("attach.watch_key"))
	}
	return line
}
