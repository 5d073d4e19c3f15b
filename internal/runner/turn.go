package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// awaitTurn waits for a turn, and meanwhile keeps the scheduler's reason in the task's state, where it is shown as blocked.
func (j job) awaitTurn(ctx context.Context, turn *turns.Turn) error {
	hasReason := j.state.Wait != nil
	for !turn.IsGranted() {
		select {
		case <-turn.Granted():
		case reason := <-turn.Reasons():
			block := blockFor(reason)
			hasReason = block != nil
			j.events <- jobEvent{event: task.Waiting{Block: block}}
		case <-turn.GivenUp():
			return nestedLockFault(turn)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if hasReason {
		j.events <- jobEvent{event: task.Waiting{}}
	}
	return nil
}

// blockFor is nil for a reason that says nothing.
func blockFor(reason turns.Reason) *task.Block {
	if reason.Kind == "" {
		return nil
	}
	block := &task.Block{Kind: reason.Kind, Why: api.NewMessage(reason.Code, "name", reason.Name)}
	if !reason.Until.IsZero() {
		block.Until = api.Seconds(reason.Until)
	}
	return block
}
