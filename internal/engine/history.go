package engine

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"de-run/internal/api"
	"de-run/internal/proc"
)

// Sessions reads the newest sessions of all projects from the engine's own database.
func (l Launch) Sessions(ctx context.Context, limit int) ([]api.Session, error) {
	path := l.database(ctx)
	if _, err := os.Stat(path); err != nil {
		return nil, api.Fail(api.KindEngine, "engine.no_database", "path", path)
	}
	sessions, err := readSessions(ctx, path, limit)
	if err != nil {
		return nil, api.Fail(api.KindEngine, "engine.bad_database", "path", path, "cause", err)
	}
	return sessions, nil
}

// database asks the engine, since the file's name depends on its release channel and its settings.
func (l Launch) database(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	cmd := proc.Command(ctx, l.inherited(), l.Path, "db", "path")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if path := lines[len(lines)-1]; err == nil && filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.dataDir(), l.Name+".db")
}

func readSessions(ctx context.Context, path string, limit int) ([]api.Session, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	db, err := sql.Open("sqlite", uri.String())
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
