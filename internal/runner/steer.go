package runner

import (
	"context"

	"de-run/internal/engine"
	"de-run/internal/task"
)

func canSteer(session engine.Session) bool {
	_, isSteerer := session.(engine.Steerer)
	return isSteerer
}

func (r *Runner) steer(steer task.Steer) {
	// Text whose files cannot be read stays pending, and the next round says why.
	files, err := r.services.readFiles(r.taskID, steer.Files)
	if steerer, isSteerer := r.session.(engine.Steerer); isSteerer && err == nil {
		steerer.Steer(steer, files)
	}
}

// withdrawSteers must pass before a prompt. The model would otherwise get steered text twice, or get what a cancel has dropped.
func (j job) withdrawSteers(ctx context.Context, session engine.Session) error {
	steerer, isSteerer := session.(engine.Steerer)
	if !isSteerer || len(j.state.UnseenSteers) == 0 {
		return nil
	}
	return steerer.Withdraw(ctx, j.state.UnseenSteers, &j.state.Round)
}
