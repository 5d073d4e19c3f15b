package view

import (
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
)

// quoteMark goes before a line from a model or a tool that could be taken for one of de-run's.
const quoteMark = "> "

// ownLineCodes are the messages that de-run prints as lines of their own, near text from a model.
var ownLineCodes = []string{
	"view.error", "view.next", "view.note", "view.summary", "view.remaining", "view.drained", "view.blocked",
	"view.ask_permission", "view.ask_question", "view.held", "view.check", "view.changed", "view.worktree_next",
	"view.partial", "view.expired", "view.cut", "view.cut_no_file", "view.answer_cut_no_file", "view.applied",
	"batch.advice", "batch.retry_all", "batch.news", "batch.unapplied", "batch.left_unread", "batch.left_read",
	"step.input", "step.input_cut", "step.output", "step.output_cut", "step.no_output",
	"copy.warning", "copy.work_applied", "copy.work_discarded", "copy.work_undone",
}

// ForeignText makes text from a model or a tool fit to stand among de-run's own lines: it has no
// control codes, and each line that imitates one of ours is quoted. Every other line stays as it is.
func (m *Messages) ForeignText(text string) string {
	var ownForms [][]string
	for _, code := range ownLineCodes {
		ownForms = append(ownForms, fixedParts(m.entry(code)))
		if m.wording != nil {
			ownForms = append(ownForms, fixedParts(m.rewordedEntry(code)))
		}
	}
	var out strings.Builder
	for line := range strings.Lines(StripControls(text)) {
		seen := strings.TrimRightFunc(strings.Map(asSeen, line), unicode.IsSpace)
		// Some of our hints are indented. Other indented lines are left alone, since they are mostly code.
		isToolCall := m.wording != nil && strings.Contains(seen, ` {"id`)
		if strings.Contains(seen, "de-run ") || isToolCall {
			seen = strings.TrimSpace(seen)
		}
		hasOwnForm := slices.ContainsFunc(ownForms, func(parts []string) bool { return hasForm(seen, parts) })
		if hasOwnForm || imitatesHeadline(seen) {
			out.WriteString(quoteMark)
		}
		out.WriteString(line)
	}
	return out.String()
}

// foreignValue is ForeignText for text that begins after a label of ours, so that its first line imitates nothing.
func (m *Messages) foreignValue(text string) string {
	first, rest, hasMoreLines := strings.Cut(StripControls(text), "\n")
	if !hasMoreLines {
		return first
	}
	return first + "\n" + m.ForeignText(rest)
}

// asSeen drops a character that takes no room, and makes every space the plain one.
func asSeen(c rune) rune {
	switch {
	case unicode.In(c, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case unicode.IsSpace(c):
		return ' '
	}
	return c
}

// fixedParts returns the text before, between and after the values in a template's first line.
func fixedParts(template string) []string {
	firstLine, _, _ := strings.Cut(template, "\n")
	parts := strings.Split(firstLine, "{{")
	for i := 1; i < len(parts); i++ {
		_, parts[i], _ = strings.Cut(parts[i], "}}")
	}
	return parts
}

// hasForm reports whether a line begins with the first part, and has the others in order. A lone part must be the whole line.
func hasForm(line string, parts []string) bool {
	// Our lines that begin with a value begin with a count.
	if parts[0] == "" && strings.IndexFunc(line, unicode.IsDigit) != 0 {
		return false
	}
	if len(parts) == 1 {
		return line == parts[0]
	}
	rest, found := strings.CutPrefix(line, parts[0])
	for _, part := range parts[1:] {
		if !found {
			return false
		}
		_, rest, found = strings.Cut(rest, part)
	}
	return found
}

// imitatesHeadline is true of a line that has a task's ID among its first words, after a status or before a bar.
func imitatesHeadline(line string) bool {
	const maxWordsBeforeID = 3
	before, after, hasID := strings.Cut(line, " task_")
	if !hasID {
		return false
	}
	words := strings.Fields(before)
	if len(words) == 0 || len(words) > maxWordsBeforeID {
		return false
	}
	return slices.ContainsFunc(words, isStatusWord) || strings.Contains(after, " | ")
}

func isStatusWord(word string) bool {
	return slices.Contains([]api.Status{
		api.Queued, api.Running, api.Interrupting, api.OK, api.Failed, api.Incomplete,
		api.Cancelled, api.Timeout, api.Orphaned, api.Interrupted, api.Pending,
	}, api.Status(strings.ToLower(strings.Trim(word, "*`#:"))))
}
