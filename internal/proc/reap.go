package proc

import (
	"fmt"
	"slices"
	"time"

	"de-run/internal/timing"
)

// Reap kills a process with its tree, and the processes with its tag that were
// started after since. A nil error is proof that they are gone.
func Reap(id Identity, since time.Time, limits timing.Proc) error {
	return reap(id, since, nil, limits)
}

func reap(id Identity, since time.Time, known []Identity, limits timing.Proc) error {
	deadline := time.Now().Add(limits.Kill)
	for {
		found, err := killSet(id, since, known)
		if err != nil {
			return err
		}
		known = slices.DeleteFunc(found, func(p Identity) bool { return !p.Alive() })
		if len(known) == 0 {
			return nil
		}
		for _, p := range known {
			_ = processOf(p.PID).Kill() // the next pass shows whether it worked
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d does not end", known[0].PID)
		}
		time.Sleep(limits.KillPoll)
	}
}

// killSet lists the process, its group, the processes with its tag that were
// started after since, the known ones, and all their descendants.
func killSet(id Identity, since time.Time, known []Identity) ([]Identity, error) {
	leaderAlive := id.Alive()
	return withDescendants(func(p Identity, _ int) bool {
		inGroup := groupOf(p.PID) == id.PID
		switch {
		case leaderAlive && (p.PID == id.PID || inGroup):
			return true
		case p.isAmong(known):
			return true
		case inGroup || p.startedAfter(since):
			// Once the leader is gone, only the tag tells its group from a later one with the same number.
			return tagOf(p.PID) == id.Tag
		}
		return false
	})
}
