package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// busyCaller has an older branch, a tag, a stash, a remote, an edit and an untracked file.
func busyCaller(t *testing.T) checkout {
	t.Helper()
	c := newRepo(t, files{"edited": ten, "work": "old"})
	c.sh(`git branch old; git tag v1; echo later >later; git add later; git commit -m later
		echo stashed >work; git stash; git remote add origin "$PWD"; git update-ref refs/remotes/origin/main main`)
	c.write(files{"edited": ten + "mine\n", "untracked": "mine\n"})
	return c
}

func TestNothingThatTheTaskDoesToGitHarmsTheCaller(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"tidying":         "git checkout -- .; git clean -fdx; git stash -u; git reset --hard",
		"stashing":        "git stash; ! git stash pop; git stash clear",
		"deleting refs":   "git branch -D old main; git tag -d v1; git reflog expire --expire=now --all; git gc --prune=now",
		"configuring":     "git config core.autocrlf true; git config core.bare true; echo work >>.git/info/exclude",
		"pushing":         "! git push --force origin HEAD:refs/heads/old; ! git push origin :old",
		"amending":        "echo x >x; git add x; git commit --amend -m all; rm x",
		"a soft reset":    "git reset --soft old",
		"deleting .git":   "rm -rf .git; ! git reset --hard; ! git clean -fdx",
		"starting afresh": "rm -rf .git; git init; git add -A; git commit -m new",
		"breaking .git":   "echo junk >.git/index; echo junk >.git/HEAD",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := busyCaller(t)
			want, gitBefore := c.read(), c.gitFiles()
			// From inside the caller's tree, a git that finds no repository of the task's would find the caller's.
			s := c.space(".", true)
			s.CopiesDir = under(c.root, "copies")
			task := c.start(s)
			task.sh(script + "; true")
			task.write(files{"work": "new"})

			assert.Equal(t, "warnings", endRound(t, s), map[string]string{})
			assert.Equal(t, "applied", summary(applyCleanly(t, s).Changes), []string{"modified work"})
			assert.NoError(t, s.Remove(t.Context()))
			want["work"] = "new"
			assert.Equal(t, "the caller's files", c.read(), want)
			assert.Equal(t, "the git directory", c.gitFiles(), gitBefore)
		})
	}
}

func TestWorkThatTakesBackWhatTheCallerHadNeedsForce(t *testing.T) {
	t.Parallel()
	for script, want := range map[string][]string{
		"git checkout old": {"edited", "later", "untracked"},
		"git reset --hard main; echo x >>edited; echo x >untracked": {"edited", "untracked"},
		"git switch --orphan new":                                   {"edited", "later", "untracked", "work"},
		"git checkout main; rm -rf .git":                            {"edited", "untracked"},
		"git checkout -b new; rm untracked; git commit -am x":       nil,
		"git reset main; echo x >>edited; echo x >>untracked":       nil,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			c := busyCaller(t)
			before := c.read()
			s, task := c.worktree()
			task.sh(script)
			assert.Equal(t, "the round's warning", endRound(t, s)["left_start"], strings.Join(want, ", "))
			result, err := s.Apply(t.Context(), ApplyOptions{})
			assert.Equal(t, "files named", result.TakesBack, want)
			if want != nil {
				wantFault(t, err, "workspace.takes_back")
				_, err = s.Sync(t.Context())
				wantFault(t, err, "workspace.takes_back")
				assert.Equal(t, "the caller's files", c.read(), before)
				_, err = s.Apply(t.Context(), ApplyOptions{Force: true})
			}
			assert.NoError(t, err)
			assert.Equal(t, "the caller's files once applied", c.read(), task.read())
			undoCleanly(t, s)
			assert.Equal(t, "the caller's files after undo", c.read(), before)
		})
	}
}

func TestTheCopyHasTheCallersHistoryAndSettings(t *testing.T) {
	t.Parallel()
	c := busyCaller(t)
	c.write(files{".git/info/exclude": "private\n", "../work.config": "[user]\n\tname = \"At \\\"work\\\"\"\n"})
	c.git("config", "--global", "includeIf.gitdir:"+c.root+"/.path", "work.config")
	c.git("config", "--global", "core.hooksPath", "/hooks")
	_, task := c.worktree()
	task.write(files{"private": ""})
	for _, command := range []string{"git for-each-ref refs/heads refs/tags refs/remotes", "git config user.name", "git blame -s later", "git log --format=%H main"} {
		assert.Equal(t, command, task.sh(command), c.sh(command))
	}
	assert.Equal(t, "status", task.git("status", "--porcelain"), "")
	assert.Equal(t, "hooks", task.git("config", "core.hooksPath"), under(task.root, ".git/hooks")+"\n")
}

func TestKindsOfRepository(t *testing.T) {
	t.Parallel()
	upstream := newRepo(t, files{"f": "1", "far/g": "1"}, "uploadpack.allowFilter true")
	upstream.write(files{"f": "2"})
	upstream.commit()
	for name, script := range map[string]string{
		"shallow":    `git clone --depth 1 "file://$1" .`,
		"partial":    `git clone --filter=blob:none --sparse "file://$1" .`,
		"alternates": `git clone --shared "$1" .`,
		"SHA-256":    `git init --object-format=sha256; echo 2 >f; git add f; git commit -m f`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newFolderOf(t, nil)
			c.sh("set -- '" + upstream.root + "'; " + script)
			c.write(files{"untracked": "1"})
			s, task := c.worktree()
			assert.Equal(t, "status", task.git("status", "--porcelain"), "")
			assert.Equal(t, "history", task.git("log", "--format=%H", "HEAD^"), c.git("log", "--format=%H"))
			task.sh("git checkout -b topic; echo 3 >f; git commit -am work")
			assert.Equal(t, "warnings", endRound(t, s), map[string]string{"branch_delivered": "topic"})
			assert.Equal(t, "the branch", c.git("diff", "--name-only", "HEAD", "topic"), "f\n")
			c.write(files{"untracked": "2"})
			syncCopy(t, s)
			assert.Equal(t, "status after sync", task.git("status", "--porcelain"), "")
			assert.Equal(t, "applied", summary(applyCleanly(t, s).Changes), []string{"modified f"})
			assert.Equal(t, "the caller's files", c.read(), task.read())
		})
	}
}

func TestSnapshotsOutliveTheCallersGarbageCollection(t *testing.T) {
	t.Parallel()
	const collect = "git reset; git reflog expire --expire=now --all; git gc --prune=now"
	c := newRepo(t, files{"committed": ten})
	c.write(files{"w": ten + "w\n"})
	c.sh("git add w; git reset")
	s, task := c.worktree()
	here := c.space(".", false)
	c.start(here)
	c.sh(collect)
	before := c.read()

	c.write(files{"w": "in place", "committed": "in place"})
	wantChanges(t, here, "modified committed", "modified w")
	c.sh("git commit -a --amend -m rewritten; " + collect)
	undoCleanly(t, here)
	assert.Equal(t, "the caller's files", c.read(), before)

	task.write(files{"w": "first\n" + ten + "w\n"})
	c.write(files{"w": ten + "last\n"})
	applyCleanly(t, s)
	assert.Equal(t, "the merged file", c.read()["w"], "first\n"+ten+"last\n")
	task.git("fsck", "--connectivity-only")
}

func TestGitsVariablesAndHooksAreKeptAway(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "1"})
	for name := range strings.FieldsSeq(c.git("rev-parse", "--local-env-vars")) {
		kept := len(api.Env{name + "=x"}.WithoutGitRepository()) > 0
		assert.Equal(t, name+" is kept", kept, name == "GIT_CONFIG_COUNT")
	}
	// Only newer versions of git run hooks from the config.
	ran := filepath.Join(tempDir(t), "ran")
	c.git("config", "--global", "hook.mine.command", ": >'"+ran+"'; :")
	for _, event := range []string{"post-index-change", "reference-transaction", "pre-commit"} {
		c.git("config", "--global", "--add", "hook.mine.event", event)
	}
	// Git LFS does this whenever its filter runs.
	c.git("config", "filter.installs.clean", `mkdir -p "$(git config core.hooksPath)" 2>/dev/null; cat`)
	c.write(files{".gitattributes": "f filter=installs\n"})
	index := c.gitFiles()["index"]

	s := c.space(".", true)
	s.Env = slices.Concat(s.Env, []string{"GIT_INDEX_FILE=" + under(c.root, ".git/index"), "GIT_DIR=" + under(c.root, ".git"), "GIT_CONFIG_PARAMETERS='core.worktree=/absent'"})
	task := c.start(s)
	task.sh("git checkout -b topic; echo 2 >f; git commit -am work")
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"branch_delivered": "topic"})
	applyCleanly(t, s)
	assert.Equal(t, "a hook ran", exists(ran), false)
	assert.Equal(t, "the caller's index", c.gitFiles()["index"], index)
	entries, err := os.ReadDir(c.root)
	assert.NoError(t, err)
	assert.Equal(t, "entries in the caller's root", len(entries), 3)
}

func TestBranchesReachTheCallerWithoutItsUncommittedFiles(t *testing.T) {
	t.Parallel()
	c := busyCaller(t)
	const callersRefs = "git rev-parse main old v1 stash"
	before := c.sh(callersRefs)
	s, task := c.worktree()
	task.sh("git checkout -b topic; { echo top; cat edited; } >new; mv new edited; git commit -am first; git branch -f old; git branch main/x || true")
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"branch_delivered": "topic", "branch_stranded": "old"})
	assert.Equal(t, "history", c.git("log", "--format=%s", "topic"), "first\nlater\ncommit\n")
	assert.Equal(t, "files", c.sh("git diff --name-only main topic; git show topic:edited"), "edited\ntop\n"+ten)

	applyCleanly(t, s)
	assert.Equal(t, "a branch is only in the copy", s.Unapplied(t.Context()), true)
	first := c.git("rev-parse", "topic")
	c.write(files{"more": "mine"})
	syncCopy(t, s)
	task.sh("git branch -f old v1; echo second >>untracked; git commit -am second")
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"branch_delivered": "topic", "branch_mixed": "untracked"})
	assert.Equal(t, "the earlier commit", c.git("rev-parse", "topic^"), first)
	assert.Equal(t, "files", c.git("diff", "--name-only", "main", "topic"), "edited\nuntracked\n")

	c.git("branch", "-f", "topic", "old")
	task.git("commit", "--allow-empty", "-m", "third")
	assert.Equal(t, "once the caller has moved it", endRound(t, s)["branch_stranded"], "topic")
	assert.NoError(t, s.Remove(t.Context()))
	assert.Equal(t, "the caller's refs", c.sh(callersRefs+" topic"), before+c.git("rev-parse", "old"))
	c.git("fsck")
}

func TestAnAmendedStartIsDeliveredWithoutTheCallersFiles(t *testing.T) {
	t.Parallel()
	c := busyCaller(t)
	s, task := c.worktree()
	task.sh("git checkout -b topic; echo new >work; git commit -a --amend -m work")
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"branch_delivered": "topic"})
	assert.Equal(t, "files", c.git("diff", "--name-only", "main", "topic"), "work\n")
}

func TestADeletedCopyIsAnError(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`rm -rf "$PWD"`, "rm -rf .git *", "rm -rf .git *; echo again >a"} {
		c := newRepo(t, files{"a": "", "b": "", "c": "", "d": ""})
		s, task := c.worktree()
		task.sh(script)
		_, err := s.Changes(t.Context())
		wantFault(t, err, "workspace.worktree_gone")
		_, err = s.Apply(t.Context(), ApplyOptions{Force: true})
		wantFault(t, err, "workspace.worktree_gone")
	}
}

func TestATaskInsideAnothersCopy(t *testing.T) {
	t.Parallel()
	for _, copiesDir := range []string{"", tempDir(t)} {
		c := newRepo(t, files{"sub/f": "1"})
		outer := c.space(".", true)
		outer.CopiesDir = copiesDir
		outerFiles := c.start(outer)
		outer.CopiesDir = "" // later commands do without the setting
		assert.Equal(t, "root", outer.Root(), outerFiles.root)
		assert.Equal(t, "the copy is in the store", strings.HasPrefix(outer.Root(), outer.Store), copiesDir == "")

		inner := outerFiles.space("sub", true)
		outerFiles.start(inner).write(files{"sub/f": "2"})
		assert.Equal(t, "project", []string{Project(inner.Dir), Project(inner.WorkDir())}, []string{c.root, c.root})
		assert.Equal(t, "origin", inner.Origin(), outer.Root())
		store, _ := CopyHolding(inner.Dir)
		assert.Equal(t, "the copy that holds it", store, outer.Store)
		_, held := CopyHolding(c.root)
		assert.Equal(t, "a copy holds the caller", held, false)

		applyCleanly(t, inner)
		applyCleanly(t, outer)
		assert.Equal(t, "the caller's files", c.read(), files{"sub/f": "2"})
		assert.NoError(t, Space{Store: outer.Store}.Remove(t.Context()))
		assert.Equal(t, "the copy is left", exists(filepath.Dir(outerFiles.root)), false)
	}
}
