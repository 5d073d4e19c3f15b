package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/ipc"
	"de-run/internal/proc"
	"de-run/internal/store"
)

// Shutdown returns when the supervisor and its engines have ended. With force it also ends one that does not answer.
func (a *App) Shutdown(ctx context.Context, force bool) (*api.Stopped, error) {
	if !force {
		return a.askToExit(ctx, false)
	}
	liveBefore := a.liveTaskIDs()
	stopped, err := a.askToExitInTime(ctx)
	switch {
	case err == nil && stopped.WasRunning:
		return stopped, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case gaveNoAnswer(err):
		return a.endFrozenSupervisor(ctx, liveBefore)
	case err != nil:
		return nil, err
	}
	return a.endHomelessSupervisor(ctx)
}

func (a *App) askToExit(ctx context.Context, force bool) (*api.Stopped, error) {
	response, err := a.callSupervisor(ctx, api.Request{Shutdown: &api.Shutdown{Force: force}})
	if errors.Is(err, ipc.ErrAbsent) {
		return &api.Stopped{}, nil
	}
	if err != nil {
		return nil, err
	}
	// The supervisor releases its lock after it has replied. The wait is limited, since a successor may take the lock at once.
	a.waitWhile(ctx, a.Timing.Caller.ShutdownWait, a.supervisorAlive)
	return response.Stopped, nil
}

// askToExitInTime waits for as long as tasks keep ending. The pulse cannot tell, since a supervisor that is stuck still sends it.
func (a *App) askToExitInTime(ctx context.Context) (*api.Stopped, error) {
	ctx, giveUp := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		waitWhileFalling(ctx, a.Timing.Caller.ForcedShutdown, a.countLiveTasks)
		giveUp()
	})
	stopped, err := a.askToExit(ctx, true)
	// A supervisor that was exiting already takes no call, and may need longer than one call waits for it.
	for hasFaultCode(err, "supervisor.unreachable") && ctx.Err() == nil {
		stopped, err = a.askToExit(ctx, true)
	}
	giveUp()
	watching.Wait()
	if errors.Is(err, context.Canceled) {
		return nil, context.DeadlineExceeded
	}
	return stopped, err
}

// waitWhileFalling returns after the first period in which the count has not fallen.
func waitWhileFalling(ctx context.Context, period time.Duration, count func() int) {
	earlier := count()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		now := count()
		if now >= earlier {
			return
		}
		earlier = now
	}
}

// countLiveTasks finds none in a store that cannot be read, so that it does not hold up a shutdown.
func (a *App) countLiveTasks() (count int) {
	_ = a.withStore(func(db *store.Store) (err error) {
		count, err = db.CountLive()
		return err
	})
	return count
}

func hasFaultCode(err error, codes ...string) bool {
	fault, _ := errors.AsType[*api.Fault](err)
	return slices.Contains(codes, api.Value(fault).Code)
}

func gaveNoAnswer(err error) bool {
	silenceCodes := []string{"supervisor.frozen", "supervisor.froze", "supervisor.unreachable"}
	return errors.Is(err, context.DeadlineExceeded) || hasFaultCode(err, silenceCodes...)
}

// endFrozenSupervisor wakes the supervisor first: one that was only stopped can still cancel its tasks, where a kill orphans them.
func (a *App) endFrozenSupervisor(ctx context.Context, liveBefore []string) (*api.Stopped, error) {
	supervisors, _ := proc.FindSupervisors(string(a.Home)) // a table that cannot be read shows none
	if len(supervisors) == 0 && a.supervisorAlive() {
		return nil, api.Fail(api.KindCrash, "supervisor.not_found", "lock", a.Home.Lock())
	}
	for _, supervisor := range supervisors {
		supervisor.Resume()
	}
	_, err := a.askToExitInTime(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		if err := a.killSupervisors(ctx, supervisors); err != nil {
			return nil, err
		}
	}
	stopped := &api.Stopped{WasRunning: true, Frozen: true}
	for _, id := range liveBefore {
		tasks, err := a.load(id, withoutHistory)
		switch {
		// A task still looks live in the moment before the system lets go of a killed supervisor's lock.
		case err != nil || store.GroupOf(tasks[0].Status) != store.Finished:
			stopped.Orphaned++
		case tasks[0].Status == api.Cancelled:
			stopped.Cancelled++
		}
	}
	return stopped, nil
}

// endHomelessSupervisor waits for a supervisor whose state folder was deleted. No caller can reach it, but it soon exits by itself.
func (a *App) endHomelessSupervisor(ctx context.Context) (*api.Stopped, error) {
	if _, err := os.Stat(a.Home.Lock()); !errors.Is(err, fs.ErrNotExist) {
		return &api.Stopped{}, nil
	}
	supervisors, _ := proc.FindSupervisors(string(a.Home)) // a table that cannot be read shows none
	for _, supervisor := range supervisors {
		supervisor.Resume()
	}
	stopped := &api.Stopped{WasRunning: len(supervisors) > 0}
	if a.waitWhile(ctx, a.Timing.Caller.ForcedShutdown, anyRuns(supervisors)) {
		return stopped, nil
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	stopped.Frozen = true
	return stopped, a.killSupervisors(ctx, supervisors)
}

// killSupervisors returns once their guards have ended the engines and commands, or have had the time for it.
func (a *App) killSupervisors(ctx context.Context, supervisors []proc.Identity) error {
	guards := proc.ChildrenOf(supervisors)
	for _, supervisor := range supervisors {
		supervisor.Kill()
	}
	for _, guard := range guards {
		guard.Resume()
	}
	steps := a.Timing.Proc
	a.waitWhile(ctx, steps.ShutdownRequest+steps.TermGrace+steps.Kill, anyRuns(slices.Concat(supervisors, guards)))
	if anyRuns(supervisors)() {
		return api.Fail(api.KindCrash, "supervisor.unreachable", "log", a.Home.Log())
	}
	return nil
}

func anyRuns(processes []proc.Identity) func() bool {
	return func() bool { return slices.ContainsFunc(processes, proc.Identity.Alive) }
}

// waitWhile reports whether the condition has ended.
func (a *App) waitWhile(ctx context.Context, limit time.Duration, condition func() bool) (hasEnded bool) {
	deadline := time.Now().Add(limit)
	for condition() {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(a.Timing.Caller.MinPoll)
	}
	return true
}

// liveTaskIDs is only for the counts, so a store that cannot be read does not hold up a shutdown.
func (a *App) liveTaskIDs() (ids []string) {
	tasks, _ := a.loadUnfinished()
	for i := range tasks {
		if store.GroupOf(tasks[i].Status) == store.Live {
			ids = append(ids, tasks[i].TaskID)
		}
	}
	return ids
}
