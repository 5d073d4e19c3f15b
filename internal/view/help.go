package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Help is the help page of a verb or, for "root", of de-run as a whole.
func (m *Messages) Help(verb string) string {
	if verb == "start" {
		return m.startHelp(api.TaskOptions())
	}
	return m.Text("help." + verb)
}

// startHelp fills in the options. The page may give an option's line a place, as {{.KEY}}.
// The other options go to {{.other_flags}}, and every key to {{.keys}}, so a new option needs no edit of the page.
func (m *Messages) startHelp(options []*api.Option) string {
	page := m.entry("help.start")
	values := map[string]string{"other_flags": ""}
	var keys []string
	for _, option := range options {
		keys = append(keys, option.Key)
		switch {
		case option.Flag == "":
		case strings.Contains(page, "{{."+option.Key+"}}"):
			values[option.Key] = m.flagLine(option)
		default:
			values["other_flags"] += "\n" + m.flagLine(option)
		}
	}
	const keysPerLine = 7
	var lines []string
	for line := range slices.Chunk(keys, keysPerLine) {
		lines = append(lines, strings.Join(line, ", "))
	}
	values["keys"] = strings.Join(lines, ",\n")
	return m.fill("help.start", values)
}

// flagLine is a flag and its description, in two columns.
func (m *Messages) flagLine(option *api.Option) string {
	const flagWidth = 20
	description := strings.ReplaceAll(m.optionText(option, ""), "\n", "\n"+strings.Repeat(" ", flagWidth+4))
	return fmt.Sprintf("  %-*s  %s", flagWidth, strings.TrimSpace("--"+option.Flag+" "+option.Arg), description)
}

// MCPDescription describes an option to a model: by its entry "option.KEY.mcp" if it has one, and otherwise as the help does.
func (m *Messages) MCPDescription(option *api.Option) string {
	return cmp.Or(m.optionText(option, ".mcp"), strings.ReplaceAll(m.optionText(option, ""), "\n", " "))
}

// optionText fills in an option's entry, which may name its {{.default}}.
func (m *Messages) optionText(option *api.Option, suffix string) string {
	return m.fill("option."+option.Key+suffix, map[string]string{"default": option.Default})
}
