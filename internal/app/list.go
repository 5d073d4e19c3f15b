package app

import (
	"cmp"
	"slices"

	"de-run/internal/api"
	"de-run/internal/legacy"
	"de-run/internal/store"
)

// maxLegacyRuns bounds a listing's cost, since each of those runs is a database of its own.
const maxLegacyRuns = 200

// Filter chooses the tasks of a listing.
type Filter struct {
	Active   bool
	Recent   int
	Run, Dir string
	// History is left out unless it will be shown.
	History bool
}

// List finds every live task, every orphan, and the latest finished ones. What cannot be read hides nothing else.
func (a *App) List(f Filter) (*api.Listing, error) {
	if f.Recent < 0 {
		return nil, api.Usage("usage.not_negative", "name", "--recent", "value", f.Recent)
	}
	l := lister{App: a, Filter: f, Listing: &api.Listing{
		Listing: true, Active: []api.Row{}, Attention: []api.Row{}, Recent: []api.Row{}, Errors: []api.RunError{},
	}}
	if f.Dir != "" {
		l.project = a.project(f.Dir)
	}
	if f.Run != "" {
		id, err := a.Resolve(f.Run)
		if err != nil {
			return nil, err
		}
		entries, err := a.load(runOf(id), f.History)
		l.add(runOf(id), entries, err)
	} else {
		l.addStored()
		l.addLegacy()
	}
	return l.finish(), nil
}

type lister struct {
	*App
	Filter  Filter
	Listing *api.Listing
	project string
}

func (l *lister) add(runID string, entries []entry, err error) {
	out := l.Listing
	if err != nil {
		failure := l.words.Explain(api.AsFault(err, api.KindCrash, "usage.other"))
		out.Errors = append(out.Errors, api.RunError{RunID: runID, Error: failure.Error})
	}
	for i := range entries {
		e := &entries[i]
		if l.project != "" && e.Project != l.project {
			continue
		}
		e.WorkerAlive = l.working(e)
		switch store.GroupOf(e.Status) {
		case store.Live:
			out.Active = append(out.Active, e.Row)
		case store.Orphaned:
			out.Attention = append(out.Attention, e.Row)
		case store.Finished:
			out.Recent = append(out.Recent, e.Row)
			out.Summary.TotalRecent++
		}
	}
}

func (l *lister) addStored() {
	total, recent := 0, l.Filter.Recent
	if l.Filter.Active {
		recent = 0
	}
	records, err := l.records(func(db *store.Store) (all []store.Record, err error) {
		all, total, err = db.List(l.project, recent, l.Filter.History)
		return all, err
	})
	l.add("", nil, err)
	for i := range records {
		if r := &records[i]; r.Err != nil {
			l.add(runOf(r.State.ID), nil, r.Err)
		} else {
			l.add("", []entry{l.present(r)}, nil)
		}
	}
	l.Listing.Summary.TotalRecent = total
}

func (l *lister) addLegacy() {
	runs := legacy.Runs(l.Home)
	if len(runs) > maxLegacyRuns {
		l.Listing.Warnings = append(l.Listing.Warnings, l.say("store.legacy_more", "shown", maxLegacyRuns, "count", len(runs)))
	}
	for _, runID := range runs[:min(len(runs), maxLegacyRuns)] {
		entries, err := l.presentLegacy(runID)
		l.add(runID, entries, err)
	}
}

func (l *lister) finish() *api.Listing {
	out := l.Listing
	queued := func(r *api.Row) int {
		if r.Status == api.Queued {
			return 1
		}
		return 0
	}
	for _, rows := range [][]api.Row{out.Active, out.Attention, out.Recent} {
		slices.SortStableFunc(rows, func(a, b api.Row) int { return cmp.Or(queued(&a)-queued(&b), cmp.Compare(b.UpdatedAt, a.UpdatedAt)) })
	}
	if out.Recent = out.Recent[:min(len(out.Recent), l.Filter.Recent)]; l.Filter.Active {
		out.Attention, out.Recent = out.Attention[:0], out.Recent[:0]
	}
	out.Summary.Active, out.Summary.Attention, out.Summary.Recent = len(out.Active), len(out.Attention), len(out.Recent)
	return out
}
