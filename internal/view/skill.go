package view

import "de-run/internal/api"

// Installed is a line for each copy of the skill.
func (p *Printer) Installed(in *api.Installed) (out string) {
	codes := map[api.SkillState]string{
		api.SkillInstalled: "skill.installed", api.SkillUpdated: "skill.updated", api.SkillCurrent: "skill.current",
		api.SkillEdited: "skill.edited", api.SkillFailed: "skill.failed",
	}
	for _, c := range in.Copies {
		out += StripControls(p.Text(codes[c.State], "path", c.Path, "cause", api.Value(c.Error))) + "\n"
	}
	return out + p.labelledLine("view.next", in.Hint)
}
