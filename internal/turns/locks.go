package turns

import (
	"de-run/internal/api"
	"de-run/internal/sched"
)

func lockClaims(locks []api.Lock) (claims []sched.Claim) {
	for _, lock := range locks {
		claims = append(claims, sched.Claim{
			Counter: sched.Counter("lock " + lock.Name),
			Limit:   lock.Limit,
			IsLock:  true,
			Reason:  Reason{Kind: api.BlockedByLock, Code: "blocked.lock_turn", Name: lock.Name},
		})
	}
	return claims
}

// KeepLocks has an orphan hold its locks, with no slot, until FreeLocks. It may be called again.
func (d *Dispenser) KeepLocks(taskID string, locks []api.Lock) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, isKept := d.keptLocks[taskID]; !isKept {
		d.keptLocks[taskID] = d.hold(sched.Held{Claims: lockClaims(locks)})
	}
}

// FreeLocks does nothing for a task whose locks are not kept.
func (d *Dispenser) FreeLocks(taskID string) (wereKept bool) {
	d.mu.Lock()
	kept := d.keptLocks[taskID]
	delete(d.keptLocks, taskID)
	d.mu.Unlock()
	kept.Release()
	return kept != nil
}
