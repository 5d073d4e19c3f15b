package view

import (
	"fmt"
	"strings"

	"de-run/internal/api"
)

// Steps is a line for each step of a task's log.
func (p *Printer) Steps(t *api.Task, steps []api.Step) string {
	var out strings.Builder
	for i := range steps {
		step := &steps[i]
		var text string
		switch step.Kind {
		case "prompt":
			text = p.Text("view.step_prompt", "round", step.Round, "text", OneLine(step.Text, 200)) + p.attachedNames(step)
		case api.StepSteer:
			text = p.Text("steer.step", "text", OneLine(step.Text, 200)) + p.attachedNames(step)
		case "text":
			text = p.Text("view.said", "text", OneLine(step.Text, 200))
		case "compaction":
			text = p.Text("view.step_compaction")
		case "end":
			text = p.Text("view.step_end", "round", step.Round, "status", p.Status(api.Status(step.State)))
		default:
			text = p.ToolCall(t, step, 200)
		}
		fmt.Fprintf(&out, "%3d %s%s\n", step.N, p.childMark(step), text)
	}
	return out.String()
}

func (p *Printer) attachedNames(step *api.Step) string {
	if len(step.Files) == 0 {
		return ""
	}
	return " " + p.Text("attach.names", "names", OneLine(strings.Join(step.Files, ", "), 200))
}

// RunSteps is Steps under a heading that names the task, for the log of a run that has several.
func (p *Printer) RunSteps(t *api.Task, steps []api.Step) string {
	return "# " + t.TaskID + "\n" + p.Steps(t, steps)
}

// Log is the whole of a log's text, of which the last steps matter most.
func (p *Printer) Log(steps string) string {
	if steps == "" {
		steps = p.Line("view.no_steps")
	}
	return p.TruncateStart(steps)
}
