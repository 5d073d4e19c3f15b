package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/skill"
	"de-run/internal/view"
)

func (s *session) skill() *cobra.Command {
	var dir string
	var force bool
	cmd := s.verb("skill", 0, 1, func(_ context.Context, args []string) error {
		switch {
		case len(args) == 0 && (force || dir != ""):
			return api.Usage("skill.needs_install")
		case len(args) == 0:
			return show(s, skillText{skill.Text()}, func(_ *view.Printer, t skillText) string { return t.Skill })
		case args[0] != "install":
			return api.Usage("skill.argument", "value", api.Clip(args[0], 80))
		}
		folders, err := s.skillFolders(dir)
		if err != nil {
			return err
		}
		installed := skill.Install(folders, force)
		return orExit(show(s, installed, (*view.Printer).Installed), exitUnless(installed.OK))
	})
	cmd.Flags().Func("dir", "", func(path string) error {
		dir = path
		return notEmpty(path)
	})
	cmd.Flags().BoolVar(&force, "force", false, "")
	return cmd
}

type skillText struct {
	Skill string `json:"skill"`
}

// skillFolders are a project's or, with no dir, the user's.
func (s *session) skillFolders(dir string) ([]string, error) {
	env := s.caller.Env
	if dir == "" && env.Home() == "" {
		return nil, api.Usage("skill.no_home")
	}
	if dir == "" {
		return skill.UserFolders(env.Home()), nil
	}
	dir = home.Absolute(env, s.caller.Cwd, dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, api.Usage("usage.dir", "dir", dir)
	}
	return skill.Folders(dir), nil
}
