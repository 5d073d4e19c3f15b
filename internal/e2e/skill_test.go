package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestEveryCommandOfTheSkillWorks(t *testing.T) {
	t.Parallel()
	// doctor would report what other tests leave in a shared home.
	c := private(t, kit.OpenCode).repo("Makefile", "test:\n\tgrep -q fixed src/parse.txt\n", "src/parse.txt", "broken\n")
	// The commands run as they are written, with a script's marker added to each prompt.
	scripts := map[string]*kit.Script{
		"List each":  model.Script(kit.Say("src/a.go:1")),
		"Which of":   model.Script(kit.Say("none ignores it")),
		"Make parse": model.Script(kit.Say("too early"), kit.Bash("echo fixed >src/parse.txt"), kit.Say("now it does")),
		"Review src": model.Script(kit.Reply{Text: "no bugs", Repeat: true}),
	}
	skill := c.run(0, "skill").stdout
	var transcript strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^de-run .*`).FindAllString(skill, -1) {
		for start, script := range scripts {
			line = strings.ReplaceAll(line, `"`+start, `"`+script.Prompt+" "+start)
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(binary))
		cmd.Dir, cmd.Env = c.dir, c.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		transcript.Write(out)
	}
	contains(t, transcript.String(), "src/a.go:1", "none ignores it", "check: make test (exit 0)", "+fixed", "discarded", "no bugs")
	assert.Equal(t, "the applied file", c.file("src/parse.txt"), "fixed\n")

	// The flags that only its prose names exist too.
	help := c.run(0, "help", "start").stdout + c.run(0, "help", "send").stdout + c.run(0, "help", "wait").stdout
	contains(t, help, regexp.MustCompile(` --[a-z][a-z-]*`).FindAllString(strings.ReplaceAll(skill, "`", " "), -1)...)
}

func TestSkillInstallIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	c := private(t, kit.DevEco)
	skill := c.run(0, "skill").stdout
	states := func(code int, flags ...string) (all []api.SkillState) {
		for _, c := range parsed[api.Installed](c, code, append([]string{"skill", "install"}, flags...)...).Copies {
			all = append(all, c.State)
		}
		return all
	}
	assert.Equal(t, "first", states(0), []api.SkillState{"installed", "installed", "installed"})
	for _, folder := range []string{".agents", ".claude", ".config/deveco"} {
		assert.Equal(t, folder, c.file(filepath.Join(c.Dir, folder, "skills/de-run/SKILL.md")), skill)
	}
	edited := c.write(filepath.Join(c.Dir, ".claude/skills/de-run/SKILL.md"), skill+"Always use mock/alt.\n")
	contains(t, c.run(1, "skill", "install").stdout, "up to date", "--force", edited)
	contains(t, c.file(edited), "mock/alt")
	assert.Equal(t, "forced", states(0, "--force"), []api.SkillState{"current", "updated", "current"})

	assert.Equal(t, "in a project", states(0, "--dir", "."), []api.SkillState{"installed", "installed"})
	assert.Equal(t, "the project's copy", c.file(".agents/skills/de-run/SKILL.md"), skill)
	contains(t, c.run(2, "skill", "install", "--dir", "absent").stderr, "not a directory")
	contains(t, c.run(2, "skill", "remove").stderr, "de-run help skill")
	contains(t, c.run(2, "skill", "--force").stderr, "skill install")
}
