package opencode

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"de-run/internal/api"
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
	input := t.variableSecrets.Redact(t.redact(readableInput(p.State.Input)))
	output := t.variableSecrets.Redact(t.redact(p.outputSoFar()))
	it.Detail = api.NewStepDetail(input, output)
	it.LastLines = nil
	if it.State == api.StepRunning {
		it.LastLines = api.LastLines(it.Detail.Output)
	}
}

// readableInput has a line for each field, with a string as it is and not as JSON. The shortest
// go first, so that the cut of a file's content cannot hide the file's name.
func readableInput(raw json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return string(raw)
	}
	var lines []string
	for key, value := range fields {
		text := string(value)
		_ = json.Unmarshal(value, &text) // any other value stays JSON
		lines = append(lines, key+": "+text)
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return strings.Join(lines, "\n")
}
