package store

import (
	"errors"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"de-run/internal/api"
	"de-run/internal/home"
)

const busyCode = "store.busy"

// IsBusy reports whether another program held the database, so that a later try may work.
func IsBusy(err error) bool {
	fault, isFault := errors.AsType[*api.Fault](err)
	return isFault && fault.Code == busyCode
}

// fault gives every error that leaves the package a code.
func (s *Store) fault(err error) error {
	if err == nil {
		return nil
	}
	if _, hasCode := errors.AsType[*api.Fault](err); hasCode {
		return err
	}
	return faultFor(err, s.path, home.Dir(filepath.Dir(s.path)).NetworkFileSystem())
}

// faultFor takes the name of the network file system that the database is on, or "".
func faultFor(err error, path, network string) *api.Fault {
	code := primaryCode(err)
	isLocked := code == sqlite3.SQLITE_BUSY || code == sqlite3.SQLITE_LOCKED || code == sqlite3.SQLITE_PROTOCOL
	networkMayBeToBlame := isLocked || code == sqlite3.SQLITE_IOERR || code == sqlite3.SQLITE_CORRUPT
	switch {
	case network != "" && networkMayBeToBlame:
		return api.Fail(api.KindCrash, "store.network", "path", path, "type", network, "cause", err)
	case isLocked:
		return api.Fail(api.KindCrash, busyCode, "path", path)
	case isUnwritable(err):
		return api.Fail(api.KindCrash, "store.unwritable", "path", path, "cause", err)
	}
	return api.Fail(api.KindCrash, "store.unreadable", "path", path, "cause", err)
}

func isUnwritable(err error) bool {
	switch primaryCode(err) {
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return true
	}
	return false
}

// primaryCode is 0 for an error that is not SQLite's.
func primaryCode(err error) int {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return 0
	}
	// The higher bits only refine the primary code.
	return sqliteErr.Code() & 0xff
}
