package view

import "text/template"

// WithCommandsAs returns the catalogue for a front end that has its own way to write a command.
// reword gets each entry before its values are filled in, so text from a user, a model or a tool is never reworded.
func (m *Messages) WithCommandsAs(reword func(entry string) string) *Messages {
	return &Messages{language: m.language, reword: reword, entries: map[string]map[string]string{}, parsed: map[string]*template.Template{}}
}

// Command gives a command line of de-run's own, or an entry that may hold some, in the front end's terms.
func (m *Messages) Command(line string) string {
	if m.reword == nil {
		return line
	}
	return m.reword(line)
}
