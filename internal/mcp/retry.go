package mcp

import (
	"context"

	"de-run/internal/api"
)

// changeInput has the keys with which send and retry change a task. They mean what they do on start, so they have no descriptions.
type changeInput struct {
	Model        string    `json:"model,omitempty"`
	Check        checkList `json:"check,omitempty"`
	Rounds       *int      `json:"rounds,omitempty"`
	RoundTimeout *int      `json:"round_timeout,omitempty"`
	MaxSteps     *int      `json:"max_steps,omitempty"`
	MaxTokens    *int      `json:"max_tokens,omitempty"`
}

// checkList is one command, or a list of them.
type checkList []string

func (l *checkList) UnmarshalJSON(raw []byte) error {
	var options api.Options
	err := options.SetChecksFromJSON(raw)
	*l = options.Checks()
	return err
}

func (in changeInput) changes() *api.OptionChanges {
	changes := &api.OptionChanges{Model: in.Model, Checks: in.Check, Rounds: in.Rounds, Timeout: in.RoundTimeout, MaxSteps: in.MaxSteps, MaxTokens: in.MaxTokens}
	if changes.IsEmpty() {
		return nil
	}
	return changes
}

type retryInput struct {
	IDs []string `json:"ids"`
	changeInput
	Wait        bool     `json:"wait,omitempty"`
	WaitTimeout *float64 `json:"wait_timeout,omitempty"`
}

func (c *call) retry(ctx context.Context, in retryInput) (reply, error) {
	wait, err := c.thenWaitOptions(in.Wait, in.WaitTimeout)
	if err != nil {
		return reply{}, err
	}
	retried, err := c.app.Retry(ctx, in.IDs, in.changes())
	if err != nil {
		return reply{}, err
	}
	c.warn(retried.Warnings)
	if !in.Wait || retried.HasFailure() {
		return reply{text: c.printer.Retried(retried), value: retried, failed: retried.HasFailure()}, nil
	}
	c.warningLines += c.printer.RetryCounts(retried)
	wait.Refs = retried.IDs
	return c.waitAndReport(ctx, wait, retried.Warnings)
}
