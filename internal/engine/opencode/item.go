package opencode

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
)

// stepCompleted is the State of a step that has ended well.
const stepCompleted = "completed"

// item is a text, a tool call or a compaction.
type item struct {
	api.Step
	order     int
	callID    string
	text      []byte
	synthetic bool
	// awaitsResult is set on a call whose result the engine will take back to the model.
	awaitsResult bool
	// inputHash is equal for calls that do the same thing.
	inputHash uint64
	// outcomeHash is set once a call has ended.
	outcomeHash uint64
	// outputHash is that of the output which the call's step has.
	outputHash uint64
	// command is the whole text of a shell call until it exits, and notBefore the earliest that the call can have begun.
	command     string
	notBefore   time.Time
	stepChanged bool
	// namesOriginal is set on a command or an edit that leaves the task's copy for the files that were copied.
	namesOriginal bool
	// denied has the paths for which the system refused a confined call.
	denied []string
}

func (it *item) isStreamingText() bool { return it.Kind == partText && it.State == "" }

func (it *item) hasEnded() bool { return it.State != "" && it.State != api.StepRunning }

func (t *transcript) putPart(log *sessionLog, m *message, p *part) {
	m.hasThought = m.hasThought || p.Type == partReasoning
	isItem := p.Type == partText || p.Type == partTool || p.Type == partCompaction
	if m.isFinal || p.Ignored || !isItem {
		return
	}
	it := t.itemOf(log, p)
	if !slices.Contains(m.items, it) {
		m.items = append(m.items, it)
	}
	before := it.Step
	switch p.Type {
	case partText:
		t.putText(m, it, p)
	case partTool:
		it.notBefore = time.UnixMilli(m.Time.Created)
		t.putCall(log, it, p)
		if t.noteCall != nil {
			t.noteCall(p, it.notBefore)
		}
	case partCompaction:
		it.State = stepCompleted
		m.keptFrom = cmp.Or(p.TailStartID, m.keptFrom)
	}
	differs := it.State != before.State || it.Text != before.Text || it.Detail != before.Detail
	isBlankText := it.Kind == partText && it.Text == ""
	if differs && !isBlankText && !it.stepChanged {
		it.stepChanged = true
		t.changed = append(t.changed, it)
	}
}

// itemOf adds the part's item if it is new.
func (t *transcript) itemOf(log *sessionLog, p *part) *item {
	if it := t.items[p.ID]; it != nil {
		return it
	}
	startMillis := cmp.Or(p.State.Time.Start, p.Time.Start, time.Now().UnixMilli())
	step := api.Step{Key: p.ID, Kind: p.Type, Child: log != t.root(), Tool: p.Tool, At: float64(startMillis) / 1000}
	it := &item{Step: step, order: len(t.items), callID: p.CallID}
	t.items[p.ID] = it
	return it
}

func (t *transcript) putText(m *message, it *item, p *part) {
	if p.Metadata.SteerID != "" {
		t.putSteer(m, it, p)
		return
	}
	it.synthetic = p.Synthetic
	// The stored text stays empty until it ends, and for good if its model call broke and was tried again.
	messageIsWhole := m.Finish != "" && m.isCompleted()
	if p.Text != "" || messageIsWhole {
		it.text = []byte(p.Text)
	}
	textHasEnded := p.Time.End != 0 || m.isCompleted()
	if m.isModelReply() && textHasEnded {
		it.Text = t.clip(strings.TrimSpace(string(it.text)), 1000)
		it.State = stepCompleted
	}
}

func (t *transcript) putCall(log *sessionLog, it *item, p *part) {
	state := &p.State
	it.awaitsResult = !p.Metadata.ProviderExecuted && !state.Metadata.Interrupted
	hasNoInputYet := state.Status == toolPending
	isLateEvent := state.Status == api.StepRunning && it.hasEnded()
	if hasNoInputYet || isLateEvent {
		return
	}
	var input toolInput
	_ = decode(state.Input, &input) // an input of another shape is shown as it is
	subject := t.clip(cmp.Or(input.subject(), string(state.Input)), 500)
	if it.State == "" {
		it.namesOriginal = t.original.isNamedBy(p.Tool, input)
	}
	outputHash := maphash.String(t.seed, p.outputSoFar())
	hasNews := it.State != state.Status || it.outputHash != outputHash || it.Text != subject
	it.Text = subject
	it.State = state.Status
	it.outputHash = outputHash
	if hasNews {
		t.putDetail(it, p)
	}
	it.Error = t.clip(state.Error, 300)
	if input.Command != "" {
		it.inputHash = maphash.String(t.seed, input.Workdir+"\x00"+input.Command) // the model rewords a command's description
	} else {
		it.inputHash = maphash.Bytes(t.seed, state.Input)
	}
	if it.hasEnded() {
		it.outcomeHash = t.outcomeHash(it, p)
		it.denied = t.deniedPaths(p, input)
	}
	it.ExitCode = cmp.Or(p.exitCode(), it.ExitCode)
	it.command = ""
	if p.Tool == toolShell && it.ExitCode == nil {
		it.command = input.Command
	}
	if p.Tool == toolDelegate && state.Metadata.SessionID != "" {
		child := t.logOf(state.Metadata.SessionID)
		child.description = t.clip(input.Description, 80)
		if state.Metadata.Background {
			child.parentToWake = log
		}
	}
}

// toolInput has the fields by which the engine's tools name what they work on.
type toolInput struct {
	Command, FilePath, Pattern, Path, URL, Query, Description, Name, PatchText, Workdir string
}

func (in toolInput) subject() string {
	search := strings.TrimSpace(in.Pattern + " " + in.Path)
	return cmp.Or(in.Command, in.FilePath, search, patchedFiles(in.PatchText), in.URL, in.Query, in.Description, in.Name)
}

// clip redacts secrets first, since half of one would not be found.
func (t *transcript) clip(text string, limit int) string { return api.Clip(t.redact(text), limit) }

// patchedFiles lists the files that a patch names.
func patchedFiles(patch string) string {
	var files []string
	for line := range strings.Lines(patch) {
		if _, file, found := strings.Cut(line, " File: "); found && strings.HasPrefix(line, "*** ") {
			files = append(files, strings.TrimSpace(file))
		}
	}
	return strings.Join(files, " ")
}
