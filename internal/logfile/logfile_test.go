package logfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestALogStaysWithinItsLimitAndKeepsItsEnd(t *testing.T) {
	for name, piece := range map[string]string{
		"lines":          strings.Repeat("a line of output\n", 1000),
		"one long line":  strings.Repeat("x", 50_000),
		"one huge write": strings.Repeat("y\n", MaxBytes),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			for n := range 6 + 2*MaxBytes/len(piece) {
				// A run's log is opened for each line.
				log, err := Open(path)
				assert.NoError(t, err)
				_, _ = fmt.Fprint(log, piece, "number ", n%10, ".")
				info, err := log.File().Stat()
				assert.NoError(t, err)
				assert.Equal(t, "within the limit", info.Size() <= MaxBytes, true)
				end := make([]byte, len("number 0."))
				_, err = log.File().ReadAt(end, info.Size()-int64(len(end)))
				assert.NoError(t, err)
				assert.Equal(t, "the end", string(end), fmt.Sprint("number ", n%10, "."))
				log.Close()
			}
			content, err := os.ReadFile(path)
			assert.NoError(t, err)
			assert.Equal(t, "the cut is told", strings.HasPrefix(string(content), cutNotice), true)
		})
	}
}
