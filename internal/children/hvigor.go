package children

import (
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/harmony"
	"de-run/internal/proc"
	"de-run/internal/task"
)

// EndHvigorDaemons ends the daemons that hvigor lists for a task's copy, whoever started them: they serve nothing else.
// The list may be stale, so a process must also be older than the list, and be hvigor, or the task's, or at work in the copy.
func (r *Registry) EndHvigorDaemons(taskID string, history []task.Round, copyRoot string, env api.Env) error {
	listed := harmony.DaemonsIn(copyRoot, env)
	if len(listed.PIDs) == 0 {
		return nil
	}
	return proc.EndChosen(proc.Choice{
		IsChosen: func(p proc.Description) bool {
			isOldEnough := p.StartedBetween(time.Unix(0, 0), listed.ListedAt)
			if !slices.Contains(listed.PIDs, p.PID) || !isOldEnough {
				return false
			}
			return harmony.IsHvigor(p.Args) || comesFromTask(p, taskID, history) || usesFolder(p, copyRoot)
		},
		IsSpared: servesDevice,
	}, r.timing)
}
