package api

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Together these limits keep one step within what a harness shows its model whole.
const (
	maxStepInputBytes  = 2500
	maxStepOutputBytes = 4500
)

// StepDetail is the start of what a tool call or a check was given, and the end of what it gave.
type StepDetail struct {
	Input     string `json:"input"`
	InputCut  bool   `json:"input_cut"`
	Output    string `json:"output"`
	OutputCut bool   `json:"output_cut"`
}

// FullStep is the output of log --step, and a step as it is stored. Steps that are no call, and
// those that an older build stored, have no StepDetail.
type FullStep struct {
	Step
	*StepDetail
}

// NewStepDetail cuts an input and an output to their limits. It keeps no hold on the long texts.
func NewStepDetail(input, output string) *StepDetail {
	detail := &StepDetail{InputCut: len(input) > maxStepInputBytes, OutputCut: len(output) > maxStepOutputBytes}
	if detail.InputCut {
		input = input[:maxStepInputBytes]
	}
	if detail.OutputCut {
		output = fromLineStart(output[len(output)-maxStepOutputBytes:])
	}
	detail.Input = strings.Clone(strings.ToValidUTF8(input, ""))
	detail.Output = strings.Clone(strings.ToValidUTF8(output, ""))
	return detail
}

// fromLineStart drops the part of a line that a cut has left, unless that is much of the text.
func fromLineStart(text string) string {
	part, rest, found := strings.Cut(text, "\n")
	if found && len(part) < len(text)/10 {
		return rest
	}
	return text
}

// LastLines are the last few lines of a command's output that are not blank. Of a line
// that was drawn over, as a progress bar is, they have only what was drawn last.
func LastLines(output string) (lines []string) {
	const count, maxLength = 5, 200
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		line = strings.TrimRight(line, " \t\r")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if line != "" && len(lines) < count {
			lines = append(lines, Clip(strings.ToValidUTF8(line, string(utf8.RuneError)), maxLength))
		}
	}
	slices.Reverse(lines)
	return lines
}
