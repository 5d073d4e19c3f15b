package engine

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
)

// transcript is a round's messages, in its session and that session's descendants.
// It keeps what a report needs and drops the bulk: tool inputs and outputs.
type transcript struct {
	// threads has the round's own session first.
	threads []*thread
	// changed holds the items whose log step is out of date.
	changed []*item
	items   map[string]*item
	seed    maphash.Seed
	hide    func(string) string
}

type thread struct {
	id       string
	status   status
	messages []*message
	byID     map[string]*message
	// settled counts the first messages, which were read from the engine and can no longer change.
	settled int
	// wakes is the parent of a background child, which does not wait for it.
	wakes *thread
}

type message struct {
	info
	items   []*item
	settled bool
}

// item is a text, a tool call or a compaction.
type item struct {
	api.Step
	order     int
	callID    string
	text      []byte
	synthetic bool
	// owed is set on a call whose result the engine will take back to the model.
	owed bool
	// input is equal for calls that do the same thing.
	input uint64
	dirty bool
}

func (t *transcript) root() *thread { return t.threads[0] }

func (t *transcript) thread(id string) *thread {
	if i := slices.IndexFunc(t.threads, func(th *thread) bool { return th.id == id }); i >= 0 {
		return t.threads[i]
	}
	th := &thread{id: id, byID: map[string]*message{}, status: status{Type: statusIdle}}
	t.threads = append(t.threads, th)
	return th
}

func (th *thread) put(i info) *message {
	m := th.byID[i.ID]
	if m == nil {
		m = &message{}
		th.byID[i.ID], th.messages = m, append(th.messages, m)
	}
	if !m.settled {
		m.info = i
	}
	return m
}

func (th *thread) last() *message {
	if len(th.messages) == 0 {
		return &message{}
	}
	return th.messages[len(th.messages)-1]
}

// replied reports whether the engine has begun to answer.
func (th *thread) replied() bool { return th.lastReply() != "" }

// lastReply is the ID of the newest assistant message.
func (th *thread) lastReply() string {
	for _, m := range slices.Backward(th.messages) {
		if m.Role == roleAssistant {
			return m.ID
		}
	}
	return ""
}

// replace puts what the engine has stored in place of all that is not settled.
func (t *transcript) replace(th *thread, stored []storedMessage) {
	for _, m := range th.messages[th.settled:] {
		delete(th.byID, m.ID)
	}
	th.messages = th.messages[:th.settled]
	for i := range stored {
		t.putStored(th, &stored[i])
	}
	// A message is final once the engine has begun a later reply.
	for i := len(th.messages) - 1; i > th.settled; i-- {
		if th.messages[i].Role == roleAssistant {
			for _, m := range th.messages[th.settled:i] {
				m.settled = true
			}
			th.settled = i
		}
	}
}

func (t *transcript) putStored(th *thread, stored *storedMessage) {
	m := th.put(stored.Info)
	for i := range stored.Parts {
		t.putPart(th, m, &stored.Parts[i])
	}
}

func (t *transcript) putPart(th *thread, m *message, p *part) {
	if m.settled || p.Ignored || p.Type != partText && p.Type != partTool && p.Type != partCompaction {
		return
	}
	it := t.items[p.ID]
	if it == nil {
		at := cmp.Or(p.State.Time.Start, p.Time.Start, time.Now().UnixMilli())
		it = &item{order: len(t.items), callID: p.CallID, Step: api.Step{Key: p.ID, Kind: p.Type, Child: th != t.root(), Tool: p.Tool, At: float64(at) / 1000}}
		t.items[p.ID] = it
	}
	if !slices.Contains(m.items, it) {
		m.items = append(m.items, it)
	}
	before := it.Step
	switch p.Type {
	case partText:
		// The stored text stays empty until it ends, and for good if its call broke and was tried again.
		if it.synthetic = p.Synthetic; p.Text != "" || m.Finish != "" && m.Time.Completed != 0 {
			it.text = []byte(p.Text)
		}
		if m.Role == roleAssistant && !bool(m.Summary) && (p.Time.End != 0 || m.Time.Completed != 0) {
			it.Text, it.State = t.clip(strings.TrimSpace(string(it.text)), 1000), "completed"
		}
	case partTool:
		t.putCall(th, it, p)
	case partCompaction:
		it.State = "completed"
	}
	if !it.dirty && (it.State != before.State || it.Text != before.Text) && (it.Kind != partText || it.Text != "") {
		it.dirty, t.changed = true, append(t.changed, it)
	}
}

func (t *transcript) putCall(th *thread, it *item, p *part) {
	state := &p.State
	it.owed = !p.Metadata.ProviderExecuted && !state.Metadata.Interrupted
	// A pending call has no input yet, and a late event must not reopen a finished one.
	if state.Status == "pending" || state.Status == api.StepRunning && it.State != "" && it.State != api.StepRunning {
		return
	}
	var in struct{ Command, FilePath, Pattern, Path, URL, Query, Description, Name, PatchText string }
	_ = decode(state.Input, &in) // an input of another shape is shown as it is
	it.Text = t.clip(cmp.Or(in.Command, in.FilePath, strings.TrimSpace(in.Pattern+" "+in.Path), patched(in.PatchText),
		in.URL, in.Query, in.Description, in.Name, string(state.Input)), 500)
	it.State, it.Error = state.Status, t.clip(state.Error, 300)
	if it.input = maphash.Bytes(t.seed, state.Input); in.Command != "" {
		it.input = maphash.String(t.seed, in.Command) // the model rewords the description
	}
	if code, err := strconv.Atoi(string(state.Metadata.Exit)); err == nil {
		it.ExitCode = &code
	}
	if id := state.Metadata.SessionID; p.Tool == "task" && id != "" {
		if child := t.thread(id); state.Metadata.Background {
			child.wakes = th
		}
	}
}

// clip hides secrets first, since half of one would not be found.
func (t *transcript) clip(text string, limit int) string { return api.Clip(t.hide(text), limit) }

// patched lists the files that a patch names.
func patched(patch string) string {
	var files []string
	for line := range strings.Lines(patch) {
		if _, file, found := strings.Cut(line, " File: "); found && strings.HasPrefix(line, "*** ") {
			files = append(files, strings.TrimSpace(file))
		}
	}
	return strings.Join(files, " ")
}

// takeSteps returns the log steps that are new or have changed.
func (t *transcript) takeSteps() []api.Step {
	steps := make([]api.Step, len(t.changed))
	for i, it := range t.changed {
		steps[i], it.dirty = it.Step, false
	}
	t.changed = nil
	return steps
}

// commands lists the shell calls that are running.
func (t *transcript) commands() (running []*item) {
	for _, it := range t.items {
		if it.Tool == "bash" && it.State == api.StepRunning {
			running = append(running, it)
		}
	}
	return running
}

// awaitsChild reports whether a background child has yet to wake the parent with its result.
func (t *transcript) awaitsChild() bool {
	return slices.ContainsFunc(t.threads, func(child *thread) bool {
		return child.wakes != nil && !slices.ContainsFunc(child.wakes.messages, func(m *message) bool {
			return m.Role == roleUser && m.Time.Created >= child.last().Time.Created && slices.ContainsFunc(m.items, func(it *item) bool {
				return it.synthetic && strings.Contains(string(it.text), child.id)
			})
		})
	})
}
