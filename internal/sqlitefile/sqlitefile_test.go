package sqlitefile

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestAPathStaysAPathAndAReaderCannotWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b#c%41&mode=memory 库.db")
	writer, err := sql.Open("sqlite", URI(path))
	assert.NoError(t, err)
	_, err = writer.Exec(`CREATE TABLE t AS SELECT 7 AS n`)
	assert.NoError(t, err)
	assert.NoError(t, writer.Close())
	_, err = os.Stat(path)
	assert.NoError(t, err)

	reader, err := OpenReadOnly(path)
	assert.NoError(t, err)
	defer reader.Close()
	var n int
	assert.NoError(t, reader.QueryRow(`SELECT n FROM t`).Scan(&n))
	assert.Equal(t, "n", n, 7)
	if _, err := reader.Exec(`DELETE FROM t`); err == nil {
		t.Error("a reader has written")
	}
}
