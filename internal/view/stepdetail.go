package view

import (
	"strings"

	"de-run/internal/api"
)

// outputMark goes before each line that a command printed, so that none can pass for one of de-run's.
const outputMark = "  | "

// FullStep is a step's line of the log, and below it a call's input and output, or the step's own words.
func (p *Printer) FullStep(t *api.Task, step *api.FullStep) string {
	out := p.Steps(t, []api.Step{step.Step})
	switch {
	case step.StepDetail != nil:
		out += p.detailLines(step.StepDetail)
	case step.Kind == "tool" || step.Kind == "check":
		out += p.Line("step.not_kept")
	default:
		out += p.foreignBlock(step.Text)
	}
	return p.TruncateStart(out)
}

func (p *Printer) detailLines(detail *api.StepDetail) string {
	inputCode := "step.input"
	if detail.InputCut {
		inputCode = "step.input_cut"
	}
	outputCode := "step.output"
	switch {
	case detail.OutputCut:
		outputCode = "step.output_cut"
	case detail.Output == "":
		outputCode = "step.no_output"
	}
	return p.Line(inputCode) + p.foreignBlock(detail.Input) + p.Line(outputCode) + p.foreignBlock(detail.Output)
}

func (p *Printer) foreignBlock(text string) string {
	block := strings.TrimRight(p.ForeignText(text), "\n")
	if block == "" {
		return ""
	}
	return block + "\n"
}

// RunningOutput is the last lines of the newest running command that has printed any.
func RunningOutput(t *api.Task) string {
	var lastLines []string
	for _, call := range api.Value(t.Activity).Calls {
		if len(call.LastLines) > 0 {
			lastLines = call.LastLines
		}
	}
	var out strings.Builder
	for _, line := range lastLines {
		out.WriteString(outputMark + OneLine(line, 160) + "\n")
	}
	return out.String()
}
