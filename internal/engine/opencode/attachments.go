package opencode

import (
	"encoding/base64"

	"de-run/internal/engine"
)

// promptPart is a text or a picture of a prompt.
type promptPart struct {
	Type      string    `json:"type"`
	Text      string    `json:"text,omitempty"`
	Synthetic bool      `json:"synthetic,omitempty"`
	Mime      string    `json:"mime,omitempty"`
	URL       string    `json:"url,omitempty"`
	Metadata  steerMark `json:"metadata,omitzero"`
}

func (s *session) TakeFiles(files []engine.File) { s.files = files }

// fileParts go before the prompt's own text. The engine stores parts one by one, so a prompt whose text is stored has
// its files. They are marked synthetic, as the engine marks what it inlines, which keeps them apart from that text.
// A text file is not sent as a file part: the engine would read it with its read tool, which cuts long files and long lines.
func fileParts(files []engine.File) (parts []promptPart) {
	for _, file := range files {
		parts = append(parts, promptPart{Type: partText, Text: file.Text, Synthetic: true})
		if file.Picture != nil {
			url := "data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Picture)
			parts = append(parts, promptPart{Type: "file", Mime: file.MediaType, URL: url})
		}
	}
	return parts
}
