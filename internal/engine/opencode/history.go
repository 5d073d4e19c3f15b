package opencode

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/proc"
	"de-run/internal/sqlitefile"
)

// ListSessions reads the sessions of all projects from the engine's own database.
func (d driver) ListSessions(ctx context.Context, launch engine.Launch, limit int) ([]api.Session, error) {
	path, err := d.databasePath(ctx, launch)
	if err != nil {
		return nil, api.Fail(api.KindEngine, "engine.database_unnamed", "cause", err)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, api.Fail(api.KindEngine, "engine.no_database", "path", path)
	}
	sessions, err := readSessions(ctx, path, limit)
	if err != nil {
		return nil, api.Fail(api.KindEngine, "engine.bad_database", "path", path, "cause", err)
	}
	return sessions, nil
}

// databasePath asks the engine, since the file's name depends on its release channel and its settings.
// An engine that lacks the command has the usual name. One that is only slow may not.
func (d driver) databasePath(ctx context.Context, launch engine.Launch) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timing.SlowCall)
	defer cancel()
	cmd := proc.Command(ctx, inheritedEnv(launch), launch.Path, "db", "path")
	cmd.WaitDelay = d.timing.OutputDrain
	out, err := cmd.Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	lastLine := lines[len(lines)-1]
	if err == nil && filepath.IsAbs(lastLine) {
		return lastLine, nil
	}
	return filepath.Join(dataDir(launch), launch.Name+".db"), ctx.Err()
}

func readSessions(ctx context.Context, path string, limit int) ([]api.Session, error) {
	db, err := sqlitefile.OpenReadOnly(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, `SELECT id, title, directory, time_updated, model FROM session
		WHERE time_archived IS NULL ORDER BY time_updated DESC LIMIT ?`, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sessions := []api.Session{}
	for rows.Next() {
		var s api.Session
		if err := rows.Scan(&s.SessionID, &s.Title, &s.Dir, &s.UpdatedAt, &s.Model); err != nil {
			return nil, err
		}
		sessions = append(sessions, s)
	}
	return sessions, rows.Err()
}
