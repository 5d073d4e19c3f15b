//go:build unix

package workspace

import (
	"fmt"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestALinkInPlaceOfTheCopyIsNotFollowed(t *testing.T) {
	t.Parallel()
	for _, script := range []string{
		`copy=$PWD; cd ..; mv "$copy" moved; ln -s '%s' "$copy"`,
		`cd ..; holder=$PWD; mv "$holder" "$holder.moved"; ln -s "$(dirname '%s')" "$holder"`,
	} {
		c := newRepo(t, files{"a": "1"})
		c.write(files{".git/info/exclude": "mine\n"})
		s, task := c.worktree()
		task.sh(fmt.Sprintf(script, c.root))
		c.write(files{"b": "2"})
		before := []files{c.read(), c.gitFiles()}

		_, err := s.Sync(t.Context())
		wantFault(t, err, "workspace.worktree_gone")
		_, err = s.Changes(t.Context())
		wantFault(t, err, "workspace.worktree_gone")
		assert.Equal(t, "what was moved may hold work", s.Unapplied(t.Context()), true)
		assert.NoError(t, s.Discard(t.Context()))
		assert.Equal(t, "the caller's files", []files{c.read(), c.gitFiles()}, before)
	}
}

func TestASyncWritesThroughNoLinkInTheCopysRepository(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"info", "objects", "objects/info", "objects/info/alternates"} {
		c := newRepo(t, files{"a": "1"})
		c.write(files{".git/info/exclude": "mine\n", ".git/objects/info/alternates": ""})
		s, task := c.worktree()
		task.sh(fmt.Sprintf("echo work >c; rm -rf .git/%s; ln -s '%s/.git/%[1]s' .git/%[1]s", name, c.root))
		c.write(files{"b": "2"})
		before := c.gitFiles()

		_, err := s.Sync(t.Context())
		assert.NoError(t, err)
		assert.Equal(t, name+": the caller's repository", c.gitFiles(), before)
		assert.Equal(t, name+": the copy", task.read(), files{"a": "1", "b": "2", "c": "work\n"})
	}
}
