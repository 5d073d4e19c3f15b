package shell

import "strings"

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
	if item.wouldPassForOption(before) {
		text = `.\` + text
	}
	// cmd.exe expands %NAME% even in quotes. With each % outside them, a quote becomes part of the name, and no variable has that.
	parts := strings.Split(text, "%")
	for i := range parts {
		isBeforeQuote := i < len(parts)-1 || !inQuotes || strings.HasPrefix(after, `"`)
		if isBeforeQuote {
			parts[i] += lastBackslashes(parts[i])
		}
	}
	text = strings.Join(parts, `"%"`)
	if inQuotes && !strings.HasPrefix(text, `"`) {
		return text
	}
	if inQuotes {
		return lastBackslashes(before) + text
	}
	return lastBackslashes(before) + `"` + text + `"`
}

// lastBackslashes are those that must be doubled if a quote comes next, or they would escape it.
func lastBackslashes(text string) string { return text[len(strings.TrimRight(text, `\`)):] }
