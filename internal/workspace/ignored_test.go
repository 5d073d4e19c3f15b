package workspace

import (
	"maps"
	"slices"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestIncludedFilesComeAlongAndNeverGoBack(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{".gitignore": ".env*\n*.properties\nsigning/\ndata/\n", includeFile: "# for tests\n.env*\n!.env.production\n"})
	c.write(files{".env": "a", "app/.env.test": "b", ".env.production": "c", "local.properties": "d", "signing/app.p12": "e", "data/x/y": "f"})
	before := c.read()
	s, typo := c.space(".", true), newRepo(t, nil).space(".", true)
	s.Include = []string{"./data"}
	typo.Include = []string{"dta"}
	notes, err := Create(t.Context(), []Space{s, typo})
	assert.NoError(t, err)
	assert.Equal(t, "notes", pathsByCode(notes), map[string]string{
		"local_files_absent": ".env.production, local.properties, signing/app.p12", "include_unused": "dta",
	})
	assert.NoError(t, s.TakeBaseline(t.Context()))
	task := c.at(s.Root())
	assert.Equal(t, "the task's files", slices.Sorted(maps.Keys(task.read())), []string{".env", ".gitignore", includeFile, "app/.env.test", "data/x/y"})

	task.write(files{".env": "edited"})
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"ignored_files": ".env"})
	c.git("add", "--force", "data")
	syncCopy(t, s)
	task.sh("git add --force app; rm .gitignore")
	applied := applyCleanly(t, s)
	assert.Equal(t, "applied", summary(applied.Changes), []string{"deleted .gitignore"})
	assert.Equal(t, "warnings with no rule left", pathsByCode(applied.Warnings), map[string]string{"ignored_files": ".env"})
	delete(before, ".gitignore")
	assert.Equal(t, "the caller's files", c.read(), before)
}

func TestEngineFilesByPathAndPattern(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{".gitignore": "*.md\n*.txt\n.agents\nnode_modules\n", "app/f": ""})
	want := c.read()
	wanted := files{"CLAUDE.md": "", "app/deep/CLAUDE.md": "", ".agents/skills/a/SKILL.md": "", "prompts/key.txt": "", "docs/rules/a.md": ""}
	maps.Copy(want, wanted)
	c.write(wanted)
	c.write(files{"node_modules/p/CLAUDE.md": "", "app/prompts/key.txt": "", "docs/other.md": "", "../outside.txt": ""})
	s := c.space("app", true)
	s.EngineFiles = []string{"**/CLAUDE.md", ".agents/skills", "/prompts/key.txt", "/docs/rules/*.md", "../../outside.txt"}
	assert.Equal(t, "the task's files", c.start(s).read(), want)
}

func TestWorkOnIgnoredPathsIsNamedAndKept(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{".gitignore": "lib/\nbuild/\n*.log\n.opencode\nnode_modules/\n", "src/main.ts": ""})
	c.write(files{".opencode/agent.md": ""})
	s := c.space(".", true)
	_, err := Create(t.Context(), []Space{s})
	assert.NoError(t, err)
	task := c.at(s.Root())
	task.write(files{"node_modules/by/setup": "", "lib/by-setup": ""})
	assert.NoError(t, s.TakeBaseline(t.Context()))

	task.write(files{"build/a": "", "build/b/c": "", "run.log": "", ".opencode/package.json": "", ".opencode/node_modules/p": ""})
	assert.Equal(t, "warnings", endRound(t, s), map[string]string{"ignored_output": "build/, run.log"})
	assert.Equal(t, "output is worth keeping", s.Unapplied(t.Context()), false)

	work := files{"src/lib/util.ts": "1", "src/build/step.ts": "2"}
	task.write(work)
	want := map[string]string{"ignored_files": "src/build/step.ts, src/lib/util.ts", "ignored_output": "build/, run.log"}
	assert.Equal(t, "the round's warnings", endRound(t, s), want)
	warnings := applyCleanly(t, s).Warnings
	assert.Equal(t, "apply's warnings", pathsByCode(warnings), want)
	assert.Equal(t, "where they are", warnings[0].Args["dir"], task.root)
	assert.Equal(t, "unapplied", s.Unapplied(t.Context()), true)
	c.write(work)
	assert.Equal(t, "unapplied, once the caller has the files", s.Unapplied(t.Context()), false)

	task.sh("echo forgotten >src/main.ts; git stash")
	_, warned := endRound(t, s)["stash_left"]
	assert.Equal(t, "a stash is named and kept", []bool{warned, s.Unapplied(t.Context())}, []bool{true, true})
}
