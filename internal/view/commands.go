package view

import "text/template"

// CommandWording is a front end's own way to write de-run's commands.
type CommandWording interface {
	// Entry rewords the commands in an entry of the catalogue. It comes before the values are
	// filled in, so text from a user, a model or a tool is never reworded.
	Entry(entry string) string
	// CommandLine rewords one whole command.
	CommandLine(line string) string
}

// WithCommandsAs returns the catalogue in a front end's wording.
func (m *Messages) WithCommandsAs(wording CommandWording) *Messages {
	return &Messages{language: m.language, wording: wording, entries: map[string]map[string]string{}, parsed: map[string]*template.Template{}}
}

// Command gives a command line in the front end's wording. Every command that is not in the catalogue must pass through it.
func (m *Messages) Command(line string) string {
	if m.wording == nil {
		return line
	}
	return m.wording.CommandLine(line)
}

// rewordedEntry is entry in the front end's wording.
func (m *Messages) rewordedEntry(code string) string {
	if m.wording == nil {
		return m.entry(code)
	}
	return m.wording.Entry(m.entry(code))
}
