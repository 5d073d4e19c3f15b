package view

import (
	"cmp"
	"strings"

	"de-run/internal/api"
)

// Receipts confirms commands in words, for the front ends that need not print the Python tool's JSON lines.
func (p *Printer) Receipts(receipts []api.Receipt) string {
	var out strings.Builder
	for i := range receipts {
		r := &receipts[i]
		// The status alone could be ok, for a command that was refused.
		if r.Failure != nil {
			out.WriteString(p.Text("receipt.failed", "kind", r.ErrorKind) + " " + r.TaskID + "\n" + p.Failure(*r.Failure))
			continue
		}
		parts := []string{p.Status(r.Status) + " " + r.TaskID}
		if r.Interrupted {
			parts = append(parts, p.Text("receipt.interrupted"))
		}
		if r.Steered {
			parts = append(parts, p.Text("steer.receipt"))
		}
		if r.Queued > 0 {
			parts = append(parts, p.Text("receipt.queued", "count", r.Queued))
		}
		out.WriteString(strings.Join(parts, " | ") + "\n")
		if r.Unstored {
			out.WriteString(p.Warning(p.Text("store.unstored")))
		}
		for _, warning := range p.DisplacedTextWarnings(r) {
			out.WriteString(p.Warning(warning))
		}
	}
	return cmp.Or(out.String(), p.Line("receipt.nothing_live"))
}

// DisplacedTextWarnings is a warning for each pending text that a send has dropped or released, after the receipt's own.
func (p *Printer) DisplacedTextWarnings(receipt *api.Receipt) (warnings []string) {
	warnings = append(warnings, receipt.Warnings...)
	for _, text := range receipt.Dropped {
		warnings = append(warnings, p.Text("view.dropped", "text", OneLine(text, 100)))
	}
	for _, text := range receipt.Released {
		warnings = append(warnings, p.Text("view.released", "text", OneLine(text, 100)))
	}
	return warnings
}
