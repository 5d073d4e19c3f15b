package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// store keeps every session on disk, so that memory holds only the running rounds and a restart loses nothing.
// The columns that de-run and the tests read have the real engine's names.
type store struct{ db *sql.DB }

const schema = `
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id TEXT, title TEXT, directory TEXT, model TEXT,
	time_updated INTEGER, time_archived INTEGER, data TEXT);
CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, data TEXT);
CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, data TEXT);
CREATE INDEX IF NOT EXISTS session_parent ON session (parent_id);
CREATE INDEX IF NOT EXISTS message_session ON message (session_id);
CREATE INDEX IF NOT EXISTS part_message ON part (message_id);`

func openStore(path string) (store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return store{}, err
	}
	// SQLite does not wait for another process that is turning the same file to WAL mode.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return store{}, err
	}
	defer lock.Close()
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=synchronous(OFF)")
	if err != nil {
		return store{}, err
	}
	db.SetMaxOpenConns(1)
	_, err = db.Exec(schema)
	return store{db}, err
}

func (s store) exec(query string, args ...any) {
	_, err := s.db.Exec(query, args...)
	must(err)
}

// queryJSON decodes the one column of each row.
func queryJSON[T any](s store, query string, args ...any) []T {
	rows, err := s.db.Query(query, args...)
	must(err)
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var raw []byte
		var value T
		must(rows.Scan(&raw))
		must(json.Unmarshal(raw, &value))
		values = append(values, value)
	}
	must(rows.Err())
	return values
}

func (s store) putSession(session session) {
	s.exec(`REPLACE INTO session VALUES (?, ?, ?, ?, ?, ?, NULL, ?)`,
		session.ID, session.ParentID, session.Title, session.Directory, string(encode(session.Model)), now(), string(encode(session)))
}

func (s store) session(id string) (session, bool) {
	found := queryJSON[session](s, `SELECT data FROM session WHERE id = ?`, id)
	if len(found) == 0 {
		return session{}, false
	}
	return found[0], true
}

func (s store) children(id string) []session {
	return queryJSON[session](s, `SELECT data FROM session WHERE parent_id = ?`, id)
}

// putMessage and putPart keep a row's rowid, which gives the order.
func (s store) putMessage(info messageInfo) {
	s.exec(`INSERT INTO message VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data`, info.ID, info.SessionID, string(encode(info)))
}

func (s store) putPart(p *part) {
	s.exec(`INSERT INTO part VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data`, p.ID, p.MessageID, string(encode(p)))
}

// messages returns the newest messages that stand before the one named, oldest first. With before empty they are the newest of all.
func (s store) messages(sessionID, before string, limit int) []*message {
	end := int64(math.MaxInt64)
	if err := s.db.QueryRow(`SELECT rowid FROM message WHERE id = ?`, before).Scan(&end); !errors.Is(err, sql.ErrNoRows) {
		must(err)
	}
	infos := queryJSON[messageInfo](s, `SELECT data FROM message WHERE session_id = ? AND rowid < ? ORDER BY rowid DESC LIMIT ?`, sessionID, end, limit)
	messages := []*message{}
	for _, info := range slices.Backward(infos) {
		parts := queryJSON[*part](s, `SELECT data FROM part WHERE message_id = ? ORDER BY rowid`, info.ID)
		messages = append(messages, &message{Info: info, Parts: parts})
	}
	return messages
}

func (s store) allMessages(sessionID string) []*message {
	return s.messages(sessionID, "", math.MaxInt)
}
