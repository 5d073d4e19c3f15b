package app

import (
	"cmp"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/task"
)

// lockHolder is a task that holds one lock.
type lockHolder struct {
	taskID   string
	limit    int
	isOrphan bool
}

// holdersByLock is read from the holders' own states. A waiter's state names no holder, or each handover would rewrite every waiter.
type holdersByLock map[string][]lockHolder

// lockHolders reads the holders once for all the records of one query.
func (a *App) lockHolders() holdersByLock {
	if a.holders != nil {
		return a.holders
	}
	a.holders = holdersByLock{}
	seen := map[string]bool{}
	for _, group := range []store.Group{store.Orphaned, store.Live} {
		states, _ := a.db.LockHolders(group) // without them, a waiter shows its stored reason
		for i := range states {
			// An orphan that is recovered between the two reads is in both.
			if !seen[states[i].ID] {
				a.holders.add(&states[i])
			}
			seen[states[i].ID] = true
		}
	}
	return a.holders
}

func (h holdersByLock) add(state *task.State) {
	for _, lock := range state.Spec.Locks() {
		holder := lockHolder{taskID: state.ID, limit: lock.Limit, isOrphan: state.Outcome == api.Orphaned}
		h[lock.Name] = append(h[lock.Name], holder)
	}
}

// leaveNoRoom reports whether one more holder would pass the lock's limit, or that of any of the holders.
func leaveNoRoom(holders []lockHolder, lock api.Lock) bool {
	isFull := func(holder lockHolder) bool { return len(holders) >= min(holder.limit, lock.Limit) }
	return slices.ContainsFunc(holders, isFull)
}

// blockedByHolders names the tasks that keep a task from one of its locks, orphans before all others. It is nil if none do.
func (a *App) blockedByHolders(state *task.State) (blocked *api.Blocked) {
	needsLocks := state.Stage == task.Preparing && !state.AwaitsParents || state.Stage == task.Checking
	if !needsLocks || !state.LacksLocks() {
		return nil
	}
	for _, lock := range state.Spec.Locks() {
		// The task may have got the lock since its own state was read.
		holders := slices.DeleteFunc(slices.Clone(a.lockHolders()[lock.Name]), func(h lockHolder) bool { return h.taskID == state.ID })
		orphans := slices.DeleteFunc(slices.Clone(holders), func(h lockHolder) bool { return !h.isOrphan })
		if leaveNoRoom(orphans, lock) {
			blocked = a.lockBlock("blocked.lock_orphan", lock, orphans)
			blocked.Orphan = orphans[0].taskID
			return blocked
		}
		if leaveNoRoom(holders, lock) {
			blocked = cmp.Or(blocked, a.lockBlock("blocked.lock", lock, holders))
		}
	}
	return blocked
}

func (a *App) lockBlock(code string, lock api.Lock, holders []lockHolder) *api.Blocked {
	blocked := &api.Blocked{Kind: api.BlockedByLock}
	for _, holder := range holders {
		blocked.Holders = append(blocked.Holders, holder.taskID)
	}
	blocked.Message = a.text(code, "name", lock.Name, "holders", firstFew(blocked.Holders), "task", blocked.Holders[0])
	return blocked
}

// orphanLockCheck tells a wait when its tasks are worth reading because an orphan holds a lock.
type orphanLockCheck struct{ checkedAt time.Time }

// isDue asks the store only now and then, since a crash may have left a thousand orphans to search.
func (c *orphanLockCheck) isDue(a *App) bool {
	if a.db == nil || time.Since(c.checkedAt) < a.Timing.Caller.Recheck {
		return false
	}
	c.checkedAt = time.Now()
	orphans, _ := a.db.LockHolders(store.Orphaned) // a store that cannot be read fails the wait's other reads
	return len(orphans) > 0
}
