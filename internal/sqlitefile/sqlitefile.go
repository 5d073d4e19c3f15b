// Package sqlitefile names a database file to SQLite, whatever characters its path holds.
package sqlitefile

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// URI names the file at an absolute path, with options such as "mode=ro". Its connections wait 5 s for a lock.
func URI(path string, options ...string) string {
	uri := url.URL{
		Scheme: "file",
		// A Windows path begins with its drive, and needs the slash too.
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: strings.Join(append([]string{"_pragma=busy_timeout(5000)"}, options...), "&"),
	}
	return uri.String()
}

// OpenReadOnly is for a database that belongs to another program.
func OpenReadOnly(path string) (*sql.DB, error) { return sql.Open("sqlite", URI(path, "mode=ro")) }
