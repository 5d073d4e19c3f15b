package app

import (
	"cmp"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/store"
)

// maxLinks bounds the pairs of a parent and a child in one run, since each is stored, and read when the child starts.
const maxLinks = 100_000

// parentFinder turns the values of --after into the IDs of tasks.
type parentFinder struct {
	app *App
	// found has the names of the new run, which come before any earlier task's, and each value that has been looked up.
	found map[string][]string
}

// resolveParents puts the IDs of each task's parents in place of the caller's words for them, and refuses a cycle.
func (a *App) resolveParents(runID string, tasks []api.NewTask, tasksFile string) error {
	finder := parentFinder{app: a, found: map[string][]string{}}
	for i := range tasks {
		if name := tasks[i].Spec.Name; name != "" {
			finder.found[name] = append(finder.found[name], api.TaskID(runID, i+1))
		}
	}
	links := 0
	for i := range tasks {
		parents, err := finder.parentsOf(tasks[i].Spec.After)
		if err != nil {
			inputCount := tasks[len(tasks)-1].InputIndex + 1
			return inTask(err, tasks[i].InputIndex, inputCount, tasksFile)
		}
		tasks[i].Spec.After = parents
		links += len(parents)
		if links > maxLinks {
			return api.Usage("plan.too_many_links", "limit", maxLinks)
		}
	}
	return refuseCycle(runID, tasks)
}

// parentsOf has each parent once, in the caller's order.
func (f parentFinder) parentsOf(refs []string) (parents []string, err error) {
	isListed := map[string]bool{}
	for _, ref := range refs {
		ids, err := f.tasksOf(strings.TrimSpace(ref))
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if !isListed[id] {
				parents = append(parents, id)
			}
			isListed[id] = true
		}
	}
	return parents, nil
}

// tasksOf takes a name, or the ID of a task or of a run, which stands for all of its tasks.
func (f parentFinder) tasksOf(ref string) ([]string, error) {
	if ids := f.found[ref]; ids != nil {
		return ids, nil
	}
	id, err := f.app.Resolve(ref)
	if err != nil {
		return nil, f.explainUnknown(ref, err)
	}
	if f.app.isInLegacyRun(id) {
		return nil, api.Usage("plan.legacy_parent", "id", id)
	}
	records, err := f.app.queryRecords(func(db *store.Store) ([]store.Record, error) { return db.Get(id, false) })
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, api.Usage("plan.unknown_parent", "id", id)
	}
	for i := range records {
		if records[i].TooNew != nil {
			return nil, records[i].TooNew
		}
		f.found[ref] = append(f.found[ref], withRivals(&records[i].State)...)
	}
	return f.found[ref], nil
}

func (f parentFinder) explainUnknown(ref string, err error) error {
	if api.AsFault(err, api.KindCrash, "usage.other").Code != "usage.unknown_id" {
		return err
	}
	var names []string
	for name := range f.found {
		names = append(names, name)
	}
	slices.Sort(names)
	if meant := api.Closest(ref, names); meant != "" && !looksLikeID(ref) {
		return api.Usage("plan.parent_misspelt", "id", api.Clip(ref, 80), "meant", meant)
	}
	return api.Usage("plan.unknown_parent", "id", api.Clip(ref, 80))
}

// refuseCycle looks only inside the new run, since no earlier task can wait for one of its tasks.
func refuseCycle(runID string, tasks []api.NewTask) error {
	search := cycleSearch{runID: runID, tasks: tasks, isOnPath: map[int]bool{}, isClear: map[int]bool{}}
	for i := range tasks {
		if cycle := search.from(i); cycle != nil {
			return cycleError(cycle, tasks)
		}
	}
	return nil
}

// cycleSearch walks from children to parents. It names tasks by their indexes.
type cycleSearch struct {
	runID             string
	tasks             []api.NewTask
	path              []int
	isOnPath, isClear map[int]bool
}

// from returns a cycle that the task leads to, or nil.
func (s *cycleSearch) from(index int) []int {
	if s.isClear[index] {
		return nil
	}
	if s.isOnPath[index] {
		return s.path[slices.Index(s.path, index):]
	}
	s.path = append(s.path, index)
	s.isOnPath[index] = true
	for _, parentID := range s.tasks[index].Spec.After {
		parentRun, number := api.SplitID(parentID)
		if parentRun != s.runID {
			continue
		}
		if cycle := s.from(number - 1); cycle != nil {
			return cycle
		}
	}
	s.path = s.path[:len(s.path)-1]
	s.isClear[index] = true
	return nil
}

func cycleError(cycle []int, tasks []api.NewTask) error {
	const shownNames = 8
	var names []string
	for _, index := range cycle[:min(len(cycle), shownNames)] {
		names = append(names, cmp.Or(tasks[index].Spec.Name, tasks[index].Spec.Title))
	}
	if len(cycle) == 1 {
		return api.Usage("plan.after_itself", "name", names[0])
	}
	if len(cycle) > shownNames {
		names = append(names, "…")
	}
	return api.Usage("plan.cycle", "names", strings.Join(append(names, names[0]), " -> "))
}
