package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
)

// maxUnreadAtOnce bounds what one wait for a whole project loads. The others are counted as remaining.
const maxUnreadAtOnce = 200

// projectWait is wait --any with no ID. Its tasks are found anew at each look, so it sees those that start meanwhile.
type projectWait struct {
	app     *App
	project string
}

func (a *App) newProjectWait() (waitTarget, error) {
	// A sub-agent's own task is one of the project's, and cannot end while it waits.
	if a.Env.Depth() > 0 {
		return nil, api.Usage("inbox.sub_agent")
	}
	return projectWait{app: a, project: a.projectOf(".")}, nil
}

func (w projectWait) awaited() (awaited store.Awaited, err error) {
	err = w.app.withStore(func(db *store.Store) (err error) {
		awaited, err = db.Awaited(w.project)
		return err
	})
	return awaited, err
}

func (w projectWait) mayBeOver() bool {
	awaited, err := w.awaited()
	return err != nil || awaited.Asking || len(awaited.Unread) > 0 || len(awaited.Live) == 0 || !w.app.supervisorAlive()
}

func (w projectWait) check() (snapshot *api.Snapshot, over bool, err error) {
	awaited, err := w.awaited()
	if err != nil {
		return nil, false, err
	}
	loaded := min(len(awaited.Unread), maxUnreadAtOnce)
	ids := slices.Concat(awaited.Unread[:loaded], awaited.Live)
	if len(ids) == 0 {
		return &api.Snapshot{PendingCommands: []api.PendingCommand{}, Tasks: []api.Task{}, Remaining: new(0)}, true, nil
	}
	slices.SortFunc(ids, api.CompareTaskIDs)
	snapshot, over, err = w.app.checkWait(ids, true)
	if err != nil {
		return nil, false, err
	}
	*snapshot.Remaining += len(awaited.Unread) - loaded
	return snapshot, over, nil
}
