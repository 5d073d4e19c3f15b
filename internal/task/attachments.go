package task

import (
	"cmp"
	"fmt"
	"slices"

	"de-run/internal/api"
)

// A prompt's files go wherever its text goes: they wait with it, are joined with it, and are dropped with it.

// AttachToFirstPrompt is for a state that New has just returned.
func (s *State) AttachToFirstPrompt(files []api.Attachment) { s.Pending[0].Files = files }

// NextFiles are the files that go out with the next prompt.
func (s *State) NextFiles() []api.Attachment {
	if len(s.Pending) == 0 {
		return nil
	}
	next := s.Pending[0]
	files := next.Files
	if next.takesCancelledPrompt() {
		files = joinFiles(s.CancelledFiles, files)
	}
	for _, prompt := range s.Pending[1:] {
		if !prompt.isSteered() {
			break
		}
		files = joinFiles(files, prompt.Files)
	}
	return files
}

// unsentFiles are the files of unsentPrompts.
func (s *State) unsentFiles() (files []api.Attachment) {
	for _, prompt := range s.Pending {
		if prompt.Source == CallerPrompt {
			files = joinFiles(files, prompt.Files)
		}
	}
	return joinFiles(files, s.CancelledFiles)
}

// joinFiles leaves out a later file that repeats an earlier one, in name and in content.
func joinFiles(earlier, later []api.Attachment) []api.Attachment {
	files := slices.Clip(earlier)
	for _, file := range later {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// PictureToSee names a picture that the next round's model would be shown, or is "". One that is in the
// session counts too: an engine gives a model that cannot see an error in its place, and lets it answer.
func (s *State) PictureToSee() string { return cmp.Or(firstPicture(s.NextFiles()), s.SentPicture) }

func (m *machine) noteSent(files []api.Attachment) {
	m.SentPicture = cmp.Or(m.SentPicture, firstPicture(files))
}

func firstPicture(files []api.Attachment) string {
	for _, file := range files {
		if file.IsPicture() {
			return file.Name
		}
	}
	return ""
}

// refuseUnseenPicture says why the open round's model cannot be steered with the files, or is nil.
func (s *State) refuseUnseenPicture(files []api.Attachment) *api.Fault {
	picture := firstPicture(files)
	if picture == "" || s.Stage != Running || s.seesPictures {
		return nil
	}
	return api.Usage("attach.cannot_steer", "model", s.Round.Model, "file", api.Clip(picture, 300))
}

// CodeCannotSee is the code of the fault of a picture for a model that cannot see.
const CodeCannotSee = "attach.cannot_see"

// fallbackCannotSee reports whether the fault is a reason to try the next fallback.
func (s *State) fallbackCannotSee(fault *api.Fault) bool {
	return s.Fallback.N > 0 && fault.Code == CodeCannotSee
}

// FileText introduces an attached file to the model, and holds the whole of one that is text.
// The lines around such a text have a part of its sum, so the text cannot pass for its own end.
func FileText(file api.Attachment, content []byte) string {
	if file.IsPicture() {
		return fmt.Sprintf("The caller attached the picture %q.\n", file.Name)
	}
	return fmt.Sprintf("The caller attached the file %q. Its whole text, as it was then, follows.\n<file-%.12[2]s>\n%[3]s\n</file-%.12[2]s>\n\n", file.Name, file.Sum, content)
}
