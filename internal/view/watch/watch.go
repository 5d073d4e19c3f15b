// Package watch is the live view, for the person who supervises. The view marks
// nothing read, since the unread mark belongs to the main agent.
package watch

import (
	"context"
	"io"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/timing"
	"de-run/internal/view"
)

// Source is what the view needs of the app. Its methods may be called at the same time.
type Source interface {
	List() (*api.Listing, error)
	TaskAndSteps(taskID string) (*api.Task, []api.Step, error)
	Step(taskID string, n int) (*api.FullStep, error)
	// Command carries out a send, a queue, a retry, a cancel, or one of the answers.
	Command(ctx context.Context, command api.Command) (*api.Receipt, error)

	Diff(ctx context.Context, taskID string, all bool) (*api.Diff, error)
	Apply(ctx context.Context, taskID string) (*api.ApplyReport, error)
	Undo(ctx context.Context, taskID string) (*api.Undone, error)
	Discard(ctx context.Context, taskID string) (*api.Discarded, error)
}

// Config is what the view shows, and where.
type Config struct {
	Source Source
	// TaskID, if set, is the task whose page is open at first.
	TaskID   string
	Messages *view.Messages
	Timing   timing.Caller
	In       io.Reader
	Out      io.Writer
	Env      api.Env
}

// Run shows the view until the user leaves it.
func Run(ctx context.Context, config Config) error {
	options := []tea.ProgramOption{tea.WithContext(ctx), tea.WithInput(config.In), tea.WithOutput(config.Out), tea.WithEnvironment(config.Env), tea.WithFPS(30)}
	_, err := tea.NewProgram(newModel(ctx, config), options...).Run()
	return err
}

// model shows either the list of tasks or the page of one task.
type model struct {
	ctx    context.Context
	source Source
	timing timing.Caller
	// printer has no colour, so that control codes can be stripped from all its text before the view adds styles.
	printer       view.Printer
	width, height int

	listing *api.Listing
	rows    []api.Row
	// selectedID is an ID and not an index, since rows move as tasks end.
	selectedID string
	// topRow is the first row on the screen.
	topRow int

	// pageOpen means that the selected task's page is shown. task is nil until it has been read.
	pageOpen bool
	task     *api.Task
	steps    []api.Step
	// diff, if set, is shown on the page in the place of the steps.
	diff *diffResult
	// stepNumber, unless it is 0, is the step that is shown in full in the place of the steps. step is the last one that was read.
	stepNumber int
	step       *api.FullStep
	// pageLines are made only when the task or the width changes, since a long log is slow to wrap.
	pageLines []string
	// topLine is the page's first line on the screen, or followEnd.
	topLine int

	dialog *dialog
	// drafts keep the text of commands that failed, by task.
	drafts map[string]string
	// draftFiles keep the files that went with those texts.
	draftFiles map[string][]api.Attachment
	// notice is the outcome of the last key, and refreshError that of the last refresh.
	notice, refreshError string
	// refreshCount counts the refreshes begun. Only the latest is used, and only the latest sets the timer.
	refreshCount int
}

// followEnd is the topLine of a page that scrolls as steps arrive.
const followEnd = -1

func newModel(ctx context.Context, config Config) *model {
	return &model{
		ctx:        ctx,
		source:     config.Source,
		timing:     config.Timing,
		printer:    view.Printer{Messages: config.Messages},
		width:      80,
		height:     24,
		selectedID: config.TaskID,
		pageOpen:   config.TaskID != "",
		topLine:    followEnd,
		drafts:     map[string]string{},
		draftFiles: map[string][]api.Attachment{},
	}
}

func (m *model) Init() tea.Cmd { return m.startRefresh() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width = max(msg.Width, 1)
		m.height = max(msg.Height, 1)
		m.pageLines = m.layOutPage()
	case refreshDue:
		if msg.after == m.refreshCount {
			cmd = m.startRefresh()
		}
	case refreshResult:
		if msg.number == m.refreshCount {
			m.applyRefresh(msg)
			cmd = m.scheduleRefresh(msg)
		}
	case commandResult:
		m.showCommandResult(msg)
		cmd = m.startRefresh()
	case workResult:
		m.showWorkResult(msg)
		cmd = m.startRefresh()
	case diffResult:
		cmd = m.showDiff(msg)
	case tea.PasteMsg:
		if m.dialog != nil {
			m.dialog.editor.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.handleKey(msg)
	}
	m.scrollToSelection()
	return m, cmd
}

func (m *model) errorText(err error) string { return m.printer.Failure(m.printer.ExplainError(err)) }
