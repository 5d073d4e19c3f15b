package view

import (
	"cmp"
	"fmt"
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
// The other options go to {{.other_flags}} and {{.other_keys}}, so a new option needs no edit of the page.
func (m *Messages) startHelp(options []*api.Option) string {
	page := m.entry("help.start")
	values := map[string]string{"other_flags": "", "other_keys": ""}
	var otherKeys []string
	for _, option := range options {
		switch {
		case option.Flag == "":
		case strings.Contains(page, "{{."+option.Key+"}}"):
			values[option.Key] = m.flagLine(option)
		default:
			values["other_flags"] += "\n" + m.flagLine(option)
			otherKeys = append(otherKeys, option.Key)
		}
	}
	const keysPerLine = 6
	for i, key := range otherKeys {
		separator := ", "
		if i%keysPerLine == 0 {
			separator = ",\n"
		}
		values["other_keys"] += separator + key
	}
	return m.fill("help.start", values)
}

// flagLine is a flag and its description, in two columns.
func (m *Messages) flagLine(option *api.Option) string {
	const flagWidth = 18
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
