package shell

import (
	"strings"

	"de-run/internal/api"
)

// cmdWithItem is for cmd.exe, where only double quotes protect text, and nothing protects a double quote.
func cmdWithItem(command string, item Item) (string, bool) {
	var filled strings.Builder
	inQuotes := false
	// wordStart is where the word that is being read began, and commandStart where its command did.
	wordStart, commandStart := 0, 0
	for i := 0; i < len(command); {
		// Single quotes mean nothing to cmd.exe, but whoever wrote '{}' meant the item as one word.
		length := 0
		switch {
		case strings.HasPrefix(command[i:], Placeholder):
			length = len(Placeholder)
		case !inQuotes && strings.HasPrefix(command[i:], "'"+Placeholder+"'"):
			length = len(Placeholder) + 2
		}
		if length > 0 {
			isCode := isCodeAfter(strings.Fields(command[commandStart:wordStart]))
			if !staysTextInCmd(item, isCode) {
				return command, false
			}
			filled.WriteString(cmdQuote(item, command[:i], command[i+length:], inQuotes))
			i += length
			continue
		}
		length = 1
		switch c := command[i]; {
		case c == '"':
			inQuotes = !inQuotes
		case inQuotes:
		case c == '^':
			length = min(2, len(command)-i)
		case c == '&' || c == '|':
			wordStart, commandStart = i+1, i+1
		case c == ' ':
			wordStart = i + 1
		}
		filled.WriteString(command[i : i+length])
		i += length
	}
	return filled.String(), true
}

func staysTextInCmd(item Item, isCode bool) bool {
	if isCode {
		// Every path has backslashes here, and they end no string and no command.
		return Item{Text: strings.ReplaceAll(item.Text, `\`, "/")}.isPlain()
	}
	return !strings.ContainsAny(item.Text, "\"\r\n")
}

func cmdQuote(item Item, before, after string, inQuotes bool) string {
	text := item.Text
	// cmd.exe expands a variable once, so a % in its value stays a %, which no quoting can achieve.
	if strings.Contains(text, "%") {
		text = "%" + api.ItemVar + "%"
	}
	if item.wouldPassForOption(before) {
		text = `.\` + text
	}
	// Doubled, the last backslashes do not escape the closing quote.
	if !inQuotes || strings.HasPrefix(after, `"`) {
		text += item.Text[len(strings.TrimRight(item.Text, `\`)):]
	}
	if inQuotes {
		return text
	}
	// Nor may those of dir\{} escape the opening one.
	return before[len(strings.TrimRight(before, `\`)):] + `"` + text + `"`
}
