package product

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestEveryCommandOfTheSkillWorks(t *testing.T) {
	t.Parallel()
	// doctor would report what other tests leave in a shared home.
	c := private(t).InNewRepo("Makefile", "test:\n\tgrep -q fixed src/parse.txt\n", "src/parse.txt", "broken\n")
	// The commands run as they are written, with a script's marker added to each prompt.
	scripts := map[string]*kit.Script{
		"List each":  model.Script(kit.Say("src/a.go:1")),
		"Which of":   model.Script(kit.Say("none ignores it")),
		"Make parse": model.Script(kit.Say("too early"), kit.Bash("echo fixed >src/parse.txt"), kit.Say("now it does")),
		"Review src": model.Script(kit.Reply{Text: "no bugs", Repeat: true}),
	}
	skill := c.Run(0, "skill").Stdout
	var transcript strings.Builder
	for _, line := range regexp.MustCompile(`(?m)^de-run .*`).FindAllString(skill, -1) {
		for start, script := range scripts {
			line = strings.ReplaceAll(line, `"`+start, `"`+script.Prompt+" "+start)
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(c.Program))
		cmd.Dir = c.Dir
		cmd.Env = c.Env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		transcript.Write(out)
	}
	assert.Contains(t, transcript.String(), "src/a.go:1", "none ignores it", "check: make test (exit 0)", "+fixed", "discarded", "no bugs")
	assert.Equal(t, "the applied file", c.Read("src/parse.txt"), "fixed\n")

	// The flags that only its prose names exist too.
	help := c.Run(0, "help", "start").Stdout + c.Run(0, "help", "send").Stdout + c.Run(0, "help", "wait").Stdout
	assert.Contains(t, help, regexp.MustCompile(` --[a-z][a-z-]*`).FindAllString(strings.ReplaceAll(skill, "`", " "), -1)...)
}

func TestSkillInstallThatFailsHasANextStep(t *testing.T) {
	t.Parallel()
	c := private(t)
	inTheWay := c.Write("in the way", "a file")
	c = c.WithEnv("CLAUDE_CONFIG_DIR=" + inTheWay)
	assert.Contains(t, c.Run(1, "skill", "install").Stdout, "installed ", "cannot install "+inTheWay, "next: ", "de-run skill install --dir .")
	assert.Contains(t, harness.RunJSON[api.Installed](c, 1, "skill", "install").Hint, "outside it")
	assert.Lacks(t, c.Run(0, "skill", "install", "--dir", ".").Stdout, "next: ")
}

func TestSkillInstallIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	c := suite.Private(t, suite.StandIn.Playing(kit.DevEco))
	skill := c.Run(0, "skill").Stdout
	states := func(code int, flags ...string) (all []api.SkillState) {
		for _, c := range harness.RunJSON[api.Installed](c, code, append([]string{"skill", "install"}, flags...)...).Copies {
			all = append(all, c.State)
		}
		return all
	}
	assert.Equal(t, "first", states(0), []api.SkillState{"installed", "installed", "installed"})
	for _, folder := range []string{".agents", ".claude", ".config/deveco"} {
		assert.Equal(t, folder, c.Read(filepath.Join(c.Home.Dir, folder, "skills/de-run/SKILL.md")), skill)
	}
	edited := c.Write(filepath.Join(c.Home.Dir, ".claude/skills/de-run/SKILL.md"), skill+"Always use mock/alt.\n")
	assert.Contains(t, c.Run(1, "skill", "install").Stdout, "up to date", "--force", edited)
	assert.Contains(t, c.Read(edited), "mock/alt")
	assert.Equal(t, "forced", states(0, "--force"), []api.SkillState{"current", "updated", "current"})

	assert.Equal(t, "in a project", states(0, "--dir", "."), []api.SkillState{"installed", "installed"})
	assert.Equal(t, "the project's copy", c.Read(".agents/skills/de-run/SKILL.md"), skill)
	assert.Contains(t, c.Run(2, "skill", "install", "--dir", "absent").Stderr, "not a directory")
	assert.Contains(t, c.Run(2, "skill", "remove").Stderr, "de-run help skill")
	assert.Contains(t, c.Run(2, "skill", "--force").Stderr, "skill install")
}
