package app

import (
	"cmp"
	"math"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/legacy"
	"de-run/internal/store"
	"de-run/internal/task"
)

// DefaultSince is how far back usage looks unless the caller asks otherwise.
const DefaultSince = "24h"

// sinceEver stands for all that is stored.
const sinceEver = "all"

// ConsumptionOptions chooses the rounds that usage counts, and how it groups them.
type ConsumptionOptions struct {
	// Since is an age, such as 7d.
	Since string
	// Dir, if set, is in the only project to count.
	Dir string
	By  string
}

// Consumption sums the rounds that were at work in a period. A round counts whole, since its calls are not stored one by one.
func (a *App) Consumption(options ConsumptionOptions) (*api.Consumption, error) {
	if !slices.Contains([]string{api.ByTask, api.ByModel, api.ByProject}, options.By) {
		return nil, api.Usage("consumption.by", "value", api.Clip(options.By, 80))
	}
	now := time.Now()
	sum := &tally{by: options.By, now: api.Seconds(now), rows: map[string]*api.ConsumptionRow{}, titles: map[string]string{}}
	if options.Since != sinceEver {
		age, err := home.ParseDuration(options.Since)
		if err != nil {
			return nil, api.Usage("consumption.since", "value", api.Clip(options.Since, 80))
		}
		sum.since = api.Seconds(now.Add(-age))
	}
	project := ""
	if options.Dir != "" {
		project = a.projectOf(options.Dir)
	}
	if err := a.tallyStoredRounds(sum, project); err != nil {
		return nil, err
	}
	a.tallyLegacyRounds(sum, project)
	if sum.unreadable > 0 {
		sum.warnings = append(sum.warnings, a.text("consumption.unreadable", "count", sum.unreadable))
	}
	return sum.result(), nil
}

// tallyStoredRounds reads the open rounds first, so that a round which ends meanwhile is counted once.
func (a *App) tallyStoredRounds(sum *tally, project string) error {
	unfinished, err := a.queryRecords(func(db *store.Store) ([]store.Record, error) {
		records, _, err := db.List(project, 0, withoutHistory)
		return records, err
	})
	if err != nil {
		return err
	}
	withOpenRound := map[string]*task.State{}
	for i := range unfinished {
		if record := &unfinished[i]; record.Err != nil {
			sum.unreadable++
		} else if record.State.RoundOpen {
			withOpenRound[record.State.ID] = &record.State
		}
	}
	err = a.withStore(func(db *store.Store) error {
		return db.EachRound(project, sum.since, func(ended *store.TaskRound) {
			if state := withOpenRound[ended.TaskID]; state != nil && state.Round.N == ended.Round.N {
				delete(withOpenRound, ended.TaskID)
			}
			sum.addRound(ended, ended.Round.Status)
		})
	})
	for id, state := range withOpenRound {
		sum.addRound(&store.TaskRound{TaskID: id, Name: state.Spec.Name, Project: state.Spec.Project, Round: state.Round}, state.Status())
	}
	return err
}

func (a *App) tallyLegacyRounds(sum *tally, project string) {
	runIDs := legacy.Runs(a.Home)
	if len(runIDs) > maxLegacyRuns {
		sum.warnings = append(sum.warnings, a.text("consumption.legacy_more", "shown", maxLegacyRuns, "count", len(runIDs)))
		runIDs = runIDs[:maxLegacyRuns]
	}
	for _, runID := range runIDs {
		tasks, err := a.loadLegacyRun(runID)
		if err != nil {
			sum.unreadable++
		}
		for i := range tasks {
			if t := &tasks[i]; project == "" || t.Project == project {
				sum.addLegacyTask(&t.Task)
			}
		}
	}
}

// tally gathers the rows of usage.
type tally struct {
	by         string
	since, now float64
	rows       map[string]*api.ConsumptionRow
	// titles is by task, and is filled only for rows of tasks.
	titles     map[string]string
	unreadable int
	warnings   []string
}

func (t *tally) addLegacyTask(old *api.Task) {
	for i := range old.History {
		ended := &old.History[i]
		round := task.Round{N: ended.Round, StartedAt: ended.StartedAt, EndedAt: ended.EndedAt}
		round.Prompt.Text = ended.Prompt
		round.Model = api.Value(ended.Model)
		round.Report.Tokens = api.Value(ended.Tokens)
		t.addRound(&store.TaskRound{TaskID: old.TaskID, Project: old.Project, Round: round}, ended.Status)
	}
}

func (t *tally) addRound(r *store.TaskRound, taskStatus api.Status) {
	if r.Err != nil {
		t.unreadable++
		return
	}
	round := &r.Round
	if t.by == api.ByTask && round.N == 1 {
		t.titles[r.TaskID] = cmp.Or(r.Name, api.Clip(round.Prompt.Text, 60))
	}
	end := round.WorkedUntil(taskStatus, t.now)
	if end < t.since {
		return
	}
	whole := api.Amounts{Rounds: 1, Seconds: end - round.StartedAt}
	details := round.Report.Consumption
	// A round that has only just begun has no report yet, and one that only runs the check again never has.
	hasCalledNoModel := round.Retest || taskStatus == api.Running && round.Report.MessageID == ""
	unknown := api.Value(details).Unknown
	if details == nil && !hasCalledNoModel {
		whole.Tokens = new(round.Report.Tokens)
		whole.RoundsWithoutDetails = 1
	} else {
		whole.Add(amountsOf(task.ModelUse{}, unknown))
		whole.Add(roundsWithout(unknown))
	}
	t.rowOf(r, round.Model).Add(whole)
	for _, use := range api.Value(details).Models {
		t.rowOf(r, cmp.Or(use.Model, round.Model)).Add(amountsOf(use, unknown))
	}
}

func amountsOf(use task.ModelUse, unknown task.UnknownCounts) (amounts api.Amounts) {
	if !unknown.Tokens {
		amounts = api.Amounts{Tokens: &use.Tokens, InputTokens: &use.Input, OutputTokens: &use.Output, CachedTokens: &use.Cached}
	}
	if !unknown.Requests {
		amounts.Requests = &use.Requests
	}
	if !unknown.Cost {
		amounts.Cost = &use.Cost
	}
	return amounts
}

// roundsWithout counts one round under each count that it lacks.
func roundsWithout(unknown task.UnknownCounts) (amounts api.Amounts) {
	if unknown.Tokens {
		amounts.RoundsWithoutTokens = 1
	}
	if unknown.Requests {
		amounts.RoundsWithoutRequests = 1
	}
	if unknown.Cost {
		amounts.RoundsWithoutCost = 1
	}
	return amounts
}

// rowOf adds the row if it is new.
func (t *tally) rowOf(r *store.TaskRound, model string) *api.ConsumptionRow {
	key := r.TaskID
	switch t.by {
	case api.ByModel:
		key = model
	case api.ByProject:
		key = r.Project
	}
	if t.rows[key] == nil {
		t.rows[key] = &api.ConsumptionRow{Key: key}
	}
	return t.rows[key]
}

func (t *tally) result() *api.Consumption {
	result := &api.Consumption{By: t.by, Since: api.OrNull(t.since), Rows: []api.ConsumptionRow{}, Warnings: t.warnings}
	for key, row := range t.rows {
		row.Title = t.titles[key]
		result.Total.Add(row.Amounts)
		roundOff(&row.Amounts)
		result.Rows = append(result.Rows, *row)
	}
	if len(result.Rows) == 0 {
		result.Total = amountsOf(task.ModelUse{}, task.UnknownCounts{})
	}
	roundOff(&result.Total)
	slices.SortFunc(result.Rows, func(a, b api.ConsumptionRow) int {
		return cmp.Or(api.Value(b.Tokens)-api.Value(a.Tokens), cmp.Compare(a.Key, b.Key))
	})
	return result
}

// roundOff drops the digits that only adding floats has made.
func roundOff(amounts *api.Amounts) {
	amounts.Seconds = toMilliseconds(amounts.Seconds)
	if amounts.Cost != nil {
		amounts.Cost = new(math.Round(*amounts.Cost*1e9) / 1e9)
	}
}

func toMilliseconds(seconds float64) float64 { return math.Round(seconds*1e3) / 1e3 }

// totalsOf is nil before the first round, and for a task whose ended rounds were not loaded.
func totalsOf(record *store.Record) *api.Totals {
	state := &record.State
	rounds := record.History
	if state.RoundOpen {
		rounds = append(slices.Clip(rounds), state.Round)
	}
	lacksHistory := record.History == nil && state.Round.N > 1
	if len(rounds) == 0 || lacksHistory {
		return nil
	}
	totals := &api.Totals{Tokens: new(0)}
	now := api.Seconds(time.Now())
	for i := range rounds {
		round := &rounds[i]
		totals.Seconds += round.WorkedUntil(state.Status(), now) - round.StartedAt
		totals.TotalActions += round.Report.ToolCalls()
		*totals.Tokens += round.Report.Tokens
	}
	if slices.ContainsFunc(rounds, func(round task.Round) bool { return round.Report.KnownTokens() == nil }) {
		totals.Tokens = nil
	}
	totals.Seconds = toMilliseconds(totals.Seconds)
	return totals
}
