package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/view"
)

// maxStructured bounds a result's JSON, in bytes.
const maxStructured = 12000

// reply is a result in both forms. Each must be enough alone, since a harness shows its model only one.
type reply struct {
	text  string
	value any
	// failed is set where the command line would exit 1 or 2.
	failed bool
	// reported is marked read if the reply is delivered.
	reported *api.Snapshot
}

// snapshot is the command line's --brief JSON. Expired stands for its exit 124.
type snapshot struct {
	*api.Snapshot
	Expired bool `json:"expired,omitempty"`
}

func brief(s *api.Snapshot) snapshot {
	for i := range s.Tasks {
		s.Tasks[i].Brief()
	}
	return snapshot{Snapshot: s}
}

// cut stands in for JSON that is too large. A value with parts missing could pass for the whole, so it has the text.
type cut struct {
	Cut bool `json:"cut"`
	// File holds the whole JSON.
	File      *string      `json:"file"`
	Text      string       `json:"text"`
	RunID     string       `json:"run_id,omitempty"`
	Summary   *api.Summary `json:"summary,omitempty"`
	Remaining *int         `json:"remaining,omitempty"`
	Expired   bool         `json:"expired,omitempty"`
}

func (c *call) result(r reply) (*sdk.CallToolResult, error) {
	text := c.notes + r.text
	raw, err := api.Marshal(r.value)
	if err != nil {
		return nil, err
	}
	var value any = json.RawMessage(raw)
	if len(raw) > maxStructured {
		sum := sha256.Sum256(raw)
		short := cut{Cut: true, Text: text}
		if s, ok := r.value.(snapshot); ok {
			short.RunID, short.Summary, short.Remaining, short.Expired = s.RunID, &s.Summary, s.Remaining, s.Expired
		}
		short.File = api.OrNull(c.app.Keep(short.RunID, fmt.Sprintf("%x.json", sum[:6]), string(raw)))
		value = short
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: value, IsError: r.failed}, nil
}

// warn puts warnings above the text, in room that it takes from the text's limit.
func (c *call) warn(warnings []string) {
	for _, warning := range warnings[:min(len(warnings), 5)] {
		line := c.p.Warning(api.Clip(warning, 300))
		c.notes += line
		c.p.Limit -= len(line)
	}
}

func (c *call) failure(f api.Failure) reply {
	f.Error, f.ErrorHint = api.Clip(f.Error, 1000), api.Clip(f.ErrorHint, 1000)
	return reply{text: c.p.T("receipt.failed", "kind", f.ErrorKind) + "\n" + c.p.Failure(f), value: f, failed: true}
}

// receipts confirms a command. value is the one receipt, or those of a run.
func (c *call) receipts(value any, receipts ...api.Receipt) reply {
	r := reply{value: value, text: c.p.Bound(c.p.Receipts(receipts))}
	for _, receipt := range receipts {
		r.failed = r.failed || receipt.Failure != nil
	}
	return r
}

// page is a part of a long text, for a caller who cannot open the file that has it all.
type page struct {
	Status api.Status `json:"status,omitempty"`
	Page   int        `json:"page"`
	Pages  int        `json:"pages"`
	Text   string     `json:"text"`
}

// pageBytes leaves room in the text for a headline, and in the JSON for escapes.
const pageBytes = 5500

// page gives the nth page, from 1. t is the task whose answer the text is, or nil.
func (c *call) page(t *api.Task, text string, n int) (reply, error) {
	text = view.Safe(text)
	part := page{Page: n, Pages: max((len(text)+pageBytes-1)/pageBytes, 1)}
	if n < 1 || n > part.Pages {
		return reply{}, api.Usage("mcp.no_page", "n", n, "count", part.Pages)
	}
	edge := func(n int) int {
		at := min(n*pageBytes, len(text))
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at--
		}
		return at
	}
	part.Text = text[edge(n-1):edge(n)]
	above := c.p.T("mcp.page", "n", n, "count", part.Pages) + "\n"
	if t != nil {
		part.Status, above = t.Status, c.printer().Headline(t)+above
	}
	return reply{text: above + part.Text, value: part}, nil
}
