package app

import (
	"context"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
)

// fillSessionDirs gives the session's own directory to each input that has a session and no directory.
// A session that cannot be found is left to the engine, whose error says more than ours could.
func (a *App) fillSessionDirs(ctx context.Context, inputs []api.TaskInput) {
	dirsByEngine := map[string]map[string]string{}
	for i := range inputs {
		input := &inputs[i]
		session := strings.TrimSpace(input.Session)
		if session == "" || input.Dir != "" {
			continue
		}
		// Our own tasks come first, since asking the engine takes a second.
		input.Dir = a.dirOfStoredSession(session)
		if input.Dir != "" {
			continue
		}
		if dirsByEngine[input.Engine] == nil {
			dirsByEngine[input.Engine] = a.engineSessionDirs(ctx, input.Engine)
		}
		input.Dir = dirsByEngine[input.Engine][session]
	}
}

func (a *App) dirOfStoredSession(session string) string {
	records, err := a.queryRecords(func(db *store.Store) ([]store.Record, error) { return db.MakerOfSession(session) })
	if err != nil || len(records) == 0 || records[0].Err != nil {
		return ""
	}
	return a.presentTask(&records[0]).WorkDir
}

func (a *App) engineSessionDirs(ctx context.Context, engineChoice string) map[string]string {
	dirs := map[string]string{}
	sessions, _ := a.Sessions(ctx, maxSessions, engineChoice)
	for _, session := range sessions {
		dirs[session.SessionID] = session.Dir
	}
	return dirs
}
