package view

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// Models lists the models, and marks the one that a new task would get.
func (p *Printer) Models(m *api.Models) string {
	out := p.Line("view.models", "engine", m.Engine, "version", m.EngineVersion, "dir", m.Dir)
	if len(m.Models) == 0 {
		failure := p.Explain(api.Fail(api.KindModel, "engine.no_models"), "engine", m.Engine)
		return out + p.Warning(failure.Error) + p.labelledLine("view.next", failure.ErrorHint)
	}
	var rows [][]string
	for _, model := range m.Models {
		isDefault := model.Model == api.Value(m.DefaultModel)
		var marks []string
		if isDefault {
			marks = append(marks, p.Text("view.default"))
		}
		if model.Images {
			marks = append(marks, p.Text("attach.sees"))
		}
		row := []string{OneLine(model.Model, 80), OneLine(model.Name, 40), strings.Join(marks, " ")}
		if isDefault {
			// The default goes first, so that cutting a long list cannot hide it.
			rows = slices.Insert(rows, 0, row)
		} else {
			rows = append(rows, row)
		}
	}
	return out + Table("  ", rows)
}

// Cleaned counts the runs that were removed, and names those that were kept.
func (p *Printer) Cleaned(c *api.Cleaned) string {
	out := p.Line("view.removed", "count", len(c.Removed))
	if c.DryRun {
		out = strings.TrimSpace(p.Text("view.would_remove", "count", len(c.Removed))+" "+strings.Join(c.Removed, " ")) + "\n"
	}
	if len(c.Needed) > 0 {
		out = p.Line("planwork.kept", "runs", strings.Join(c.Needed, " ")) + out
	}
	withWork := slices.DeleteFunc(slices.Clone(c.Kept), func(runID string) bool { return slices.Contains(c.Needed, runID) })
	if len(withWork) > 0 {
		out = p.Line("view.kept", "runs", strings.Join(withWork, " ")) + out
	}
	return p.Truncate(out)
}

// Diagnosis is a line for each check, and one for each fix.
func (p *Printer) Diagnosis(d *api.Diagnosis) string {
	var rows [][]string
	for _, f := range d.Checks {
		status := api.OK
		if !f.OK {
			status = api.Failed
		}
		rows = append(rows, []string{p.Status(status), p.Text("doctor.name_" + f.Name), OneLine(f.Detail, 600)})
		if f.Fix != nil {
			rows = append(rows, []string{"", "", p.Text("view.next", "text", OneLine(*f.Fix, 600))})
		}
	}
	return Table("", rows)
}

// Stopped confirms a shutdown.
func (p *Printer) Stopped(s *api.Stopped) string {
	if !s.WasRunning {
		return p.Line("view.not_running")
	}
	out := p.Line("view.stopped", "count", s.Cancelled)
	if s.Frozen {
		out = p.Line("supervisor.was_frozen") + out
	}
	if s.Orphaned > 0 {
		out += p.Line("supervisor.left_orphans", "count", s.Orphaned)
	}
	return out
}
