//go:build unix

package compat

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	_ "modernc.org/sqlite" // the driver

	"de-run/internal/testkit/assert"
)

const (
	stateDatabase  = "state/de-run.db"
	engineDatabase = ".local/share/opencode/opencode.db"
)

// file is a line of files.jsonl. Git's objects and indexes are kept byte for byte.
type file struct {
	Path string `json:"path"`
	// Mode is the permission bits, in octal.
	Mode   string `json:"mode"`
	Folder bool   `json:"folder,omitempty"`
	Link   string `json:"link,omitempty"`
	Text   string `json:"text,omitempty"`
	Binary []byte `json:"binary,omitempty"`
}

// restore gives a user of the binary the files that the release left.
func (r record) restore(t *testing.T, binary string) *user {
	u := newUser(t, binary)
	files, err := decodeAll[file](r.read(t, "files.jsonl"))
	assert.NoError(t, err)
	for _, f := range files {
		assert.NoError(t, u.create(f))
	}
	u.load(stateDatabase, r.read(t, "de-run.sql"))
	u.load("engine.db", r.read(t, "engine.sql"))
	return u
}

func (u *user) create(f file) error {
	mode, err := strconv.ParseUint(f.Mode, 8, 32)
	if err != nil {
		return err
	}
	path := u.path(f.Path)
	switch {
	case f.Folder:
		return os.MkdirAll(path, fs.FileMode(mode))
	case f.Link != "":
		return os.Symlink(u.withRoot(f.Link), path)
	case f.Binary != nil:
		return os.WriteFile(path, f.Binary, fs.FileMode(mode))
	}
	return os.WriteFile(path, []byte(u.withRoot(f.Text)), fs.FileMode(mode))
}

func (u *user) open(database string) *sql.DB {
	db, err := sql.Open("sqlite", u.path(database)+"?_pragma=busy_timeout(5000)&_pragma=synchronous(OFF)")
	assert.NoError(u.t, err)
	return db
}

func (u *user) load(database, script string) {
	assert.NoError(u.t, os.MkdirAll(filepath.Dir(u.path(database)), 0o700))
	db := u.open(database)
	defer db.Close()
	_, err := db.Exec(u.withRoot(script))
	assert.NoError(u.t, err)
}

// query returns the one column of a query's rows.
func (u *user) query(database, query string, args ...any) []string {
	db := u.open(database)
	defer db.Close()
	rows, err := db.Query(query, args...)
	assert.NoError(u.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		assert.NoError(u.t, rows.Scan(&value))
		values = append(values, value)
	}
	assert.NoError(u.t, rows.Err())
	return values
}

// save is the reverse of restore.
func (r record) save(u *user) {
	var files []file
	for _, folder := range []string{"state", "project", "plain"} {
		assert.NoError(u.t, filepath.Walk(u.path(folder), func(path string, info fs.FileInfo, err error) error {
			dumped := strings.HasPrefix(path, u.path(stateDatabase))
			if err == nil && !dumped && info.Mode()&fs.ModeSocket == 0 {
				files = append(files, u.describe(path, info))
			}
			return err
		}))
	}
	r.write(u.t, "files.jsonl", encodeAll(u.t, files...))
	r.write(u.t, "de-run.sql", u.dump(stateDatabase, "%"))
	r.write(u.t, "engine.sql", u.dump(engineDatabase, "session"))
}

func (u *user) describe(path string, info fs.FileInfo) file {
	f := file{Path: strings.TrimPrefix(path, u.root+"/"), Mode: fmt.Sprintf("%o", info.Mode().Perm()), Folder: info.IsDir()}
	if f.Folder {
		return f
	}
	if target, err := os.Readlink(path); err == nil {
		f.Link = u.withMarker(target)
		return f
	}
	content, err := os.ReadFile(path)
	assert.NoError(u.t, err)
	switch text := string(content); {
	case utf8.ValidString(text) && !strings.Contains(text, "\x00"):
		f.Text = u.withMarker(text)
	case strings.Contains(text, u.root):
		u.t.Fatalf("%s is binary and names the home folder, so it cannot be moved", path)
	default:
		f.Binary = content
	}
	return f
}

// dump returns the SQL that makes the tables whose names fit a LIKE pattern.
func (u *user) dump(database, pattern string) string {
	lines := []string{
		"PRAGMA journal_mode=" + u.query(database, "PRAGMA journal_mode")[0],
		"PRAGMA user_version=" + u.query(database, "PRAGMA user_version")[0],
		"BEGIN",
	}
	const tables = ` FROM sqlite_schema WHERE type = 'table' AND name LIKE ?`
	lines = append(lines, u.query(database, "SELECT sql"+tables, pattern)...)
	for _, table := range u.query(database, "SELECT name"+tables, pattern) {
		columns := u.query(database, `SELECT 'quote("' || name || '")' FROM pragma_table_info(?)`, table)
		for _, row := range u.query(database, "SELECT concat_ws(', ', "+strings.Join(columns, ", ")+") FROM "+table) {
			lines = append(lines, "INSERT INTO "+table+" VALUES ("+row+")")
		}
	}
	// Triggers come after the rows, or they would count them again.
	const others = `SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql IS NOT NULL AND tbl_name LIKE ?`
	lines = append(lines, u.query(database, others, pattern)...)
	return u.withMarker(strings.Join(lines, ";\n") + ";\nCOMMIT;\n")
}
