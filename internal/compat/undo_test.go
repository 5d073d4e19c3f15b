//go:build unix

package compat

import (
	"testing"

	"de-run/internal/testkit/assert"
)

func TestWorkInAReleasesCopiesIsCheckedUndoneAndDiscarded(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		u := r.restore(t, today)
		files := func() string { return u.must(callersFiles().Command) }
		before := files()

		assert.Equal(t, "a failing check", u.shell("de-run apply unapplied --check 'test ! -e run.sh'").exit, 1)
		assert.Equal(t, "the files after it", files(), before)
		assert.Equal(t, "three tasks, of which one conflicts", u.shell("de-run apply conflicting unapplied partly-applied --check true").exit, 1)
		u.must("test -e run.sh && test -e lib/second.txt")
		assert.Contains(t, u.must("de-run diff partly-applied --all"), "+first", "+second")
		u.must("de-run undo partly-applied && de-run undo unapplied")
		assert.Equal(t, "the files after undo", files(), before)

		// The release applied this one, and kept no record of the merge.
		u.must("de-run undo applied && test ! -e applied.txt && de-run apply applied")
		// The release ran this one in place.
		u.must("de-run undo ok && test ! -e note.txt && de-run apply ok")
		assert.Equal(t, "the files after apply", files(), before)

		u.must("de-run discard " + worktrees)
		assert.Equal(t, "the files after discard", files(), before)
		assert.Equal(t, "discarded by the release", u.shell("de-run undo discarded").exit, 2)
	})
}
