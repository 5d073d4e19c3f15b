package workspace

import (
	"fmt"
	"maps"
	"os"
	"sync"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestApplyEveryKindOfFile(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{
		"edit": ten, "only/one": "1", "old": "moves\n" + ten, "bin": "\x00\x01", "run": "r", "stop": executable + "s",
		"to": link + "edit", "dos": dos(ten), "file": "f", "dir/deep/f": "d", "linked/f": "l", "real/f": "l",
		"plain": "p", ".gitignore": "*.gen\n",
	})
	s, task := c.worktree()
	task.write(files{
		"edit": ten + "11\n", "only": gone, "old": gone, "新 名字.txt": "moves\n" + ten, "bin": "\x00\x02", "run": executable + "r",
		"stop": "s", "to": link + "nowhere", "dos": dos(ten + "11\n"), "file": gone, "file/now/dir": "x", "forced.gen": "g",
	})
	task.git("add", "--force", "forced.gen")
	task.commit()
	task.write(files{
		"dir": "now a file", "linked": link + "real", "plain": link + "edit", "empty": "",
		"-rf": "a", "--": "b", "two\nlines": "c", ":(top)*": "e", `"q"\`: "h", "$(touch x)": "i", "tab\tbed": "j",
	})
	before, gitBefore := c.read(), c.gitFiles()
	assert.Equal(t, "unapplied", s.Unapplied(t.Context()), true)
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)

	assert.Equal(t, "applied", applyCleanly(t, s).Changes, changes)
	assert.Equal(t, "the caller's files", c.read(), task.read())
	assert.Equal(t, "the git directory", c.gitFiles(), gitBefore)
	assert.Equal(t, "an emptied folder is left", exists(under(c.root, "only")), false)
	assert.Equal(t, "unapplied", s.Unapplied(t.Context()), false)
	wantChanges(t, s, summary(changes)...)

	assert.Equal(t, "files undone", len(undoCleanly(t, s).Changes), len(changes))
	assert.Equal(t, "the caller's files after undo", c.read(), before)
	patch, _, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	c.gitWithInput(string(patch), "apply")
	assert.Equal(t, "the caller's files after git apply", c.read(), task.read())
}

func TestApplyAdvancesTheBaseline(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	s, task := c.worktree()
	task.write(files{"f": ten + "11\n", "g": "1"})
	applyCleanly(t, s)
	c.write(files{"g": gone})
	second := applyCleanly(t, s)
	assert.Equal(t, "a second apply", summary(second.Changes), []string{})
	assert.Equal(t, "its warnings", second.Warnings, []api.Message{api.NewMessage("workspace.stays_removed", "paths", "g")})

	task.write(files{"f": ten + "eleven\n"})
	_, changes, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "diff", summary(changes), []string{"modified f"})
	applyCleanly(t, s)
	assert.Equal(t, "the caller's files", c.read(), files{"f": ten + "eleven\n"})
	_, changes, err = s.Diff(t.Context(), true)
	assert.NoError(t, err)
	assert.Equal(t, "the diff of all", summary(changes), []string{"modified f", "added g"})
}

func TestApplyMerges(t *testing.T) {
	t.Parallel()
	top, bottom := swap(ten, "1\n", "one\n"), swap(ten, "10\n", "ten\n")
	both := swap(top, "10\n", "ten\n")
	for name, tc := range map[string]struct {
		config                   []string
		base, caller, task, want files
	}{
		"other hunks":        {nil, files{"-f": ten}, files{"-f": top}, files{"-f": bottom}, files{"-f": both}},
		"the same edit":      {nil, files{"f": ten, "g": ""}, files{"f": top, "g": gone, "h": "1"}, files{"f": top, "g": gone, "h": "1"}, files{"f": top, "h": "1"}},
		"edit and rename":    {nil, files{"f": ten}, files{"f": top}, files{"f": gone, "g": bottom}, files{"g": both}},
		"the same rename":    {nil, files{"f": ten}, files{"f": gone, "g": top}, files{"f": gone, "g": bottom}, files{"g": both}},
		"edit and mode":      {nil, files{"f": "\x00"}, files{"f": "\x00\x01"}, files{"f": executable + "\x00"}, files{"f": executable + "\x00\x01"}},
		"mode and edit":      {nil, files{"f": "\x00"}, files{"f": executable + "\x00"}, files{"f": "\x00\x01"}, files{"f": executable + "\x00\x01"}},
		"CRLF":               {nil, files{"f": dos(ten)}, files{"f": dos(top)}, files{"f": dos(bottom)}, files{"f": dos(both)}},
		"CRLF to LF":         {nil, files{"f": dos(ten)}, nil, files{"f": ten}, files{"f": ten}},
		"autocrlf":           {[]string{"core.autocrlf true"}, files{"f": dos(ten)}, files{"f": dos(top)}, files{"f": bottom}, files{"f": dos(both)}},
		"autocrlf, LF files": {[]string{"core.autocrlf true"}, files{"f": ten}, files{"f": top}, files{"f": bottom, "g": ten}, files{"f": both, "g": ten}},
		"autocrlf, one side": {[]string{"core.autocrlf true"}, files{"f": dos(ten)}, nil, files{"f": bottom}, files{"f": dos(bottom)}},
		"autocrlf input":     {[]string{"core.autocrlf input"}, files{"f": dos(ten)}, files{"f": dos(top)}, files{"f": dos(bottom)}, files{"f": dos(both)}},
		"attributes": {[]string{"core.safecrlf true"}, files{".gitattributes": "f text eol=crlf\n", "f": dos(ten)},
			files{"f": dos(top)}, files{"f": bottom}, files{".gitattributes": "f text eol=crlf\n", "f": dos(both)}},
		"a filter": {[]string{"filter.x.clean tr a-z A-Z", "filter.x.smudge tr A-Z a-z"}, files{".gitattributes": "f filter=x\n", "f": ten},
			files{"f": top}, files{"f": bottom}, files{".gitattributes": "f filter=x\n", "f": both}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, tc.base, tc.config...)
			s, task := c.worktree()
			c.write(tc.caller)
			task.write(tc.task)
			before := c.read()
			applyCleanly(t, s)
			assert.Equal(t, "the caller's files", c.read(), tc.want)
			undoCleanly(t, s)
			assert.Equal(t, "the caller's files after undo", c.read(), before)
		})
	}
}

func TestApplyConflicts(t *testing.T) {
	t.Parallel()
	const marked = "<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> task\n"
	for name, tc := range map[string]struct {
		base, caller, task files
		conflicts          []string
		marks              files // nil when the conflict cannot be marked
	}{
		"one hunk":           {files{"f": "base\n"}, files{"f": "mine\n"}, files{"f": "theirs\n"}, []string{"f"}, files{"f": marked}},
		"an untracked file":  {nil, files{"f": "mine\n"}, files{"f": "theirs\n"}, []string{"f"}, files{"f": marked}},
		"an ignored file":    {nil, files{".gitignore": "f\n", "f": "mine\n"}, files{"f": "theirs\n"}, []string{"f"}, files{"f": marked}},
		"binary":             {files{"f": "\x00"}, files{"f": "\x00m"}, files{"f": "\x00t"}, []string{"f"}, nil},
		"links":              {files{"f": link + "a"}, files{"f": link + "b"}, files{"f": link + "c"}, []string{"f"}, nil},
		"edit and delete":    {files{"f": "base\n"}, files{"f": "mine\n"}, files{"f": gone}, []string{"f"}, nil},
		"delete and edit":    {files{"f": "base\n"}, files{"f": gone}, files{"f": "theirs\n"}, []string{"f"}, nil},
		"two renames":        {files{"f": ten}, files{"f": gone, "g": ten}, files{"f": gone, "h": ten}, []string{"h"}, nil},
		"a file in the way":  {nil, files{"f": "mine\n"}, files{"f/g": "theirs\n"}, []string{"f/g"}, nil},
		"a link in the way":  {files{"d/f": "1"}, files{"f": link + "d"}, files{"f/g": "theirs\n"}, []string{"f/g"}, nil},
		"a folder in use":    {nil, files{"f/g": "mine\n"}, files{"f": "theirs\n"}, []string{"f"}, nil},
		"an edit in the way": {files{"f": "base\n"}, files{"f": "mine\n"}, files{"f": gone, "f/g": "theirs\n"}, []string{"f", "f/g"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, tc.base)
			s, task := c.worktree()
			c.write(tc.caller)
			task.write(tc.task)
			task.write(files{"clean": "no conflict here\n"})
			want := c.read()

			result, err := s.Apply(t.Context(), ApplyOptions{})
			assert.NoError(t, err)
			assert.Equal(t, "conflicts", result.Conflicts, tc.conflicts)
			assert.Equal(t, "applied", summary(result.Changes), []string{})
			assert.Equal(t, "the caller's files", c.read(), want)

			result, err = s.Apply(t.Context(), ApplyOptions{Markers: true})
			assert.NoError(t, err)
			assert.Equal(t, "conflicts with markers", result.Conflicts, tc.conflicts)
			want["clean"] = "no conflict here\n"
			maps.Copy(want, tc.marks)
			assert.Equal(t, "the caller's files with markers", c.read(), want)

			var left []string
			_, changes, err := s.Diff(t.Context(), false)
			assert.NoError(t, err)
			for _, change := range changes {
				left = append(left, change.Path)
			}
			assert.Equal(t, "what the diff still shows", left, result.Unmarked)
			assert.Equal(t, "unapplied", s.Unapplied(t.Context()), tc.marks == nil)
		})
	}
}

func TestAppliesAtOnce(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	want := ten
	var spaces []Space
	for _, line := range []string{"2\n", "5\n", "8\n"} {
		s, task := c.worktree()
		task.write(files{"f": swap(ten, line, "edit "+line)})
		want = swap(want, line, "edit "+line)
		spaces = append(spaces, s, s)
	}
	var wg sync.WaitGroup
	for _, s := range spaces {
		wg.Go(func() {
			if result, err := s.Apply(t.Context(), ApplyOptions{}); err != nil || len(result.Conflicts) > 0 {
				t.Errorf("got %v, %v", result, err)
			}
		})
	}
	wg.Wait()
	assert.Equal(t, "the caller's files", c.read(), files{"f": want})
}

func TestApplyKeepsPermissionsAndRenewsTheTime(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"secret": "1"})
	assert.NoError(t, os.Chmod(under(c.root, "secret"), 0o600))
	s, task := c.worktree()
	task.write(files{"secret": "2"})
	old := time.Now().Add(-time.Hour)
	assert.NoError(t, os.Chtimes(under(task.root, "secret"), old, old))
	applyCleanly(t, s)
	info, err := os.Stat(under(c.root, "secret"))
	assert.NoError(t, err)
	assert.Equal(t, "mode", fmt.Sprint(info.Mode()), "-rw-------")
	assert.Equal(t, "newer than the task's", info.ModTime().After(old.Add(time.Minute)), true)
}
