package cli

import (
	"de-run/internal/api"
	"de-run/internal/view"
)

func (c *invocation) printReceipt(receipt *api.Receipt) error {
	return c.printReceipts(receipt, []api.Receipt{*receipt})
}

// printReceipts prints the whole result for --json, and otherwise a line of JSON for each
// receipt, as the Python tool did. It exits with the code of the worst receipt.
func (c *invocation) printReceipts(whole any, receipts []api.Receipt) error {
	text, err := c.receiptsText(whole, receipts)
	if err != nil {
		return err
	}
	return exitAfter(c.print(text), worstExitCode(receipts))
}

func worstExitCode(receipts []api.Receipt) exitCode {
	worst := exitOK
	for i := range receipts {
		worst = max(worst, exitCodeOfReceipt(&receipts[i]))
	}
	return worst
}

// receiptLine leaves session_id out unless its own SessionID is set, which hides the receipt's.
type receiptLine struct {
	api.Receipt
	SessionID **string `json:"session_id,omitempty"`
}

func (c *invocation) receiptsText(whole any, receipts []api.Receipt) (string, error) {
	if c.json || len(receipts) == 0 {
		return view.JSON(whole, c.json)
	}
	lines := make([]receiptLine, len(receipts))
	for i := range receipts {
		lines[i].Receipt = receipts[i]
		if c.verbose {
			lines[i].SessionID = &receipts[i].SessionID
		}
	}
	text, err := view.JSONLines(lines)
	return c.printer().Truncate(text), err
}

func exitCodeOfReceipt(receipt *api.Receipt) exitCode {
	if receipt.Failure == nil {
		return exitOK
	}
	unconfirmed := receipt.Status == api.Pending || receipt.Status == api.Orphaned
	if unconfirmed || receipt.ErrorKind == api.KindUsage {
		return exitUsage
	}
	return exitNotOK
}
