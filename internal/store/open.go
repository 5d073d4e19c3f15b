// Package store keeps tasks in SQLite. Only the supervisor opens it for writing.
package store

import (
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"

	"de-run/internal/api"
	"de-run/internal/home"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is an open database.
type Store struct {
	db   *sql.DB
	path string
}

// ErrEmpty means that nothing has been stored in this home yet.
var ErrEmpty = errors.New("no database")

// A reader that may not write cannot create the WAL's two files, so no connection of ours removes them.
var driver = sync.OnceValue(func() string {
	d := &sqlite.Driver{}
	d.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, _ string) error {
		_, err := conn.(sqlite.FileControl).FileControlPersistWAL("main", 1)
		return err
	})
	sql.Register("de-run", d)
	return "de-run"
})

func connect(path, options string) (*Store, error) {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(5000)&" + options}
	db, err := sql.Open(driver(), uri.String())
	s := &Store{db, path}
	if err != nil {
		return nil, s.fault(err)
	}
	// One connection: writes take turns, and data_version is per connection.
	db.SetMaxOpenConns(1)
	return s, nil
}

// An empty WAL spares each later reader from replaying it.
const writing = "mode=rw&_txlock=immediate&_pragma=journal_size_limit(0)&_pragma=foreign_keys(1)"

// Open creates or migrates the database. The caller holds the supervisor's lock.
func Open(dir home.Dir) (*Store, error) {
	// SQLite gives the WAL's files the mode of this one.
	file, err := os.OpenFile(dir.Database(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, api.Fail(api.KindCrash, "store.unwritable", "path", dir.Database(), "cause", err)
	}
	_ = file.Close()
	// A write touches few pages, so a cache of 256 KB does as well as the usual 2 MB.
	s, err := connect(dir.Database(), writing+"&_pragma=synchronous(FULL)&_pragma=cache_size(-256)")
	if err != nil {
		return nil, err
	}
	if err := s.migrate(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Read opens the database for reading, which needs no write access.
func Read(dir home.Dir) (*Store, error) {
	if _, err := os.Stat(dir.Database()); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrEmpty
	}
	s, err := connect(dir.Database(), "mode=ro")
	if err != nil {
		return nil, err
	}
	version, _, err := s.version()
	if err == nil && version == 0 {
		err = ErrEmpty
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the connection. All that was stored is already on disk.
func (s *Store) Close() { _ = s.db.Close() }

// version refuses a format that is newer than the known migrations.
func (s *Store) version() (version int, known []fs.DirEntry, err error) {
	if known, err = migrations.ReadDir("migrations"); err == nil {
		err = s.db.QueryRow("PRAGMA user_version").Scan(&version)
	}
	if version > len(known) {
		err = api.Fail(api.KindUsage, "store.newer", "path", s.path, "found", version, "known", len(known))
	}
	return version, known, s.fault(err)
}

func (s *Store) migrate() error {
	version, known, err := s.version()
	if err != nil || version == len(known) {
		return err
	}
	if _, err := s.db.Exec("PRAGMA journal_mode=WAL"); err != nil {
		return s.fault(err)
	}
	return s.transact(func(tx *sql.Tx) error {
		for _, entry := range known[version:] {
			script, err := migrations.ReadFile("migrations/" + entry.Name())
			if err != nil {
				return err
			}
			if _, err := tx.Exec(string(script)); err != nil {
				return err
			}
		}
		_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version=%d", len(known)))
		return err
	})
}

func (s *Store) transact(work func(*sql.Tx) error) error {
	tx, err := s.db.Begin()
	if err != nil {
		return s.fault(err)
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return s.fault(err)
	}
	return s.fault(tx.Commit())
}

// SQLite's primary result codes for a file that cannot be written.
const (
	codeReadOnly = 8
	codeIO       = 10
	codeFull     = 13
	codeCantOpen = 14
)

func (s *Store) fault(err error) error {
	if _, ours := errors.AsType[*api.Fault](err); ours || err == nil {
		return err
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case codeReadOnly, codeIO, codeFull, codeCantOpen:
			return api.Fail(api.KindCrash, "store.unwritable", "path", s.path, "cause", err)
		}
	}
	return api.Fail(api.KindCrash, "store.unreadable", "path", s.path, "cause", err)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// collect reads every row of a query.
func collect[T any](q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func scanValue[T any](rows *sql.Rows, v *T) error { return rows.Scan(v) }
