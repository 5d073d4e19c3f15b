package app

import (
	"cmp"
	"slices"

	"de-run/internal/api"
	"de-run/internal/legacy"
	"de-run/internal/store"
)

// DefaultRecent is how many finished tasks a listing has unless the caller asks otherwise.
const DefaultRecent = 10

// maxLegacyRuns bounds a listing's cost, since each run of the Python tool is a database of its own.
const maxLegacyRuns = 200

// ListOptions chooses the tasks of a listing.
type ListOptions struct {
	// Active leaves out orphaned and finished tasks.
	Active bool
	// Recent is the most finished tasks to list.
	Recent int
	// Inbox lists the unread tasks and the unapplied work even when there are many.
	Inbox bool
	// Run, if set, is the only run to list, and Dir is in the only project to list.
	Run, Dir string
	// History includes each task's ended rounds, which cost time to read.
	History bool
}

// List finds every live task, every orphan, the latest finished tasks, and the older ones that still need the caller.
// A run that cannot be read hides no other.
func (a *App) List(options ListOptions) (*api.Listing, error) {
	if options.Recent < 0 {
		return nil, api.Usage("usage.not_negative", "name", "--recent", "value", options.Recent)
	}
	if options.Active && options.Inbox {
		return nil, api.Usage("inbox.with_active")
	}
	if options.Active {
		options.Recent = 0
	}
	listing := &api.Listing{Listing: true, Active: []api.Row{}, Attention: []api.Row{}, Recent: []api.Row{}, Inbox: []api.Row{}, Errors: []api.RunError{}}
	l := &lister{app: a, options: options, listing: listing}
	if options.Dir != "" {
		l.project = a.projectOf(options.Dir)
	}
	if options.Run == "" {
		l.addStoredTasks()
		l.addLegacyTasks()
	} else {
		id, err := a.Resolve(options.Run)
		if err != nil {
			return nil, err
		}
		tasks, err := a.load(runIDOf(id), options.History)
		l.addError(runIDOf(id), err)
		l.addTasks(tasks...)
	}
	older := l.sortAndTrim()
	if !options.Active && !l.storeFailed {
		l.addError("", l.addInbox(older))
	}
	return listing, nil
}

// lister fills one listing.
type lister struct {
	app     *App
	options ListOptions
	// project is empty for every project.
	project string
	listing *api.Listing
	// liveRuns is nil until a row needs it.
	liveRuns    map[string]bool
	storeFailed bool
}

func (l *lister) addStoredTasks() {
	totalFinished := 0
	records, err := l.app.queryRecords(func(db *store.Store) (records []store.Record, err error) {
		records, totalFinished, err = db.List(l.project, l.options.Recent, l.options.History)
		return records, err
	})
	l.addError("", err)
	l.storeFailed = err != nil
	l.listing.Recent = slices.Grow(l.listing.Recent, min(len(records), totalFinished))
	for i := range records {
		record := &records[i]
		if record.Err != nil {
			l.addError(runIDOf(record.State.ID), record.Err)
			continue
		}
		l.addTasks(l.app.present(record))
	}
	// The store counts the older finished tasks too, which it does not return.
	l.listing.Summary.TotalRecent = totalFinished
}

func (l *lister) addLegacyTasks() {
	runIDs := legacy.Runs(l.app.Home)
	if len(runIDs) > maxLegacyRuns {
		l.listing.Warnings = append(l.listing.Warnings, l.app.text("store.legacy_more", "shown", maxLegacyRuns, "count", len(runIDs)))
		runIDs = runIDs[:maxLegacyRuns]
	}
	for _, runID := range runIDs {
		tasks, err := l.app.loadLegacyRun(runID)
		l.addError(runID, err)
		l.addTasks(tasks...)
	}
}

// addError adds err to the listing, unless it is nil or is there already.
func (l *lister) addError(runID string, err error) {
	if err == nil {
		return
	}
	failure := l.app.messages.Explain(api.AsFault(err, api.KindCrash, "usage.other"))
	runError := api.RunError{RunID: runID, Error: failure.Error}
	if !slices.Contains(l.listing.Errors, runError) {
		l.listing.Errors = append(l.listing.Errors, runError)
	}
}

// addTasks adds each task of the project to its group.
func (l *lister) addTasks(tasks ...loadedTask) {
	listing := l.listing
	for i := range tasks {
		t := &tasks[i]
		if l.project != "" && t.Project != l.project {
			continue
		}
		switch store.GroupOf(t.Status) {
		case store.Live:
			listing.Active = append(listing.Active, l.rowOf(t))
		case store.Orphaned:
			listing.Attention = append(listing.Attention, l.rowOf(t))
		case store.Finished:
			listing.Recent = append(listing.Recent, l.rowOf(t))
			listing.Summary.TotalRecent++
		}
	}
}

func (l *lister) rowOf(t *loadedTask) api.Row {
	row := t.Row
	row.FirstPrompt = cmp.Or(l.earlierFirstPrompt(t), api.Value(t.Prompt))
	if !t.isLegacy() {
		row.WorkerAlive = !t.Status.Ended() || l.isLiveRun(t.RunID)
	}
	return row
}

// earlierFirstPrompt is empty where the task's present prompt is its first.
func (l *lister) earlierFirstPrompt(t *loadedTask) string {
	if len(t.History) > 0 {
		return t.History[0].Prompt
	}
	// A second round that was taken back leaves its prompt under the number 1.
	isAtFirstPrompt := t.isLegacy() || t.Round == 0 || t.Round == 1 && (t.state.RoundOpen || t.Completed)
	if isAtFirstPrompt {
		return ""
	}
	text, _ := l.app.db.FirstPrompt(t.TaskID) // the present prompt is better than no row
	return text
}

// isLiveRun asks the store once for all rows.
func (l *lister) isLiveRun(runID string) bool {
	if l.liveRuns == nil {
		l.liveRuns = map[string]bool{}
		runIDs, _ := l.app.db.LiveRuns() // a task has just come from this store
		isSupervised := len(runIDs) > 0 && l.app.supervisorAlive()
		for _, id := range runIDs {
			l.liveRuns[id] = isSupervised
		}
	}
	return l.liveRuns[runID]
}

// sortAndTrim returns the finished tasks that it has left out.
func (l *lister) sortAndTrim() (older []api.Row) {
	listing := l.listing
	for _, rows := range [][]api.Row{listing.Active, listing.Attention, listing.Recent} {
		slices.SortStableFunc(rows, compareRows)
	}
	kept := min(len(listing.Recent), l.options.Recent)
	older = listing.Recent[kept:]
	listing.Recent = listing.Recent[:kept]
	if l.options.Active {
		listing.Attention = listing.Attention[:0]
	}
	listing.Summary.Active = len(listing.Active)
	listing.Summary.Attention = len(listing.Attention)
	listing.Summary.Recent = len(listing.Recent)
	return older
}

// compareRows puts queued tasks last, and otherwise the latest updated first.
func compareRows(a, b api.Row) int {
	rank := func(status api.Status) int {
		if status == api.Queued {
			return 1
		}
		return 0
	}
	return cmp.Or(rank(a.Status)-rank(b.Status), cmp.Compare(b.UpdatedAt, a.UpdatedAt))
}
