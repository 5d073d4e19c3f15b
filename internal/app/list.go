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
	// Run, if set, is the only run to list, and Dir is in the only project to list.
	Run, Dir string
	// History includes each task's ended rounds, which cost time to read.
	History bool
}

// List finds every live task, every orphan, and the latest finished tasks. A run that cannot be read hides no other.
func (a *App) List(options ListOptions) (*api.Listing, error) {
	if options.Recent < 0 {
		return nil, api.Usage("usage.not_negative", "name", "--recent", "value", options.Recent)
	}
	if options.Active {
		options.Recent = 0
	}
	project := ""
	if options.Dir != "" {
		project = a.projectOf(options.Dir)
	}
	listing := &api.Listing{Listing: true, Active: []api.Row{}, Attention: []api.Row{}, Recent: []api.Row{}, Errors: []api.RunError{}}
	if options.Run == "" {
		a.listStoredTasks(listing, project, options)
		a.listLegacyTasks(listing, project)
	} else {
		id, err := a.Resolve(options.Run)
		if err != nil {
			return nil, err
		}
		tasks, err := a.load(runIDOf(id), options.History)
		a.listError(listing, runIDOf(id), err)
		a.listTasks(listing, project, tasks...)
	}
	sortAndTrim(listing, options)
	return listing, nil
}

func (a *App) listStoredTasks(listing *api.Listing, project string, options ListOptions) {
	totalFinished := 0
	records, err := a.queryRecords(func(db *store.Store) (records []store.Record, err error) {
		records, totalFinished, err = db.List(project, options.Recent, options.History)
		return records, err
	})
	a.listError(listing, "", err)
	for i := range records {
		record := &records[i]
		if record.Err != nil {
			a.listError(listing, runIDOf(record.State.ID), record.Err)
			continue
		}
		a.listTasks(listing, project, a.present(record))
	}
	// The store counts the older finished tasks too, which it does not return.
	listing.Summary.TotalRecent = totalFinished
}

func (a *App) listLegacyTasks(listing *api.Listing, project string) {
	runIDs := legacy.Runs(a.Home)
	if len(runIDs) > maxLegacyRuns {
		listing.Warnings = append(listing.Warnings, a.text("store.legacy_more", "shown", maxLegacyRuns, "count", len(runIDs)))
		runIDs = runIDs[:maxLegacyRuns]
	}
	for _, runID := range runIDs {
		tasks, err := a.loadLegacyRun(runID)
		a.listError(listing, runID, err)
		a.listTasks(listing, project, tasks...)
	}
}

// listError adds err to the listing, unless it is nil.
func (a *App) listError(listing *api.Listing, runID string, err error) {
	if err != nil {
		failure := a.messages.Explain(api.AsFault(err, api.KindCrash, "usage.other"))
		listing.Errors = append(listing.Errors, api.RunError{RunID: runID, Error: failure.Error})
	}
}

// listTasks adds each task of the project to its group. An empty project means every project.
func (a *App) listTasks(listing *api.Listing, project string, tasks ...loadedTask) {
	for i := range tasks {
		t := &tasks[i]
		if project != "" && t.Project != project {
			continue
		}
		t.WorkerAlive = a.isRunLive(t)
		switch store.GroupOf(t.Status) {
		case store.Live:
			listing.Active = append(listing.Active, t.Row)
		case store.Orphaned:
			listing.Attention = append(listing.Attention, t.Row)
		case store.Finished:
			listing.Recent = append(listing.Recent, t.Row)
			listing.Summary.TotalRecent++
		}
	}
}

func sortAndTrim(listing *api.Listing, options ListOptions) {
	for _, rows := range [][]api.Row{listing.Active, listing.Attention, listing.Recent} {
		slices.SortStableFunc(rows, compareRows)
	}
	listing.Recent = listing.Recent[:min(len(listing.Recent), options.Recent)]
	if options.Active {
		listing.Attention = listing.Attention[:0]
	}
	listing.Summary.Active = len(listing.Active)
	listing.Summary.Attention = len(listing.Attention)
	listing.Summary.Recent = len(listing.Recent)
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
