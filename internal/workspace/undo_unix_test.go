//go:build linux || darwin

package workspace

import (
	"os"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

func TestUndoInPlaceKeepsTheCallersFileWhateverRuleHidIt(t *testing.T) {
	t.Parallel()
	for ruleFile, rule := range map[string]string{".git/info/exclude": "secret\n", "private/.gitignore": "*\n"} {
		c := newRepo(t, files{"f": "1"})
		c.write(files{ruleFile: rule, "private/secret": "mine"})
		// No call can make a file's status older.
		time.Sleep(2 * fileClockLag)
		s := c.space(".", false)
		c.start(s).write(files{ruleFile: gone, "f": "22", "unpacked": "the task's"})
		old := time.Now().Add(-time.Hour)
		assert.NoError(t, os.Chtimes(under(c.root, "unpacked"), old, old))
		endRound(t, s)

		outcome := undoCleanly(t, s)
		assert.Equal(t, "the caller's files, without "+ruleFile, c.read(), files{"f": "1", "private/secret": "mine"})
		assert.Equal(t, "the file that the warning names", outcome.Warnings[0].Args["path"], "private/secret")
	}
}
