package acp

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine/driverkit"
)

// The states of a step.
const (
	stepCompleted = "completed"
	stepError     = "error"
)

// The kinds of tool call that de-run tells apart.
const (
	kindExecute = "execute"
	kindEdit    = "edit"
	kindDelete  = "delete"
	kindMove    = "move"
)

// call is one tool call.
type call struct {
	api.Step
	kind, title string
	rawInput    json.RawMessage
	input       toolInput
	paths       []string
	output      string
	// inputHash is equal for calls that do the same thing, and outcomeHash, once they have ended, for those that also got the same result.
	inputHash, outcomeHash uint64
	// notBefore is the earliest that the call can have begun.
	notBefore time.Time
	// hasNews means that the step is due to be reported.
	hasNews bool
	// namesOriginal is set on a command or an edit that leaves the copy of the task for the files that were copied.
	namesOriginal bool
	// denied has the paths for which the system refused the call, in a sandbox.
	denied []string
}

func (c *call) hasEnded() bool { return c.State != api.StepRunning }

func (c *call) changesFiles() bool {
	return c.kind == kindEdit || c.kind == kindDelete || c.kind == kindMove
}

// mayStartProcesses is false for the calls that an agent carries out itself. Any other may be a command, or a sub-agent that runs some.
func (c *call) mayStartProcesses() bool {
	return !c.changesFiles() && !slices.Contains([]string{"read", "search", "fetch", "switch_mode"}, c.kind)
}

// toolInput has the fields by which agents' tools name what they work on.
type toolInput struct {
	// Command is a string, or a list of words.
	Command                        json.RawMessage
	Cmd, Cwd, Workdir              string
	FilePath, Pattern, Path, Query string
	SnakeFilePath                  string `json:"file_path"`
	URL                            string
}

// command is the whole text of a shell call, and empty for any other.
func (c *call) command() string {
	var text string
	var words []string
	_ = json.Unmarshal(c.input.Command, &text) // at most one of the two fits
	_ = json.Unmarshal(c.input.Command, &words)
	isGivenToShell := len(words) == 3 && (words[1] == "-c" || words[1] == "-lc")
	if isGivenToShell {
		words = words[2:]
	}
	command := cmp.Or(text, strings.Join(words, " "), c.input.Cmd)
	if command == "" && c.kind == kindExecute && c.title != c.Tool {
		return c.title
	}
	return command
}

func (c *call) subject() string {
	in := &c.input
	search := strings.TrimSpace(in.Pattern + " " + in.Path)
	subject := cmp.Or(c.command(), in.FilePath, in.SnakeFilePath, search, in.URL, in.Query)
	if subject == "" && c.kind != kindExecute {
		subject = strings.Join(c.paths, " ")
	}
	return cmp.Or(subject, c.title)
}

// toolName is the tool's own name where the agent gives one, and otherwise its kind.
func toolName(u *update) string {
	titleIsName := u.Title != "" && len(u.Title) <= 64 && !strings.ContainsAny(u.Title, " \t\n/\\.`'\"") && !hasFields(u.RawInput, "command", "cmd")
	switch {
	case u.Name != "":
		return api.Clip(u.Name, 64)
	case titleIsName:
		return u.Title
	}
	return cmp.Or(api.Clip(u.Kind, 64), "other")
}

func hasFields(object json.RawMessage, names ...string) bool {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // anything else has none
	return slices.ContainsFunc(names, func(name string) bool { return fields[name] != nil })
}

// take merges an update, which has only the fields that have changed.
func (c *call) take(u *update, found signs) {
	c.title = cmp.Or(u.Title, c.title)
	c.kind = cmp.Or(u.Kind, c.kind)
	if len(u.RawInput) > len("null") {
		c.rawInput = u.RawInput
		c.input = toolInput{}
		_ = decode(u.RawInput, &c.input) // an input of another shape is shown as it is
	}
	if paths := u.paths(); len(paths) > 0 {
		c.paths = paths
	}
	var result struct {
		Output, Error string
		ExitCode      *int `json:"exit_code"`
		Metadata      struct {
			Exit   *int
			Output string
		}
	}
	_ = decode(u.RawOutput, &result) // it has no fixed shape
	c.ExitCode = cmp.Or(found.exitCode, result.ExitCode, result.Metadata.Exit, c.ExitCode)
	c.output = cmp.Or(found.output, u.shownOutput(), result.Output, result.Error, c.output) + found.moreOutput
	// Of a long output OpenCode may show only the last piece that it read. Its metadata then has more of the end.
	if c.kind == kindExecute && len(result.Metadata.Output) > len(c.output) {
		c.output = result.Metadata.Output
	}
	// Only the end is ever shown, and a command may print without end.
	const keptBytes = 64 << 10
	if len(c.output) > 2*keptBytes {
		c.output = strings.Clone(c.output[len(c.output)-keptBytes:])
	}
	switch u.Status {
	case "completed":
		c.State = stepCompleted
	case "failed", "cancelled":
		c.State = stepError
	}
}

// paths are those of the files that a tool call names.
func (u *update) paths() (paths []string) {
	for _, location := range u.Locations {
		paths = append(paths, location.Path)
	}
	for _, content := range u.callContents() {
		if content.Path != "" && !slices.Contains(paths, content.Path) {
			paths = append(paths, content.Path)
		}
	}
	return paths
}

func (u *update) shownOutput() string {
	var texts []string
	for _, content := range u.callContents() {
		if content.Content.Text != "" {
			texts = append(texts, content.Content.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// describe brings the call's step up to date. Secrets are redacted before any cut, since half of one would not be found.
func (c *call) describe(redact func(string) string, seed maphash.Seed) {
	output := redact(c.output)
	c.Text = api.Clip(redact(c.subject()), 500)
	c.Detail = api.NewStepDetail(redact(cmp.Or(driverkit.ReadableInput(c.rawInput), c.title)), output)
	c.LastLines = nil
	c.Error = ""
	switch c.State {
	case api.StepRunning:
		c.LastLines = api.LastLines(c.Detail.Output)
	case stepError:
		c.Error = api.Clip(strings.TrimSpace(output), 300)
	}
	// The model rewords a command's description.
	what := cmp.Or(c.command(), string(c.rawInput), c.title)
	c.inputHash = maphash.Comparable(seed, [3]string{c.Tool, c.input.Workdir, what})
	type outcome struct {
		input         uint64
		state, output string
		exitCode      int
	}
	c.outcomeHash = maphash.Comparable(seed, outcome{input: c.inputHash, state: c.State, output: c.output, exitCode: api.Value(c.ExitCode)})
}
