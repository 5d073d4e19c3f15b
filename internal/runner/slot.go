package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// NoteFirstAnswer puts the scheduler's first answer into a new task's state, so that it is
// stored with the run and costs no write of its own. An error means that the task could never start.
func NoteFirstAnswer(state *task.State, slot *turns.Turn) error {
	if slot.IsGranted() {
		state.NoteSlot()
		return nil
	}
	select {
	case <-slot.GivenUp():
		return nestedLockFault(slot)
	case reason := <-slot.Reasons():
		state.Wait = blockFor(reason)
	default:
	}
	return nil
}

func nestedLockFault(givenUp *turns.Turn) error {
	return api.Usage("lock.nested", "name", givenUp.WhyGivenUp().Name)
}

func (r *Runner) requestSlotOnce() {
	if r.slot == nil {
		r.slot = r.services.RequestSlot(&r.state, r.env)
	}
}

// releaseTurnsAfterEnd gives up what the stored state no longer holds.
func (r *Runner) releaseTurnsAfterEnd() {
	// An orphan's locks are kept before its slot goes, so that they are never free in between.
	isOrphanWithLocks := r.state.Stage == task.Ended && r.state.HoldsLocks
	if isOrphanWithLocks {
		r.services.Turns.KeepLocks(r.taskID, r.state.Spec.Locks())
	}
	// A command may revive a task before its end is stored. A slot that came without the locks must not serve it then.
	slotLacksLocks := false
	if r.state.LacksLocks() {
		slotLacksLocks = r.services.Turns.FreeLocks(r.taskID)
	}
	if r.state.Stage == task.Ended || slotLacksLocks {
		r.slot.Release()
		r.slot = nil
	}
}

func (j job) awaitSlot(ctx context.Context) error {
	if err := j.awaitTurn(ctx, j.slot); err != nil {
		return err
	}
	if !j.state.HasSlot {
		j.events <- jobEvent{event: task.SlotGranted{}}
	}
	return nil
}

// awaitSlotForCheck waits only after a recovery. Any other check has the slot of its round.
func (j job) awaitSlotForCheck(ctx context.Context) error {
	if !j.slot.IsGranted() {
		j.state.Wait = task.SlotBlock()
		j.events <- jobEvent{event: task.Waiting{Block: j.state.Wait}}
	}
	return j.awaitSlot(ctx)
}
