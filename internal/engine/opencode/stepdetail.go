package opencode

import (
	"cmp"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine/driverkit"
)

// outputSoFar is what a call has given. The engine has a command's output in its metadata until the command ends.
func (p *part) outputSoFar() string {
	state := &p.State
	output := cmp.Or(state.Output, state.Metadata.Output)
	// Of a long output the engine may give the model only the last piece that it read. The metadata then has more of the end.
	if p.Tool == toolShell && len(state.Metadata.Output) > len(output) {
		output = state.Metadata.Output
	}
	if output == "" || state.Error == "" {
		return output + state.Error
	}
	return strings.TrimSuffix(output, "\n") + "\n" + state.Error
}

// putDetail gives a call's step its input and output. Secrets are redacted before the cut, since half of one would not be found.
func (t *transcript) putDetail(it *item, p *part) {
	input := t.variableSecrets.Redact(t.redact(driverkit.ReadableInput(p.State.Input)))
	output := t.variableSecrets.Redact(t.redact(p.outputSoFar()))
	it.Detail = api.NewStepDetail(input, output)
	it.LastLines = nil
	if it.State == api.StepRunning {
		it.LastLines = api.LastLines(it.Detail.Output)
	}
}
