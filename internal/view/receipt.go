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
			out.WriteString(p.T("receipt.failed", "kind", r.ErrorKind) + " " + r.TaskID + "\n" + p.Failure(*r.Failure))
			continue
		}
		parts := []string{p.Status(r.Status) + " " + r.TaskID}
		if r.Interrupted {
			parts = append(parts, p.T("receipt.interrupted"))
		}
		if r.Queued > 0 {
			parts = append(parts, p.T("receipt.queued", "count", r.Queued))
		}
		out.WriteString(strings.Join(parts, " | ") + "\n")
		for _, warning := range p.Displaced(r) {
			out.WriteString(p.Warning(warning))
		}
	}
	return cmp.Or(out.String(), p.T("receipt.nothing_live")+"\n")
}
