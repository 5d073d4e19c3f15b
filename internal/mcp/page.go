package mcp

import (
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/view"
)

// page is a part of a long text, for a caller who cannot open the file that has it all.
type page struct {
	Status api.Status `json:"status,omitempty"`
	Page   int        `json:"page"`
	Pages  int        `json:"pages"`
	Text   string     `json:"text"`
}

// pageBytes leaves room in the text for a headline, and in the JSON for escapes.
const pageBytes = 5500

// pageReply gives one page of a text. Pages count from 1. t is the task whose answer the text is, or nil.
func (c *call) pageReply(t *api.Task, text string, number int) (reply, error) {
	text = view.StripControls(text)
	pageCount := max((len(text)+pageBytes-1)/pageBytes, 1)
	if number < 1 || number > pageCount {
		return reply{}, api.Usage("mcp.no_page", "n", number, "count", pageCount)
	}
	value := page{Page: number, Pages: pageCount, Text: text[pageEnd(text, number-1):pageEnd(text, number)]}
	heading := c.printer.Line("mcp.page", "n", number, "count", pageCount)
	if t == nil {
		return reply{text: heading + value.Text, value: value}, nil
	}
	value.Status = t.Status
	return reply{text: c.printerNow().Headline(t) + heading + c.printer.ForeignText(value.Text), value: value}, nil
}

// pageEnd is the offset at which a page ends, which is never inside a character.
func pageEnd(text string, number int) int {
	end := min(number*pageBytes, len(text))
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
