// Package watch is the live view, for the person who supervises. It marks nothing read: that flag is the main agent's.
package watch

import (
	"cmp"
	"context"
	"io"
	"reflect"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/view"
)

// Source is what the view needs of the app. Its methods may be called at the same time.
type Source interface {
	List() (*api.Listing, error)
	Open(taskID string) (*api.Task, []api.Step, error)
	// Command carries out a send, a queue, a cancel, or one of the answers.
	Command(ctx context.Context, taskID string, verb api.Verb, text string) (*api.Receipt, error)
}

// Run shows the view until the user leaves it. It starts on the task, if one is given.
func Run(ctx context.Context, source Source, words *view.Words, taskID string, in io.Reader, out io.Writer, env api.Env) error {
	m := newModel(ctx, source, words)
	m.selected, m.opened = taskID, taskID != ""
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithEnvironment(env), tea.WithFPS(30)).Run()
	return err
}

type model struct {
	ctx    context.Context
	source Source
	// p has no colour, so that all it says can be made safe before ours is added.
	p             view.Printer
	width, height int

	listing *api.Listing
	rows    []api.Row
	// selected is an ID, since rows move as tasks end.
	selected string
	// top is the first row on the screen.
	top int

	// opened means that the selected task's page is shown. task is nil until it has been read.
	opened bool
	task   *api.Task
	steps  []api.Step
	// page is made when the task or the width changes, since a long log is slow to wrap.
	page []string
	// anchor is the page's first line on the screen, or following.
	anchor int

	dialog *dialog
	// drafts keep the text of commands that failed, by task.
	drafts map[string]string
	// notice is the outcome of the last key, and trouble that of the last reading.
	notice, trouble string
	// readings counts the readings begun. Only the latest is used, and it alone sets the timer.
	readings int
}

const following = -1

func newModel(ctx context.Context, source Source, words *view.Words) *model {
	return &model{ctx: ctx, source: source, p: view.Printer{Words: words}, width: 80, height: 24, anchor: following, drafts: map[string]string{}}
}

type (
	due     struct{ after int }
	reading struct {
		n       int
		began   time.Time
		listing *api.Listing
		task    *api.Task
		steps   []api.Step
		err     error
	}
)

func (m *model) Init() tea.Cmd { return m.read() }

func (m *model) read() tea.Cmd {
	m.readings++
	r, source, id, opened := reading{n: m.readings, began: time.Now()}, m.source, m.selected, m.opened
	return func() tea.Msg {
		if opened {
			r.task, r.steps, r.err = source.Open(id)
		} else {
			r.listing, r.err = source.List()
		}
		return r
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, 1), max(msg.Height, 1)
		m.page = m.layOut()
	case due:
		if msg.after == m.readings {
			cmd = m.read()
		}
	case reading:
		if msg.n == m.readings {
			m.take(msg)
			// Where there is much to read, it is read less often.
			pause := min(max(10*time.Since(msg.began), 400*time.Millisecond), 3*time.Second)
			cmd = tea.Tick(pause, func(time.Time) tea.Msg { return due{msg.n} })
		}
	case outcome:
		m.conclude(msg)
		cmd = m.read()
	case tea.PasteMsg:
		if m.dialog != nil {
			m.dialog.line.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	at, room := max(m.index(), 0), m.room()
	m.top = max(min(m.top, at, len(m.rows)-room), at-room+1, 0)
	return m, cmd
}

func (m *model) explain(err error) string {
	return m.p.Failure(m.p.Explain(api.AsFault(err, api.KindUsage, "usage.other")))
}

func (m *model) take(r reading) {
	m.p.Now, m.trouble = r.began, ""
	if r.err != nil {
		m.trouble = m.explain(r.err)
	}
	if r.task != nil {
		m.task, m.steps = r.task, r.steps
		m.page = m.layOut()
	}
	if l := r.listing; l != nil {
		at := m.index()
		slices.SortStableFunc(l.Active, func(a, b api.Row) int { return compareLive(&a, &b) })
		m.listing, m.rows = l, slices.Concat(l.Active, l.Attention, l.Recent)
		if m.index() < 0 {
			m.pick(at)
		}
		if len(l.Errors) > 0 {
			m.trouble = m.p.T("view.error", "text", l.Errors[0].RunID+" "+l.Errors[0].Error)
		}
	}
	// The main agent may have answered first, and a yes must not go to the next ask.
	if d := m.dialog; d != nil && d.ask != nil && !reflect.DeepEqual(d.ask, m.task.Ask) {
		m.dialog = &dialog{title: m.p.T("watch.ask_gone")}
	}
}

// compareLive puts those that ask first, and otherwise an order that does not change with each step.
func compareLive(a, b *api.Row) int {
	rank := func(r *api.Row) int {
		switch {
		case r.Ask != nil:
			return 0
		case r.Status == api.Queued:
			return 2
		}
		return 1
	}
	_, first := api.SplitID(a.TaskID)
	_, second := api.SplitID(b.TaskID)
	return cmp.Or(rank(a)-rank(b), cmp.Compare(api.Value(a.StartedAt), api.Value(b.StartedAt)), cmp.Compare(a.RunID, b.RunID), first-second)
}

func (m *model) index() int {
	return slices.IndexFunc(m.rows, func(r api.Row) bool { return r.TaskID == m.selected })
}

func (m *model) pick(row int) {
	if len(m.rows) > 0 {
		m.selected = m.rows[min(max(row, 0), len(m.rows)-1)].TaskID
	}
}

// current is the task that keys act on, or nil.
func (m *model) current() *api.Task {
	if m.opened {
		return m.task
	}
	if i := m.index(); i >= 0 {
		return &m.rows[i].Task
	}
	return nil
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	if name == "ctrl+c" {
		return tea.Quit
	}
	if m.notice = ""; m.dialog != nil {
		return m.pressInDialog(key)
	}
	switch name {
	case "q":
		return tea.Quit
	case "enter", "right", "l":
		return m.open()
	case "esc", "left", "h":
		m.opened = false
		return m.read()
	case "s", "f", "a", "c":
		return m.begin(name)
	}
	m.move(name)
	return nil
}

func (m *model) open() tea.Cmd {
	t := m.current()
	if t == nil || m.opened {
		return nil
	}
	m.opened, m.task, m.steps, m.anchor = true, t, nil, following
	m.page = m.layOut()
	return m.read()
}

// move selects another row or scrolls the page, which follows new steps whenever it is at its end.
func (m *model) move(key string) {
	const far = 1 << 30
	by := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -m.room(), "pgdown": m.room(), "home": -far, "g": -far, "end": far, "G": far}[key]
	if !m.opened {
		m.pick(m.index() + by)
		return
	}
	last := max(len(m.page)-m.room(), 0)
	if m.anchor == following {
		m.anchor = last
	}
	if m.anchor = max(m.anchor+by, 0); m.anchor >= last {
		m.anchor = following
	}
}
