package app

import (
	"context"
	"time"

	"de-run/internal/store"
)

// pollUntil calls isDone at once, and then after each write to the store, until it returns true or ctx is done.
func (a *App) pollUntil(ctx context.Context, isDone func() (bool, error)) error {
	timing := a.Timing.Caller
	began := time.Now()
	var checkedAt time.Time
	var checkedVersion int64
	for {
		version, err := a.storeVersion()
		if err != nil {
			return err
		}
		if version != checkedVersion || time.Since(checkedAt) >= timing.Recheck {
			if done, err := isDone(); done || err != nil {
				return err
			}
			checkedVersion = version
			checkedAt = time.Now()
		}
		// Polling delays the end of a wait by about a hundredth of its length.
		pause := min(max(time.Since(began)/100, timing.MinPoll), timing.MaxPoll)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// storeVersion changes with every write to the store.
func (a *App) storeVersion() (version int64, err error) {
	err = a.withStore(func(db *store.Store) (err error) {
		version, err = db.Version()
		return err
	})
	return version, err
}
