package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/workspace"
)

// takeParentsWork does what a child needs of its parents' files. The parents are all ok, and in the order of Spec.After.
// It runs before the child has a slot, and may run again after a stop, a crash or a parent's new round. The text
// that it returns goes below the parents' answers. An error fails the child unsent, and a retry comes here again.
func (j job) takeParentsWork(ctx context.Context, parents []task.State) (handed task.HandedOver, err error) {
	ctx, cancel := context.WithTimeout(ctx, j.services.Timing.Runner.Git)
	defer cancel()
	var parentIDs []string
	for i := range parents {
		parentIDs = append(parentIDs, parents[i].ID)
	}
	earlier, err := workspace.FindEarlierCopies(j.services.Home, parentIDs)
	if err != nil {
		return handed, err
	}
	authors, err := j.readAuthors(earlier.TaskIDs)
	if err != nil {
		return handed, err
	}
	handed, err = j.takeWorkOf(ctx, authors)
	// A new round or a discard may have changed the files under the copying, and caused the error too.
	if err := j.checkCopiesUnmoved(authors); err != nil {
		return handed, err
	}
	if err != nil {
		return handed, err
	}
	if len(earlier.Discarded) > 0 {
		handed.Warnings = append(handed.Warnings, api.NewMessage("planwork.discarded", "tasks", api.Clip(strings.Join(earlier.Discarded, ", "), 200)))
	}
	return handed, j.space().NoteEarlierCopies(earlier)
}

// author is an earlier task that has a copy.
type author struct {
	space workspace.Space
	ends  int
}

// readAuthors refuses a task that has been continued since it was ok. The child waits only for its own parents, and not for one further up.
func (j job) readAuthors(taskIDs []string) (authors []author, err error) {
	for _, taskID := range taskIDs {
		state, err := j.readParent(taskID)
		if err != nil {
			return nil, err
		}
		if state.Status() != api.OK {
			return nil, api.Fail(api.KindDependency, "planwork.author_not_ok", "parent", taskID, "status", state.Status())
		}
		authors = append(authors, author{space: j.services.Space(taskID, &state.Spec, j.env), ends: state.Ends})
	}
	return authors, nil
}

func (j job) checkCopiesUnmoved(authors []author) error {
	for _, a := range authors {
		now, err := j.readParent(a.space.TaskID)
		if err != nil {
			return err
		}
		if now.Status() != api.OK || now.Ends != a.ends || a.space.IsDiscarded() {
			return errParentMoved
		}
	}
	return nil
}

// takeWorkOf puts the work in the child's copy if both are of one checkout. Any other work is shown as a patch.
func (j job) takeWorkOf(ctx context.Context, authors []author) (handed task.HandedOver, err error) {
	var inherited, shown []workspace.Space
	origin := j.space().Origin()
	for _, a := range authors {
		switch {
		case a.space.Root() == origin:
			// The child was started in that very copy.
		case j.state.Spec.Worktree && a.space.Origin() == origin:
			inherited = append(inherited, a.space)
		default:
			shown = append(shown, a.space)
		}
	}
	if j.state.Spec.Worktree {
		handed.Warnings, err = j.copyAfter(ctx, inherited)
		if err != nil {
			return handed, err
		}
	}
	inCopy, err := j.writePatch(ctx, inherited)
	if err != nil {
		return handed, err
	}
	if inCopy.Patch != "" {
		handed.Text += inCopy.NoticeForCopy()
	}
	elsewhere, err := j.writePatch(ctx, shown)
	if elsewhere.Patch != "" {
		handed.Text += elsewhere.Quote()
	}
	return handed, err
}

func (j job) copyAfter(ctx context.Context, parents []workspace.Space) (warnings []api.Message, err error) {
	space, warning, err := j.services.PlanCopy(j.space(), &j.state.Spec, j.env)
	if err != nil {
		return nil, err
	}
	warnings, err = space.CreateAfter(ctx, parents)
	if warning != nil {
		warnings = slices.Insert(warnings, 0, *warning)
	}
	return warnings, err
}

// writePatch names the file after its content, so that the children in one run share it.
func (j job) writePatch(ctx context.Context, spaces []workspace.Space) (task.EarlierWork, error) {
	patch, files, err := workspace.PatchForReading(ctx, spaces)
	if err != nil || patch == "" {
		return task.EarlierWork{}, err
	}
	hash := sha256.Sum256([]byte(patch))
	work := task.EarlierWork{Patch: patch, Files: files, Path: j.services.Home.ParentsPatch(j.state.ID, fmt.Sprintf("%x", hash[:8]))}
	return work, writeWhole(task.TextFile{Path: work.Path, Text: patch})
}
