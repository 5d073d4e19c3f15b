package watch

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
)

// refreshDue is the timer that the refresh with the number after has set.
type refreshDue struct{ after int }

// refreshResult has a listing or, for an open page, a task and its steps.
type refreshResult struct {
	number  int
	began   time.Time
	listing *api.Listing
	task    *api.Task
	steps   []api.Step
	step    *api.FullStep
	err     error
}

func (m *model) startRefresh() tea.Cmd {
	m.refreshCount++
	result := refreshResult{number: m.refreshCount, began: time.Now()}
	// The command runs on another goroutine, so it gets copies of what it needs of the model.
	source := m.source
	taskID := m.selectedID
	pageOpen := m.pageOpen
	stepNumber := m.stepNumber
	return func() tea.Msg {
		if pageOpen {
			result.task, result.steps, result.err = source.TaskAndSteps(taskID)
		} else {
			result.listing, result.err = source.List()
		}
		if stepNumber != 0 && result.err == nil {
			result.step, result.err = source.Step(taskID, stepNumber)
		}
		return result
	}
}

// scheduleRefresh pauses for ten times as long as the last refresh took, so that a large store is read less often.
func (m *model) scheduleRefresh(last refreshResult) tea.Cmd {
	pause := min(max(10*time.Since(last.began), m.timing.MinRefresh), m.timing.MaxRefresh)
	return tea.Tick(pause, func(time.Time) tea.Msg { return refreshDue{after: last.number} })
}

func (m *model) applyRefresh(result refreshResult) {
	m.printer.Now = result.began
	m.refreshError = ""
	if result.err != nil {
		m.refreshError = m.errorText(result.err)
	}
	if result.task != nil {
		m.task = result.task
		m.steps = result.steps
		m.step = result.step
	}
	if result.task != nil && m.diff == nil {
		m.pageLines = m.layOutPage()
	}
	if result.listing != nil {
		m.setListing(result.listing)
	}
	// The main agent may have answered first, and the user's yes must not go to the next ask.
	isAnswering := m.dialog != nil && m.dialog.ask != nil
	if isAnswering && !reflect.DeepEqual(m.dialog.ask, m.task.Ask) {
		m.dialog = &dialog{title: m.printer.Text("watch.ask_gone")}
	}
}

func (m *model) setListing(listing *api.Listing) {
	previousIndex := m.selectedIndex()
	slices.SortStableFunc(listing.Active, compareLiveRows)
	m.listing = listing
	m.rows = listing.Rows()
	if m.selectedIndex() < 0 {
		m.selectRow(previousIndex)
	}
	if len(listing.Errors) > 0 {
		m.refreshError = m.printer.Text("view.error", "text", listing.Errors[0].RunID+" "+listing.Errors[0].Error)
	}
}

// compareLiveRows puts tasks that ask first and queued tasks last, in an order that does not change with each step.
func compareLiveRows(a, b api.Row) int {
	rank := func(row *api.Row) int {
		switch {
		case row.Ask != nil:
			return 0
		case row.Status == api.Queued:
			return 2
		}
		return 1
	}
	_, numberOfA := api.SplitID(a.TaskID)
	_, numberOfB := api.SplitID(b.TaskID)
	return cmp.Or(
		rank(&a)-rank(&b),
		cmp.Compare(api.Value(a.StartedAt), api.Value(b.StartedAt)),
		cmp.Compare(a.RunID, b.RunID),
		numberOfA-numberOfB,
	)
}
