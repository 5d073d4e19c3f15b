package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/panics"
	"de-run/internal/pool"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// sessionHandle is what a round holds until its stop is proven. The lock and the session then pass to a round that follows at once.
type sessionHandle struct {
	lease   *pool.Lease
	lock    *flock.Flock
	session engine.Session
	// grant is the provider's for the next round, and opensSession what it was told of that round.
	grant        *turns.Grant
	opensSession bool
}

// release empties the handle, which may be nil or only partly filled.
func (h *sessionHandle) release(engines *pool.Pool) {
	if h == nil {
		return
	}
	h.grant.Release()
	// This comes before the lock is given up, after which the session may be another task's.
	if releaser, needsRelease := h.session.(engine.Releaser); needsRelease {
		releaser.Release()
	}
	if h.lock != nil {
		_ = h.lock.Close()
	}
	if h.lease != nil {
		engines.Release(h.lease)
	}
	*h = sessionHandle{}
}

// prepare gets the task a slot, an engine, a session and a model. It sends no prompt.
func (j job) prepare(ctx context.Context) jobEvent {
	handle := j.handle
	err := j.unlessSpent(ctx, j.expectedModel(), j.awaitSlot)
	if err == nil && j.state.LacksLocks() {
		return jobEvent{event: task.LocksGranted{}}
	}
	if err == nil {
		err = j.awaitCopy(ctx)
	}
	if err == nil && j.state.SyncDue() != "" {
		return j.sync()
	}
	if err == nil {
		err = j.setUp(ctx)
	}
	if err == nil && j.state.RecheckDue() {
		return jobEvent{event: task.ReadyToRecheck{}}
	}
	if err == nil {
		err = panics.Catch(func() error { return j.openSessionOnLiveEngine(ctx, handle) })
		err = j.blameMissingDir(err)
	}
	if err == nil {
		err = j.refuseSpent(handle.session.Placement().Model)
	}
	if err == nil {
		err = j.handOverFiles(handle.session)
	}
	if err != nil {
		mayHaveBaseline := handle.lease != nil
		handle.release(j.services.Pool)
		if mayHaveBaseline {
			j.endPeriodInPlace()
		}
		if unproven, ok := errors.AsType[mayStillRun](err); ok {
			return jobEvent{event: task.StopUnconfirmed{Fault: unproven.Fault}}
		}
		return jobEvent{event: task.PrepareFailed{Fault: api.AsFault(err, api.KindEngine, "supervisor.failed")}}
	}
	process := handle.lease.Process.Info()
	j.services.LogToRun(j.state.ID, "engine %s %s pid %d log %s", process.Name, process.Version, process.PID, process.Log)
	placement := handle.session.Placement()
	placement.ProcessTag = process.Tag
	prepared := task.Prepared{Session: handle.session.ID(), Placement: placement, Warnings: modelWarnings(handle.session)}
	prepared.CannotSteer = !canSteer(handle.session)
	prepared.UnknownCounts = j.omissions().Counts
	prepared.Files = j.state.NextFiles()
	prepared.SeesPictures = api.Value(handle.model()).Images
	return jobEvent{event: prepared}
}

func (j job) omissions() engine.Omissions {
	return j.services.Drivers.OmissionsOf(j.state.Spec.Engine.Name)
}

func modelWarnings(session engine.Session) []api.Message {
	substituter, maySubstitute := session.(engine.ModelSubstituter)
	if !maySubstitute || substituter.MissingModel() == nil {
		return nil
	}
	return []api.Message{substituter.MissingModel().Message}
}

// checkWorkDir finds a directory that is gone, which the engine would notice only in the middle of the round.
func (j job) checkWorkDir() error {
	dir := j.space().WorkDir()
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return api.Fail(api.KindWorkspace, "task.dir_gone", "dir", dir)
	}
	return nil
}

// blameMissingDir names the true cause if the directory went while the session was opened. An engine then fails in any of many words.
func (j job) blameMissingDir(err error) error {
	if err == nil || api.AsFault(err, api.KindEngine, "supervisor.failed").Kind == api.KindWorkspace {
		return err
	}
	return cmp.Or(j.checkWorkDir(), err)
}

// setUp runs --setup, until it has passed once.
func (j job) setUp(ctx context.Context) error {
	if err := j.checkWorkDir(); err != nil {
		return err
	}
	command := j.state.Spec.Setup
	doneFile := filepath.Join(j.space().Store, "setup.done")
	if _, err := os.Stat(doneFile); command == "" || err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(j.state.Spec.Timeout)*time.Second)
	defer cancel()
	result, err := j.runShellCommand(ctx, "setup", command, j.state.Spec.SetupConfinement())
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return api.Fail(api.KindWorkspace, "task.setup", "command", command, "code", result.ExitCode, "output", lastBytes(result.Output, 600))
	}
	if err := os.WriteFile(doneFile, nil, 0o600); err != nil {
		return api.Fail(api.KindCrash, "store.unwritable", "path", doneFile, "cause", err)
	}
	return nil
}

// openSessionOnLiveEngine moves on to a new engine if the one that it was given dies, or cannot load the directory again.
func (j job) openSessionOnLiveEngine(ctx context.Context, handle *sessionHandle) error {
	engines := j.services.Pool
	for try := 1; ; try++ {
		err := j.openSession(ctx, handle)
		if err == nil {
			return nil
		}
		mayTryAgain := try < pool.MaxEngineTries && ctx.Err() == nil && handle.lease != nil
		if !mayTryAgain {
			return err
		}
		anotherMaySucceed := engines.RetireToReload(handle.lease, err) || engines.EngineDied(handle.lease, err)
		if !anotherMaySucceed {
			return err
		}
		handle.release(engines)
	}
}

// openSession fills in the handle, which its caller releases after an error.
func (j job) openSession(ctx context.Context, handle *sessionHandle) (err error) {
	if err := j.lockSession(handle, j.state.Session); err != nil {
		return err
	}
	dirs := j.workDirs()
	launch, err := j.engineLaunch(ctx)
	if err != nil {
		return err
	}
	handle.lease, err = j.services.Pool.Acquire(ctx, launch, dirs.Dir, j.forRound())
	if err != nil {
		return err
	}
	if err := j.checkFallbacks(handle.lease.Directory); err != nil {
		return err
	}
	spec := j.state.Spec
	spec.Model = j.state.NamedModel()
	// The baseline follows the engine's loading, which may rewrite the project's config.
	var baseline errgroup.Group
	baseline.Go(panics.Catching(j.takeBaseline))
	sessionSpec := engine.SessionSpec{
		ID:         j.state.Session,
		IsUnused:   j.state.HasUnusedSession(),
		TaskID:     j.state.ID,
		Task:       &spec,
		Dirs:       dirs,
		SystemText: systemText(&spec, dirs),
		LastModel:  j.state.LastOwnModel(),
		Previous:   handle.session,
	}
	handle.session, err = handle.lease.Directory.Open(ctx, sessionSpec)
	if err == nil {
		err = j.lockSession(handle, handle.session.ID())
	}
	if err := errors.Join(err, baseline.Wait()); err != nil {
		return err
	}
	if err := j.checkModelSees(handle); err != nil {
		return err
	}
	if err := j.withdrawSteers(ctx, handle.session); err != nil {
		return err
	}
	return j.awaitGrant(ctx, handle, sessionSpec)
}

// lockSession does nothing for a session that has no ID yet, or whose lock the handle has.
func (j job) lockSession(handle *sessionHandle, sessionID string) (err error) {
	if sessionID != "" && handle.lock == nil {
		handle.lock, err = j.services.Sessions.Lock(sessionID)
	}
	return err
}

func (j job) workDirs() engine.WorkDirs {
	space := j.space()
	dirs := engine.WorkDirs{Dir: space.WorkDir()}
	if space.Worktree {
		dirs.Original = j.state.Spec.Project
		dirs.Copy = space.Root()
	}
	if len(j.state.Spec.After) > 0 {
		dirs.HandedOver = j.services.Home.HandedOver(j.state.ID)
	}
	return dirs
}

func systemText(spec *api.Spec, dirs engine.WorkDirs) string {
	sandboxNotice := task.SandboxNotice(spec)
	if dirs.Copy == "" {
		return sandboxNotice
	}
	return strings.TrimSpace(task.CopyNotice(dirs.Original, dirs.Copy) + "\n\n" + sandboxNotice)
}

// takeBaseline fails only a task in a copy, whose work could not be applied without one.
func (j job) takeBaseline() error {
	ctx, cancel := context.WithTimeout(context.Background(), j.services.Timing.Runner.Git)
	defer cancel()
	err := j.space().TakeBaseline(ctx)
	if err != nil && j.state.Spec.Worktree {
		return api.AsFault(err, api.KindWorkspace, "workspace.git")
	}
	if err != nil {
		j.services.LogToRun(j.state.ID, "no baseline: %v", err)
	}
	return nil
}
