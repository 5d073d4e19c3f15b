package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/task"
)

// sync merges the caller's current files into the copy. A stop waits for it, so that the copy is never left half merged.
func (j job) sync() jobEvent {
	// The merge may change the engine's config, so the round that follows opens its session afresh.
	j.handle.release(j.services.Pool)
	ctx, cancel := context.WithTimeout(context.Background(), j.services.Timing.Runner.Git)
	defer cancel()
	synced := task.Synced{CommandID: j.state.SyncDue()}
	outcome, err := j.space().Sync(ctx)
	if err != nil {
		synced.Fault = api.AsFault(err, api.KindWorkspace, "workspace.git")
		return jobEvent{event: synced}
	}
	synced.Unmarked = outcome.Unmarked
	synced.Changed, synced.Copy = j.inspectFiles()
	return jobEvent{event: synced}
}
