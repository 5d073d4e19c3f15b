package opencode

import (
	"path"
	"path/filepath"

	"de-run/internal/api"
	"de-run/internal/engine"
)

const (
	actionDeny        = "deny"
	permissionOutside = "external_directory"
)

// sessionRules come after the user's own and so would override them. None of
// them allows anything that the user's rules do not, but for the files that de-run itself hands over.
func sessionRules(spec *api.Spec, a agent, dirs engine.WorkDirs) []rule {
	var rules []rule
	if spec.ReadOnly {
		// A list of denies would miss MCP tools, and the tools of the next release.
		rules = append(rules, rule{Permission: "*", Pattern: "*", Action: actionDeny})
		kept := []string{"read", "glob", "grep", "list", "skill", "arkts_knowledge_search", permissionOutside, "doom_loop"}
		if spec.Ask {
			kept = append(kept, "question")
		}
		// The sandbox keeps the shell from writing. A task that has one only through the variable did not ask for a shell.
		if spec.Sandbox && spec.Confinement != nil {
			kept = append(kept, toolShell)
		}
		for _, name := range kept {
			for _, r := range a.Permission {
				if matches, _ := path.Match(r.Permission, name); matches {
					rules = append(rules, rule{Permission: name, Pattern: r.Pattern, Action: r.Action})
				}
			}
		}
	}
	if !spec.Ask {
		for _, waitsForPerson := range []string{"question", "plan_enter", "plan_exit"} {
			rules = append(rules, rule{Permission: waitsForPerson, Pattern: "*", Action: actionDeny})
		}
	}
	if dirs.Copy != "" {
		// The rule asks rather than denies, so that the denial can name the copy.
		rules = append(rules, rule{Permission: permissionOutside, Pattern: filepath.ToSlash(dirs.Original) + "/*", Action: "ask"})
	}
	if dirs.HandedOver != "" {
		rules = append(rules, rule{Permission: permissionOutside, Pattern: filepath.ToSlash(dirs.HandedOver) + "/*", Action: "allow"})
	}
	return rules
}
