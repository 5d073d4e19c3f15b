package app

import (
	"cmp"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
)

// ancestor is what a waiting child shows of a task above it. A child's own state names no
// parent that it still waits for, or each parent's end would rewrite all of its children.
type ancestor struct {
	label string
	isOK  bool
	holdUp
}

// holdUp names the tasks that need the caller before another can go on.
type holdUp struct{ orphan, asker string }

// blockedByParents names the parents that a task still waits for. It is nil if the task has none.
func (a *App) blockedByParents(state *task.State) *api.Blocked {
	if !state.WaitsForParents() {
		return nil
	}
	labels, held := a.unfinishedParents(state)
	blocked := &api.Blocked{Kind: api.BlockedByParents, Orphan: held.orphan, Asker: held.asker}
	switch {
	case held.orphan != "":
		blocked.Message = a.text("blocked.after_orphan", "task", held.orphan)
	case held.asker != "":
		blocked.Message = a.text("blocked.after_ask", "task", held.asker)
	case len(labels) > 0:
		blocked.Message = a.text("blocked.after_tasks", "tasks", firstFew(labels))
	default:
		blocked.Message = a.text("blocked.after_handover")
	}
	return blocked
}

func (a *App) unfinishedParents(state *task.State) (labels []string, held holdUp) {
	for _, parentID := range state.Spec.After {
		parent := a.ancestor(parentID)
		if !parent.isOK {
			labels = append(labels, parent.label)
		}
		held.orphan = cmp.Or(held.orphan, parent.orphan)
		held.asker = cmp.Or(held.asker, parent.asker)
	}
	return labels, held
}

// ancestor reads a task once for all the records of one query.
func (a *App) ancestor(taskID string) ancestor {
	if known, isKnown := a.ancestors[taskID]; isKnown {
		return known
	}
	if a.ancestors == nil {
		a.ancestors = map[string]ancestor{}
	}
	found := ancestor{label: taskID}
	records, _ := a.db.Get(taskID, false) // a parent that cannot be read fails its child, which then says why
	if len(records) > 0 && records[0].Err == nil {
		state := &records[0].State
		// Attempts are ok together, once one has won. With an error this is the task itself.
		leader, _ := a.db.StandingFor(state)
		found = a.ancestorFrom(leader)
		found.label = labelOf(state)
		if len(state.Asks) > 0 {
			found.asker = taskID
		}
	}
	a.ancestors[taskID] = found
	return found
}

func labelOf(state *task.State) string {
	if state.Spec.Name == "" {
		return state.ID
	}
	return state.ID + " (" + state.Spec.Name + ")"
}

func (a *App) ancestorFrom(state *task.State) ancestor {
	found := ancestor{isOK: state.Status() == api.OK}
	switch {
	case state.Status() == api.Orphaned:
		found.orphan = state.ID
	case state.WaitsForParents():
		_, found.holdUp = a.unfinishedParents(state)
	default:
		found.orphan = api.Value(a.blockedByHolders(state)).Orphan
	}
	return found
}

// withAskers adds the tasks whose asks hold up any of the given ones, since a wait for only the children would never show those asks.
func (a *App) withAskers(tasks []loadedTask) ([]loadedTask, error) {
	var askerIDs []string
	for i := range tasks {
		askerID := api.Value(tasks[i].Blocked).Asker
		if askerID != "" && !slices.Contains(askerIDs, askerID) {
			askerIDs = append(askerIDs, askerID)
		}
	}
	for i := range tasks {
		askerIDs = slices.DeleteFunc(askerIDs, func(id string) bool { return id == tasks[i].TaskID })
	}
	askers, err := a.loadAll(askerIDs, withHistory)
	wasAnswered := func(t loadedTask) bool { return t.Ask == nil }
	return append(tasks, slices.DeleteFunc(askers, wasAnswered)...), err
}

// heldUpChildCheck tells a wait when its tasks are worth reading because a child's parent needs the caller.
type heldUpChildCheck struct{ checkedAt time.Time }

func (c *heldUpChildCheck) isDue(a *App) bool {
	if a.db == nil || time.Since(c.checkedAt) < a.Timing.Caller.Recheck {
		return false
	}
	c.checkedAt = time.Now()
	found, _ := a.db.HasHeldUpChild() // a store that cannot be read fails the wait's other reads
	return found
}
