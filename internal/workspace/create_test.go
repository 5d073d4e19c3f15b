package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestWorktreesStartFromTheCallersFilesAndLeaveThemAlone(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"staged": "1", "edited": "1", "deleted": "1", "hidden": "1", "run": executable, "to": link + "run"},
		"core.splitIndex true")
	c.write(files{"edited": "stashed"})
	c.git("stash")
	c.write(files{"staged": "2", "edited": "2", "deleted": gone, "hidden": "2", "new/未跟踪": "3"})
	c.git("add", "staged")
	c.git("update-index", "--assume-unchanged", "hidden")
	ran := filepath.Join(tempDir(t), "ran")
	for _, hook := range []string{"post-checkout", "post-index-change", "reference-transaction"} {
		c.write(files{".git/hooks/" + hook: executable + "#!/bin/sh\n: >'" + ran + "'\n"})
	}
	before, gitBefore := c.read(), c.gitFiles()

	spaces := []Space{c.space(".", true), c.space(".", true), c.space("new", true), c.space(".", false)}
	notes, err := Create(t.Context(), spaces)
	assert.NoError(t, err)
	assert.Equal(t, "notes", len(notes), 0)
	for _, s := range spaces[:3] {
		assert.NoError(t, s.TakeBaseline(t.Context()))
		task := c.at(s.Root())
		assert.Equal(t, "name", filepath.Base(s.Root()), filepath.Base(c.root))
		assert.Equal(t, "the task's files", task.read(), before)
		assert.Equal(t, "the task's status and stash", task.sh("git status --porcelain; git stash list"), "")
		assert.Equal(t, "what is uncommitted for the caller", task.git("diff", "--name-only", "-z", "main"), "deleted\x00edited\x00hidden\x00new/未跟踪\x00staged\x00")
		task.write(files{"hidden": "3"})
		wantChanges(t, s, "modified hidden")
	}
	for _, s := range spaces {
		assert.NoError(t, Space{Store: s.Store}.Remove(t.Context()))
		assert.NoError(t, s.Remove(t.Context()))
		assert.Equal(t, "the store is left", exists(s.Store), false)
	}
	assert.Equal(t, "the caller's files", c.read(), before)
	assert.Equal(t, "the git directory", c.gitFiles(), gitBefore)
	assert.Equal(t, "a hook ran", exists(ran), false)
}

func TestIgnoredEngineConfigComesAlong(t *testing.T) {
	t.Parallel()
	tracked := files{".gitignore": "*.json*\n.opencode\n.deveco\n*.md\nnode_modules\noh_modules/\n", "app/f": ""}
	c := newRepo(t, tracked)
	config := files{"opencode.json": "1", "app/deveco.jsonc": "2", ".opencode/agent/a.md": "3", "app/.deveco/x": "4"}
	c.write(config)
	c.write(files{"AGENTS.md": link + "rules.md", "rules.md": "5", ".opencode/loop": link + ".", "other/opencode.json": "",
		".opencode/node_modules/p": "", "node_modules/a/node_modules/b": "", "app/oh_modules/p": ""})
	s := c.space("app", true)
	notes, err := Create(t.Context(), []Space{s, c.space(".", true)})
	assert.NoError(t, err)
	assert.Equal(t, "notes", notes, []api.Message{api.NewMessage("workspace.dependencies_absent", "paths", "app/oh_modules, node_modules")})

	want := files{"AGENTS.md": "5", ".opencode/node_modules": link + under(c.root, ".opencode/node_modules")}
	maps.Copy(want, tracked)
	maps.Copy(want, config)
	assert.Equal(t, "the task's files", c.at(s.Root()).read(), want)
	assert.NoError(t, s.Remove(t.Context()))
	assert.Equal(t, "the caller's plugins are left", exists(under(c.root, ".opencode/node_modules/p")), true)
}

func TestSubmodulesAndNestedRepositories(t *testing.T) {
	t.Parallel()
	library, c := newRepo(t, files{"lib.c": ten}), newRepo(t, nil)
	c.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
	c.commit()
	c.git("init", "clone")
	s := c.space(".", true)
	notes, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	assert.Equal(t, "notes", notes, []api.Message{
		api.NewMessage("workspace.submodules_absent", "paths", "lib"), api.NewMessage("workspace.nested_absent", "paths", "clone"),
	})
	task := c.at(s.Root())
	task.git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
	assert.NoError(t, s.TakeBaseline(t.Context()))

	task.git("init", "made")
	task.git("init", "made/deeper")
	task.write(files{"lib/lib.c": ten + "11\n", "made/deeper/f": "1"})
	wantChanges(t, s, "modified lib/lib.c", "added made/deeper/f")
	applyCleanly(t, s)
	assert.Equal(t, "the submodule's file", c.read()["lib/lib.c"], ten+"11\n")
	assert.Equal(t, "the new file", c.read()["made/deeper/f"], "1")

	inside := c.space("lib", true)
	c.start(inside).write(files{"more.c": "1"})
	applyCleanly(t, inside)
	assert.Equal(t, "work from inside the submodule", c.read()["lib/more.c"], "1")
}

func TestCallerInALinkedWorktree(t *testing.T) {
	t.Parallel()
	main := newRepo(t, files{"f": "1"})
	c := main.at(filepath.Join(tempDir(t), "linked"))
	main.git("worktree", "add", c.root)
	c.write(files{"f": "2"})
	c.commit()
	here := c.space(".", false)
	c.start(here)
	s, task := c.worktree()
	assert.Equal(t, "HEAD", task.git("rev-parse", "HEAD"), c.git("rev-parse", "HEAD"))
	task.write(files{"f": "3"})
	applyCleanly(t, s)
	wantChanges(t, here, "modified f")
	assert.Equal(t, "the main checkout", main.read(), files{"f": "1"})

	// The user's own stale entry is not ours to prune.
	assert.NoError(t, os.RemoveAll(c.root))
	assert.NoError(t, s.Remove(t.Context()))
	assert.Equal(t, "worktrees", strings.Count(main.git("worktree", "list"), "\n"), 2)
}

func TestSparseCheckout(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"in/f": "1", "out/f": "2"})
	c.git("sparse-checkout", "set", "--cone", "--sparse-index", "in")
	here := c.space(".", false)
	c.start(here)
	s, task := c.worktree()
	task.write(files{"in/f": "3", "else/f": "4"})
	wantChanges(t, s, "added else/f", "modified in/f")
	applyCleanly(t, s)
	wantChanges(t, here, "added else/f", "modified in/f")
}

func TestCreateSaysWhyNot(t *testing.T) {
	t.Parallel()
	c := newFolderOf(t, nil)
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	wantFault(t, err, "workspace.not_a_repo")
	c.git("init")
	_, err = Create(t.Context(), []Space{s})
	wantFault(t, err, "workspace.no_commit")
	wantFault(t, s.TakeBaseline(t.Context()), "workspace.worktree_gone")
	assert.Equal(t, "the store is left", exists(s.Store), false)
}

func TestCreateIsAllOrNothing(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	before := c.gitFiles()
	good, bad := c.space(".", true), c.space(".", true)
	bad.Store = under(c.root, "f/store")
	_, err := Create(t.Context(), []Space{good, bad})
	wantFault(t, err, "workspace.files")
	assert.Equal(t, "the store is left", exists(good.Store), false)
	assert.Equal(t, "the git directory", c.gitFiles(), before)
}

func TestSetupIsNotWork(t *testing.T) {
	t.Parallel()
	c := newRepo(t, nil)
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	c.at(s.Root()).write(files{"generated": "1"})
	_, changes, err := s.Diff(t.Context(), false)
	assert.NoError(t, err)
	assert.Equal(t, "diff before the baseline", changes, []api.Change{})
	assert.Equal(t, "unapplied", s.Unapplied(t.Context()), false)
	assert.NoError(t, s.TakeBaseline(t.Context()))
	wantChanges(t, s)
}

func TestWorkOutlivesItsRepository(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"sub/f": "1"})
	s := c.space("sub", true)
	c.start(s).write(files{"sub/f": "2"})
	dir := s.WorkDir()
	assert.NoError(t, os.Rename(c.root, c.root+" moved"))
	assert.Equal(t, "work dir", s.WorkDir(), dir)
	assert.Equal(t, "unapplied", Space{Store: s.Store}.Unapplied(t.Context()), true)
	_, err := s.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.origin_gone")

	moved := c.at(c.root + " moved")
	assert.Equal(t, "the task's history", moved.at(dir).git("log", "--format=%s"), "commit\n")
	assert.NoError(t, s.Remove(t.Context()))
	assert.Equal(t, "the store is left", exists(s.Store), false)
}

func TestRemoveCopesWithDamage(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(s Space) error{
		"no worktree":      func(s Space) error { return os.RemoveAll(s.path(holderDir)) },
		"no .git":          func(s Space) error { return os.RemoveAll(filepath.Join(s.Root(), ".git")) },
		"broken state":     func(s Space) error { return os.WriteFile(s.path(stateFile), []byte("{"), 0o600) },
		"read-only folder": func(s Space) error { return os.Chmod(filepath.Join(s.Root(), "dir"), 0o500) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, nil)
			before := c.gitFiles()
			s, task := c.worktree()
			task.write(files{"dir/f": "1"})
			wantChanges(t, s, "added dir/f")
			assert.NoError(t, damage(s))
			assert.Equal(t, "unapplied", s.Unapplied(t.Context()), true)
			assert.NoError(t, s.Remove(t.Context()))
			assert.Equal(t, "the store is left", exists(s.Store), false)
			assert.Equal(t, "the git directory", c.gitFiles(), before)
		})
	}
}
