package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	"de-run/internal/view"
)

const (
	maxStructuredBytes = 12000
	maxWarnings        = 5
)

// reply is a result as text and as JSON. Each must be enough alone, since a harness shows its model only one.
type reply struct {
	text  string
	value any
	// failed is set where the command line would exit 1 or 2.
	failed bool
	// markRead holds the tasks to mark read if the reply is delivered.
	markRead *api.Snapshot
	// forgetProgress is the apply that is over for good if the reply is delivered.
	forgetProgress *api.ApplyReport
}

// briefSnapshot is the command line's --brief JSON. Expired stands for its exit code 124.
type briefSnapshot struct {
	*api.Snapshot
	Expired bool `json:"expired,omitempty"`
}

// briefSnapshotOf drops the long keys from the snapshot itself.
func briefSnapshotOf(snapshot *api.Snapshot) briefSnapshot {
	snapshot.DropLongKeys()
	return briefSnapshot{Snapshot: snapshot}
}

// clipAnswers is for a reply that marks nothing read. The caller pays for the whole answers once, in the wait that does.
func clipAnswers(snapshot *api.Snapshot) {
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		t.Answer = api.Clip(t.Answer, 160)
		t.Output = nil
	}
}

// oversizedValue stands in for JSON that is too large. It has the reply's text, since JSON with parts missing could pass for the whole.
type oversizedValue struct {
	Cut bool `json:"cut"`
	// File holds the whole JSON.
	File      *string      `json:"file"`
	Text      string       `json:"text"`
	RunID     string       `json:"run_id,omitempty"`
	Summary   *api.Summary `json:"summary,omitempty"`
	Remaining *int         `json:"remaining,omitempty"`
	Expired   bool         `json:"expired,omitempty"`
}

func (c *call) toolResult(r reply) (*sdk.CallToolResult, error) {
	text := c.warningLines + r.text
	result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: r.failed}
	if c.textOnly {
		return result, nil
	}
	snapshot, isSnapshot := r.value.(briefSnapshot)
	if isSnapshot && c.unknownKeysWarning != "" {
		snapshot.Warnings = append(snapshot.Warnings, c.unknownKeysWarning)
	}
	raw, err := api.Marshal(r.value)
	if err != nil {
		return nil, err
	}
	result.StructuredContent = json.RawMessage(raw)
	if len(raw) > maxStructuredBytes {
		result.StructuredContent = c.saveOversized(r, raw, text)
	}
	return result, nil
}

func (c *call) saveOversized(r reply, raw []byte, text string) oversizedValue {
	oversized := oversizedValue{Cut: true, Text: text}
	if snapshot, ok := r.value.(briefSnapshot); ok {
		oversized.RunID = snapshot.RunID
		oversized.Summary = &snapshot.Summary
		oversized.Remaining = remainingAfter(snapshot.Snapshot, r.markRead)
		oversized.Expired = snapshot.Expired
	}
	sum := sha256.Sum256(raw)
	oversized.File = api.OrNull(c.app.SaveOverflow(oversized.RunID, fmt.Sprintf("%x.json", sum[:6]), string(raw)))
	return oversized
}

// remainingAfter also counts the unread tasks for which the text had no room, since a caller stops waiting at 0.
func remainingAfter(snapshot, printed *api.Snapshot) *int {
	if snapshot.Remaining == nil || printed == nil {
		return snapshot.Remaining
	}
	return new(*snapshot.Remaining + countUnread(snapshot) - countUnread(printed))
}

func countUnread(snapshot *api.Snapshot) (count int) {
	for i := range snapshot.Tasks {
		if snapshot.Tasks[i].HasUnreadReport() {
			count++
		}
	}
	return count
}

// warn puts warnings above the reply's text, and takes their room from the text's limit.
func (c *call) warn(warnings []string) {
	if len(warnings) > maxWarnings {
		warnings = append(slices.Clone(warnings[:maxWarnings]), c.printer.Text("view.more", "count", len(warnings)-maxWarnings))
	}
	for _, warning := range warnings {
		line := c.printer.Warning(api.Clip(warning, 300))
		c.warningLines += line
		c.printer.OutputLimit -= len(line)
	}
}

// warnOfIgnored warns of the keys that were given, but have no effect beside another key.
func (c *call) warnOfIgnored(beside string, given map[string]bool) {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if given[key] {
			c.warn([]string{c.printer.Text("input.no_effect_with", "name", key, "other", beside)})
		}
	}
}

// warnOfUnknown warns of the unknown keys that were ignored, if there were any.
func (c *call) warnOfUnknown(keys string) {
	if keys == "" {
		return
	}
	c.unknownKeysWarning = c.printer.Text("mcp.keys_ignored", "keys", view.OneLine(keys, 250))
	c.warn([]string{c.unknownKeysWarning})
}

func (c *call) failureReply(failure api.Failure) reply {
	failure.Error = api.Clip(failure.Error, 1000)
	failure.ErrorHint = api.Clip(failure.ErrorHint, 1000)
	return reply{text: c.printer.Line("receipt.failed", "kind", failure.ErrorKind) + c.printer.Failure(failure), value: failure, failed: true}
}

func (c *call) receiptReply(receipt *api.Receipt) reply {
	return c.receiptsReply(receipt, []api.Receipt{*receipt})
}

// resumedReply confirms a command after which its task works on. With only the text, the caller is also told how to get the answer.
func (c *call) resumedReply(receipt *api.Receipt) reply {
	r := c.receiptReply(receipt)
	if c.textOnly && !r.failed {
		r.text += c.printer.Line("view.next", "text", c.printer.Command("de-run wait "+receipt.TaskID))
	}
	return r
}

// receiptsReply confirms a command. value is the one receipt, or the receipts of a run.
func (c *call) receiptsReply(value any, receipts []api.Receipt) reply {
	return reply{
		text:   c.printer.Truncate(c.printer.Receipts(receipts)),
		value:  value,
		failed: slices.ContainsFunc(receipts, func(receipt api.Receipt) bool { return receipt.Failure != nil }),
	}
}
