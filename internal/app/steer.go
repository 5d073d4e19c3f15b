package app

import "de-run/internal/api"

// checkSteer refuses what only a new round could honour. It does so whatever the task's status, which may change before the text arrives.
func (o SendOptions) checkSteer() error {
	switch {
	case !o.Steer:
		return nil
	case o.Queue:
		return api.Usage("steer.not_with", "other", "--queue")
	case o.Sync:
		return api.Usage("steer.not_with", "other", "--sync")
	case o.Changes != nil:
		return api.Usage("steer.not_with_changes")
	}
	return nil
}
