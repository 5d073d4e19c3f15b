package engine

import (
	"path"
	"path/filepath"

	"de-run/internal/api"
)

const (
	actionDeny  = "deny"
	outsideDirs = "external_directory"
)

// sessionRules come after the user's own and so would override them. None of
// them allows anything that the user's rules do not.
func sessionRules(spec *api.Spec, a agent, place Place) []rule {
	var rules []rule
	if spec.ReadOnly {
		// A list of denies would miss MCP tools, and the tools of the next release.
		rules = append(rules, rule{"*", "*", actionDeny})
		kept := []string{"read", "glob", "grep", "list", outsideDirs, "doom_loop"}
		if spec.Ask {
			kept = append(kept, "question")
		}
		for _, name := range kept {
			for _, r := range a.Permission {
				if matches, _ := path.Match(r.Permission, name); matches {
					rules = append(rules, rule{name, r.Pattern, r.Action})
				}
			}
		}
	}
	if !spec.Ask {
		for _, waitsForPerson := range []string{"question", "plan_enter", "plan_exit"} {
			rules = append(rules, rule{waitsForPerson, "*", actionDeny})
		}
	}
	if place.Worktree != "" {
		// An ask, and not a deny, so that the refusal can name the worktree.
		rules = append(rules, rule{outsideDirs, filepath.ToSlash(place.Original) + "/*", "ask"})
	}
	return rules
}
