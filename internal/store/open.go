// Package store keeps tasks in SQLite. Only the supervisor opens it for writing.
// docs/state.md has the rules for changing what is stored.
package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"modernc.org/sqlite"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/sqlitefile"
)

// Store is an open database.
type Store struct {
	db   *sql.DB
	path string
	// runsTasks is set for the supervisor's store.
	runsTasks bool
	formats   formats
	// tooNew maps the ID of each task that was read with an unknown key to its fault.
	tooNew sync.Map
	// reserveMu is held while the reserve is written.
	reserveMu sync.Mutex
}

// ErrEmpty means that nothing has been stored in this home yet.
var ErrEmpty = errors.New("no database")

// driverName registers a driver that leaves the WAL's two files in place, since a reader that may not write cannot create them.
var driverName = sync.OnceValue(func() string {
	driver := &sqlite.Driver{}
	driver.RegisterConnectionHook(func(conn sqlite.ExecQuerierContext, _ string) error {
		_, err := conn.(sqlite.FileControl).FileControlPersistWAL("main", 1)
		return err
	})
	sql.Register("de-run", driver)
	return "de-run"
})

func connect(dir home.Dir, options ...string) (*Store, error) {
	s := &Store{path: dir.Database(), formats: knownFormats()}
	db, err := sql.Open(driverName(), sqlitefile.URI(s.path, options...))
	if err != nil {
		return nil, s.fault(err)
	}
	// One connection: writes take turns, and data_version is per connection.
	db.SetMaxOpenConns(1)
	s.db = db
	return s, nil
}

func connectForWriting(dir home.Dir, options ...string) (*Store, error) {
	// An empty WAL spares each later reader from replaying it.
	writing := []string{"mode=rw", "_txlock=immediate", "_pragma=journal_size_limit(0)", "_pragma=foreign_keys(1)"}
	// A check may have printed a secret, which must not outlast its run in a free page.
	writing = append(writing, "_pragma=secure_delete(1)")
	return connect(dir, slices.Concat(writing, options)...)
}

// Open creates or migrates the database. The caller holds the supervisor's lock, and runs no task yet.
func Open(dir home.Dir) (*Store, error) { return open(dir, knownFormats()) }

func open(dir home.Dir, known formats) (*Store, error) {
	// SQLite gives the WAL's files the mode of this one.
	file, err := os.OpenFile(dir.Database(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, api.Fail(api.KindCrash, "store.unwritable", "path", dir.Database(), "cause", err)
	}
	_ = file.Close()
	// A write touches few pages, so a cache of 256 KB does as well as the usual 2 MB.
	s, err := connectForWriting(dir, "_pragma=synchronous(FULL)", "_pragma=cache_size(-256)")
	if err != nil {
		return nil, err
	}
	s.runsTasks = true
	s.formats = known
	err = s.migrate()
	if err == nil {
		err = s.UsingReserve(s.setAsideTooNew)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	_ = s.addUnreadIndexes() // on a full disk the next supervisor makes them
	return s, nil
}

// Read opens the database for reading, which needs no write access. An older format is read as it is.
func Read(dir home.Dir) (*Store, error) {
	if _, err := os.Stat(dir.Database()); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrEmpty
	}
	s, err := connect(dir, "mode=ro")
	if err != nil {
		return nil, err
	}
	format, err := s.readFormat(s.db)
	if err == nil && format == 0 {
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
