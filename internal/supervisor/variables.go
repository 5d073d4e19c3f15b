package supervisor

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"de-run/internal/api"
	"de-run/internal/callerenv"
	"de-run/internal/engine"
	"de-run/internal/pool"
	"de-run/internal/proc"
)

const (
	// maxDirsCompared bounds the config files that are read before a receipt.
	maxDirsCompared = 16
	// maxNamesShown keeps a receipt short when two environments have little in common.
	maxNamesShown = 8
)

// runUses remembers what engines the live runs need, since a run has no engine yet when the next one is started.
type runUses struct {
	mu    sync.Mutex
	byRun map[string]*usesOfRun
}

type usesOfRun struct {
	uses []pool.Use
	// isAccepted is false until the run has its runners, or has been refused.
	isAccepted bool
}

// add returns the uses of the other live runs. Call accepted once the run has its runners, or has been refused.
func (r *runUses) add(runID string, uses []pool.Use, isLive func(runID string) bool) (others []pool.Use, accepted func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byRun, func(id string, run *usesOfRun) bool { return run.isAccepted && !isLive(id) })
	for _, id := range slices.Sorted(maps.Keys(r.byRun)) {
		others = append(others, r.byRun[id].uses...)
	}
	added := &usesOfRun{uses: uses}
	r.byRun[runID] = added
	return others, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		added.isAccepted = true
	}
}

// notesOnVariables names the variables for which a run needs an engine of its own. It must come before the run's tasks start.
func (s *supervisor) notesOnVariables(run *api.Start, env api.Env) (notes []api.Message, accepted func()) {
	choice, _ := callerenv.ReadChoice(env) // the caller has refused a bad value already
	var uses []pool.Use
	var needed []string
	for _, use := range distinctUses(run, env) {
		driver, err := s.drivers.Named(use.Launch.Name)
		if err != nil {
			continue // the task will fail, and say so
		}
		neededHere := engine.NeededVariables(driver, use.Launch, use.Dir)
		needed = append(needed, neededHere...)
		use.Launch.Env = callerenv.ForEngine(use.Launch.Env, neededHere)
		uses = append(uses, use)
	}
	others, accepted := s.runUses.add(run.RunID, uses, s.roster.hasRunnerIn)
	others = append(s.Pool.Uses(), others...)
	var costly []string
	for _, use := range uses {
		costly = append(costly, s.variablesThatSplit(use, others)...)
		others = append(others, use)
	}
	notes = notesOnCostlyVariables(costly, needed, choice)
	if overruled := choice.Overruled(needed); len(overruled) > 0 {
		notes = append(notes, api.NewMessage("variables.not_ignored", "names", listOfNames(overruled)))
	}
	return notes, accepted
}

// distinctUses has the caller's whole environment in each launch.
func distinctUses(run *api.Start, env api.Env) (uses []pool.Use) {
	for i := range run.Tasks {
		spec := &run.Tasks[i].Spec
		isKnown := slices.ContainsFunc(uses, func(use pool.Use) bool { return use.Launch.Engine == spec.Engine && use.Dir == spec.Dir })
		if !isKnown && len(uses) < maxDirsCompared {
			uses = append(uses, pool.Use{Launch: engine.Launch{Engine: spec.Engine, Env: env, Confinement: spec.Confinement}, Dir: spec.Dir})
		}
	}
	return uses
}

// variablesThatSplit names what keeps a use from sharing the most similar of the others' engines.
// It is empty if one can be shared, or if none could be with the same variables either.
func (s *supervisor) variablesThatSplit(use pool.Use, others []pool.Use) []string {
	driver, _ := s.drivers.Named(use.Launch.Name) // notesOnVariables has found it
	type candidate struct {
		pool.Use
		differences []string
	}
	var candidates []candidate
	own := engine.KeyVariables(driver, use.Launch)
	for _, other := range others {
		if other.Launch.Engine != use.Launch.Engine || other.Launch.Env.Depth() != use.Launch.Env.Depth() {
			continue
		}
		if !other.Launch.Confinement.Equal(use.Launch.Confinement) {
			continue
		}
		differences := callerenv.Differences(own, engine.KeyVariables(driver, other.Launch))
		if len(differences) == 0 && other.Dir == use.Dir {
			return nil
		}
		candidates = append(candidates, candidate{Use: other, differences: differences})
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(len(a.differences), len(b.differences)) })
	for _, other := range candidates[:min(len(candidates), maxDirsCompared)] {
		// A driver may keep a directory on an engine of its own.
		if other.Dir == use.Dir || driver.Fingerprint(other.Launch, use.Dir).Key == driver.Fingerprint(other.Launch, other.Dir).Key {
			return other.differences
		}
	}
	return nil
}

// notesOnCostlyVariables gives each variable the advice that works for it.
func notesOnCostlyVariables(names, needed []string, choice callerenv.Choice) (notes []api.Message) {
	var ignorable, own, notIgnorable, ignoredOnlyHere []string
	for _, name := range names {
		switch {
		case name == proc.AttributesVar:
		case callerenv.IsOwn(name):
			own = append(own, name)
		case callerenv.IsNeeded(name, needed):
			notIgnorable = append(notIgnorable, name)
		case choice.Ignores(name):
			ignoredOnlyHere = append(ignoredOnlyHere, name)
		default:
			ignorable = append(ignorable, name)
		}
	}
	if len(ignorable) > 0 {
		notes = append(notes, api.NewMessage("variables.split", "names", listOfNames(ignorable)))
	}
	if len(own) > 0 {
		notes = append(notes, api.NewMessage("variables.split_own", "names", listOfNames(own)))
	}
	if len(notIgnorable) > 0 {
		notes = append(notes, api.NewMessage("variables.split_needed", "names", listOfNames(notIgnorable)))
	}
	if len(ignoredOnlyHere) > 0 {
		notes = append(notes, api.NewMessage("variables.split_ignored", "names", listOfNames(ignoredOnlyHere)))
	}
	if slices.Contains(names, proc.AttributesVar) {
		notes = append(notes, api.NewMessage("variables.split_attributes"))
	}
	return notes
}

func listOfNames(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > maxNamesShown {
		names = append(names[:maxNamesShown], "...")
	}
	return strings.Join(names, ", ")
}
