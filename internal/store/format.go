package store

import (
	"database/sql"
	_ "embed" // the migrations
	"fmt"

	"de-run/internal/api"
)

//go:embed migrations/001_tasks.sql
var createTables string

// format is one value of the database's user_version.
type format struct {
	// migration turns the format before into this one, and runs when a supervisor opens the database.
	// A format without one is entered only when a task needs it.
	migration string
	// keys are all that a task's state may hold. They are nil for a format whose builds refuse to run a task with an unknown key.
	keys func() keyTree
}

// formats holds format 1 first.
type formats []format

// knownFormats only ever grows. Every read must work on each of them, since a reader never migrates.
func knownFormats() formats {
	return formats{
		{migration: createTables, keys: format1SafeKeys},
		{}, // format 2 has the same tables, and shuts out the release that drops unknown keys
	}
}

// lastMigrated is the format that opening a database brings it up to.
func (known formats) lastMigrated() (n int) {
	for i, f := range known {
		if f.migration != "" {
			n = i + 1
		}
	}
	return n
}

// readFormat is 0 for a database with no tables yet. It refuses a format that this build does not know.
func (s *Store) readFormat(q querier) (int, error) {
	var n int
	if err := q.QueryRow("PRAGMA user_version").Scan(&n); err != nil {
		return 0, s.fault(err)
	}
	if n < 0 || n > len(s.formats) {
		return 0, api.Fail(api.KindUsage, "store.newer", "path", s.path, "found", n, "known", len(s.formats))
	}
	return n, nil
}

func writeFormat(tx *sql.Tx, n int) error {
	_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version=%d", n))
	return err
}

func (s *Store) migrate() error {
	target := s.formats.lastMigrated()
	current, err := s.readFormat(s.db)
	if err != nil || current >= target {
		return err
	}
	if _, err := s.db.Exec("PRAGMA journal_mode=WAL"); err != nil {
		return s.fault(err)
	}
	return s.transact(func(tx *sql.Tx) error {
		for _, f := range s.formats[current:target] {
			if _, err := tx.Exec(f.migration); err != nil {
				return err
			}
		}
		return writeFormat(tx, target)
	})
}

// raiseFormatFor is called in the transaction that stores a state. If the state
// has a key that the builds of the present format would drop, it shuts them out.
func (s *Store) raiseFormatFor(tx *sql.Tx, state string) error {
	current, err := s.readFormat(tx)
	if err != nil {
		return err
	}
	keys := s.formats[current-1].keys
	if keys == nil {
		return nil
	}
	fits, err := keys().coversJSON(state)
	if err != nil || fits {
		return err
	}
	return writeFormat(tx, current+1)
}
