package view

import (
	"strings"

	"de-run/internal/api"
)

// Retried is what a retry has done: its counts, each refusal, and how to wait.
func (p *Printer) Retried(retried *api.Retried) string {
	out := p.RetryCounts(retried)
	var refused []api.Receipt
	for _, receipt := range retried.Tasks {
		if receipt.Failure != nil {
			refused = append(refused, receipt)
		}
	}
	if len(refused) > 0 {
		out += p.Receipts(refused)
	}
	someAreLive := len(refused) < len(retried.Tasks) || retried.Left[api.LeftLive] > 0
	if someAreLive {
		out += p.labelledLine("view.next", p.Command("de-run wait "+strings.Join(retried.IDs, " ")))
	}
	return p.Truncate(out)
}

// RetryCounts says how many tasks go on, and how many were left for each reason.
func (p *Printer) RetryCounts(retried *api.Retried) string {
	goingOn := 0
	for i := range retried.Tasks {
		if retried.Tasks[i].Failure == nil {
			goingOn++
		}
	}
	words := map[api.LeftReason]string{
		api.LeftOK:        "retry.left_ok",
		api.LeftLive:      "retry.left_live",
		api.LeftCancelled: "retry.left_cancelled",
		api.LeftDiscarded: "retry.left_discarded",
		api.LeftOrphaned:  "retry.left_orphaned",
		api.LeftBudget:    "retry.left_budget",
		api.LeftLoop:      "retry.left_loop",
	}
	var left []string
	for _, reason := range api.LeftReasons() {
		if count := retried.Left[reason]; count > 0 {
			left = append(left, p.Text(words[reason], "count", count))
		}
	}
	out := p.Line("retry.counts", "count", goingOn, "left", strings.Join(left, ", "))
	if retried.Left[api.LeftCancelled]+retried.Left[api.LeftBudget]+retried.Left[api.LeftLoop] > 0 {
		out += p.Line("retry.name_them")
	}
	if retried.Left[api.LeftOrphaned] > 0 {
		out += p.Line("retry.recover_first")
	}
	return out
}
