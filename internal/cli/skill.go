package cli

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/skill"
	"de-run/internal/view"
)

func (c *invocation) skill(flags *pflag.FlagSet) runFunc {
	force := flags.Bool("force", false, "")
	var dir string
	flags.Func("dir", "", func(path string) error {
		// An unset shell variable would otherwise install the skill in the user's home.
		if strings.TrimSpace(path) == "" {
			return strconv.ErrSyntax
		}
		dir = path
		return nil
	})
	return func(_ context.Context, args []string) error {
		hasInstallFlags := *force || dir != ""
		switch {
		case len(args) == 0 && hasInstallFlags:
			return api.Usage("skill.needs_install")
		case len(args) == 0:
			return printResult(c, skillText{Skill: skill.Text()}, func(_ *view.Printer, text skillText) string { return text.Skill })
		case args[0] != "install":
			return api.Usage("skill.argument", "value", api.Clip(args[0], 80))
		}
		folders, err := c.skillFolders(dir)
		if err != nil {
			return err
		}
		installed := skill.Install(folders, *force)
		installed.Hint = c.hintAfterInstall(installed, dir != "")
		return exitAfter(printResult(c, installed, (*view.Printer).Installed), exitCodeFor(installed.OK))
	}
}

// hintAfterInstall is the next step if a copy has failed, and otherwise "".
func (c *invocation) hintAfterInstall(installed *api.Installed, inProject bool) string {
	hasFailed := slices.ContainsFunc(installed.Copies, func(one api.SkillCopy) bool { return one.State == api.SkillFailed })
	switch {
	case !hasFailed:
		return ""
	case inProject:
		return c.messages.Text("skill.next_in_project")
	}
	return c.messages.Text("skill.next_in_home")
}

type skillText struct {
	Skill string `json:"skill"`
}

// skillFolders returns the folders of the project in dir or, with no dir, the user's.
func (c *invocation) skillFolders(dir string) ([]skill.Folder, error) {
	env := c.caller.Env
	if dir == "" {
		if env.Home() == "" {
			return nil, api.Usage("skill.no_home")
		}
		return skill.UserFolders(env, c.caller.Cwd, c.caller.Drivers.SkillFolderVariables()), nil
	}
	dir = home.Absolute(env, c.caller.Cwd, dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, api.Usage("usage.dir", "dir", dir)
	}
	return skill.Folders(dir), nil
}
