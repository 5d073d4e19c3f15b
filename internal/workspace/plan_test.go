package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// planTask is a task of a plan, with its copy.
type planTask struct {
	Space
	copy checkout
}

func (c checkout) tryAfter(name string, parents ...planTask) (planTask, error) {
	s := c.space(".", true)
	s.TaskID = name
	var spaces []Space
	for _, parent := range parents {
		spaces = append(spaces, parent.Space)
	}
	_, err := s.CreateAfter(c.t.Context(), spaces)
	return planTask{Space: s, copy: c.at(s.Root())}, err
}

// after runs a task that makes some changes, once its parents have ended.
func (c checkout) after(name string, changes files, parents ...planTask) planTask {
	c.t.Helper()
	task, err := c.tryAfter(name, parents...)
	assert.NoError(c.t, err)
	task.round(changes)
	return task
}

func (p planTask) round(changes files) map[string]string {
	p.copy.t.Helper()
	assert.NoError(p.copy.t, p.TakeBaseline(p.copy.t.Context()))
	p.copy.write(changes)
	return endRound(p.copy.t, p.Space)
}

// wantWork also holds Work, which runs no git, against Diff and Unapplied, which do.
func wantWork(t *testing.T, want Work, tasks ...planTask) {
	t.Helper()
	for _, task := range tasks {
		assert.Equal(t, "the work of "+task.TaskID, task.Work(), want)
		assert.Equal(t, "whether clean keeps "+task.TaskID, task.Unapplied(t.Context()), want == WorkUnapplied)
		assert.Equal(t, "whether "+task.TaskID+" has a diff", len(diffOf(t, task, false)) > 0, want == WorkUnapplied)
	}
}

func diffOf(t *testing.T, task planTask, all bool) []string {
	t.Helper()
	_, changes, err := task.Diff(t.Context(), all)
	assert.NoError(t, err)
	return summary(changes)
}

func wantDependencyFault(t *testing.T, err error, code string, args map[string]string) {
	t.Helper()
	fault, ok := errors.AsType[*api.Fault](err)
	if !ok {
		t.Fatalf("got error %v, want %s", err, code)
	}
	assert.Equal(t, "the fault", []any{fault.Kind, fault.Code, fault.Args}, []any{api.KindDependency, code, args})
}

// parentAndChild edit the same line, so that a merge from the wrong base is a conflict.
func parentAndChild(t *testing.T) (c checkout, parent, child planTask) {
	c = newRepo(t, files{"f": ten, "old": "old\n"})
	parent = c.after("parent", files{"f": swap(ten, "2\n", "parent\n"), "old": gone, "p": executable + "p\n"})
	child = c.after("child", files{"f": swap(ten, "2\n", "child\n"), "c": "c\n"}, parent)
	return c, parent, child
}

var (
	withNeither = files{"f": ten, "old": "old\n"}
	withBoth    = files{"f": swap(ten, "2\n", "child\n"), "p": executable + "p\n", "c": "c\n"}
)

func TestAChildsCopyBeginsWithItsParentsWorkCommitted(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten, "old": "old\n", ".gitignore": "*.gen\n"})
	parent := c.after("parent", files{"f": swap(ten, "2\n", "two\n"), "old": gone, "d/l": link + "../f", "a.gen": "forced\n"})
	parent.copy.git("add", "-f", "a.gen")
	c.write(files{"f": swap(ten, "9\n", "nine\n"), "mine": "mine\n"})
	before := c.gitFiles()

	child := c.after("child", nil, parent)
	want := files{"f": swap(swap(ten, "2\n", "two\n"), "9\n", "nine\n"), "d/l": link + "../f", "mine": "mine\n", "a.gen": "forced\n", ".gitignore": "*.gen\n"}
	assert.Equal(t, "the copy's status", child.copy.git("status", "--porcelain"), "")
	child.copy.sh("git checkout -- . && git clean -fd && git stash")
	assert.Equal(t, "the copy", child.copy.read(), want)
	wantChanges(t, child.Space)
	wantWork(t, WorkUnapplied, parent, child)
	applyCleanly(t, child.Space)
	assert.Equal(t, "the caller's files and git", []files{c.read(), c.gitFiles()}, []files{want, before})
}

func TestAChildsApplyBringsBothAndItsUndoTakesBothBack(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	wantChanges(t, child.Space, "added c", "modified f")
	assert.Equal(t, "the diff", diffOf(t, child, false), []string{"added c", "modified f", "deleted old", "added p"})
	applyCleanly(t, child.Space)
	wantWork(t, WorkApplied, parent, child)
	assert.Equal(t, "the parent's apply", summary(applyCleanly(t, parent.Space).Changes), []string{})
	assert.Equal(t, "files", c.read(), withBoth)
	_, err := parent.Undo(t.Context())
	wantFault(t, err, "planwork.applied_by_other")

	undoCleanly(t, child.Space)
	assert.Equal(t, "after undo", c.read(), withNeither)
	wantWork(t, WorkUnapplied, parent, child)
	applyCleanly(t, parent.Space)
	assert.Equal(t, "what is left", diffOf(t, child, false), []string{"added c", "modified f"})
	assert.Equal(t, "all of it", len(diffOf(t, child, true)), 4)
	applyCleanly(t, child.Space)
	assert.Equal(t, "one after the other", c.read(), withBoth)
	wantWork(t, WorkApplied, parent, child)

	undoCleanly(t, child.Space)
	wantWork(t, WorkApplied, parent)
	undoCleanly(t, parent.Space)
	assert.Equal(t, "after both undos", c.read(), withNeither)
	applyCleanly(t, child.Space)
	assert.Equal(t, "again", c.read(), withBoth)
}

func TestADiamondArrivesOnceInEveryOrder(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"abcd", "dcba", "cadb"} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, files{"f": ten})
			text := "a\n" + ten + "a\n"
			a := c.after("a", files{"f": text, "scratch": "a\n"})
			b := c.after("b", files{"f": "b\n" + ten + "a\n", "scratch": gone}, a)
			sibling := c.after("c", files{"f": "a\n" + ten + "c\n"}, a)
			d, err := c.tryAfter("d", b, sibling)
			assert.NoError(t, err)
			assert.Equal(t, "the join", d.copy.read(), files{"f": "b\n" + ten + "c\n"})
			d.round(files{"f": "bd\n" + ten + "cd\n"})
			c.write(files{"f": swap(ten, "5\n", "mine\n")})

			tasks := []planTask{a, b, sibling, d}
			for _, name := range order + order {
				warnings := pathsByCode(applyCleanly(t, tasks[name-'a'].Space).Warnings)
				if name == 'b' {
					delete(warnings, "planwork.reverts_inherited")
				}
				assert.Equal(t, "warnings", warnings, map[string]string{})
			}
			assert.Equal(t, "files", c.read(), files{"f": "bd\n" + swap(ten, "5\n", "mine\n") + "cd\n"})
			wantWork(t, WorkApplied, tasks...)
		})
	}
}

func TestALongChainOfEditsToOneLine(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": "0\n"})
	chain := []planTask{c.after("1", files{"f": "1\n"})}
	for n := 2; n <= 8; n++ {
		c.write(files{"mine": fmt.Sprintln(n)})
		chain = append(chain, c.after(fmt.Sprint(n), files{"f": fmt.Sprintln(n)}, chain[n-2]))
		if n == 4 {
			applyCleanly(t, chain[1].Space)
		}
	}
	applyCleanly(t, chain[5].Space)
	wantWork(t, WorkApplied, chain[:6]...)
	wantWork(t, WorkUnapplied, chain[6:]...)
	for _, task := range slices.Backward(chain) {
		applyCleanly(t, task.Space)
	}
	assert.Equal(t, "files", c.read(), files{"f": "8\n", "mine": "8\n"})
}

func TestWorkThatConflictsLeavesNoCopy(t *testing.T) {
	t.Parallel()
	for name, sides := range map[string][2]files{
		"f":     {{"f": "one\n"}, {"f": "two\n"}},
		"new":   {{"new": "one\n"}, {"new": "two\n"}},
		"old":   {{"old": gone}, {"old": "two\n"}},
		"d":     {{"d": "a file\n"}, {"d/f": "in a folder\n"}},
		"e/f":   {{"e/f": "in a folder\n"}, {"e": "a file\n"}},
		"image": {{"image": "\x00one"}, {"image": "\x00two"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newRepo(t, files{"f": ten, "old": "old\n", "image": "\x00"})
			one, two := c.after("one", sides[0]), c.after("two", sides[1])
			child, err := c.tryAfter("child", one, two)
			wantDependencyFault(t, err, "planwork.parents_conflict", map[string]string{"parent": "two", "others": "one", "paths": name})
			assert.Equal(t, "a copy", exists(child.copy.root), false)
			applyCleanly(t, one.Space)
			_, err = c.tryAfter("child", one, two)
			wantDependencyFault(t, err, "planwork.parent_conflicts", map[string]string{"parent": "two", "paths": name})
		})
	}
}

func TestTheCallersEditFollowsAFileThatAParentRenames(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	parent := c.after("parent", files{"f": gone, "g": swap(ten, "2\n", "two\n")})
	c.write(files{"f": swap(ten, "2\n", "mine\n")})
	_, err := c.tryAfter("child", parent)
	wantDependencyFault(t, err, "planwork.parent_conflicts", map[string]string{"parent": "parent", "paths": "f"})

	c.write(files{"f": swap(ten, "9\n", "mine\n")})
	child := c.after("child", files{"c": "c\n"}, parent)
	want := files{"g": swap(swap(ten, "2\n", "two\n"), "9\n", "mine\n"), "c": "c\n"}
	assert.Equal(t, "the copy", child.copy.read(), want)
	applyCleanly(t, parent.Space)
	applyCleanly(t, child.Space)
	assert.Equal(t, "files", c.read(), want)
}

func TestAParentThatIsContinuedKeepsItsNewWorkApart(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	parent.round(files{"p": executable + "later\n"})
	second := c.after("second", files{"s": "s\n"}, parent)
	applyCleanly(t, child.Space)
	wantWork(t, WorkUnapplied, parent)
	assert.Equal(t, "what is left of the parent", diffOf(t, parent, false), []string{"modified p"})
	applyCleanly(t, second.Space)
	wantWork(t, WorkApplied, parent, child, second)
	assert.Equal(t, "files", c.read(), files{"f": withBoth["f"], "p": executable + "later\n", "c": "c\n", "s": "s\n"})
}

func TestTheCallersEditsOfAParentsWorkStay(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	parent := c.after("parent", files{"f": swap(ten, "2\n", "parent\n"), "unwanted": "x\n"})
	child := c.after("child", files{"c": "c\n"}, parent)
	applyCleanly(t, parent.Space)
	c.write(files{"f": swap(ten, "2\n", "mine\n"), "unwanted": gone})
	applyCleanly(t, child.Space)
	assert.Equal(t, "files", c.read(), files{"f": swap(ten, "2\n", "mine\n"), "c": "c\n"})
}

func TestAPlanThatIsBackedOutByHandIsUnapplied(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	for _, order := range [][]planTask{{child}, {parent, child}, {parent, child}, {child}} {
		for _, task := range order {
			wantWork(t, WorkUnapplied, task)
			applyCleanly(t, task.Space)
		}
		assert.Equal(t, "files", c.read(), withBoth)
		wantWork(t, WorkApplied, parent, child)
		c.sh("git checkout -- . && git clean -fd")
		wantWork(t, WorkUnapplied, parent, child)
	}
}

func TestAChildThatIsBackedOutAloneIsAppliedAgain(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	applyCleanly(t, parent.Space)
	applyCleanly(t, child.Space)
	c.write(files{"f": swap(swap(ten, "2\n", "parent\n"), "9\n", "mine\n"), "c": gone})
	assert.Equal(t, "what is applied", summary(applyCleanly(t, child.Space).Changes), []string{"added c", "modified f"})
	assert.Equal(t, "f", c.read()["f"], swap(withBoth["f"], "9\n", "mine\n"))
}

func TestWorkThatAChildTakesOutIsNotAppliedAgain(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"01", "10"} {
		c := newRepo(t, files{"f": ten})
		parent := c.after("parent", files{"scratch": "x\n"})
		child := c.after("child", nil, parent)
		assert.Equal(t, "warnings", child.round(files{"scratch": gone}), map[string]string{"planwork.reverts_inherited": "scratch"})
		tasks := []planTask{parent, child}
		for _, i := range order + order {
			applyCleanly(t, tasks[i-'0'].Space)
		}
		assert.Equal(t, "files", c.read(), files{"f": ten})
		wantWork(t, WorkApplied, parent, child)
	}
}

func TestAChildWithNoWorkOfItsOwnFollowsItsParent(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	parent := c.after("parent", files{"p": "p\n"})
	reviewer := c.after("reviewer", nil, parent)
	last := c.after("last", nil, reviewer)
	wantWork(t, WorkUnapplied, reviewer, last)
	applyCleanly(t, parent.Space)
	wantWork(t, WorkNone, reviewer, last, c.after("late", nil, parent))
	undoCleanly(t, parent.Space)
	wantWork(t, WorkUnapplied, reviewer, last)
}

func TestAChildIsSynced(t *testing.T) {
	t.Parallel()
	for _, parentIsApplied := range []bool{false, true} {
		c, parent, child := parentAndChild(t)
		text := ten
		if parentIsApplied {
			applyCleanly(t, parent.Space)
			text = swap(ten, "2\n", "parent\n")
		}
		c.write(files{"f": swap(text, "9\n", "mine\n"), "mine": "mine\n"})
		assert.Equal(t, "conflicts", syncCopy(t, child.Space).Conflicts, nil)
		want := files{"f": swap(withBoth["f"], "9\n", "mine\n"), "p": withBoth["p"], "c": "c\n", "mine": "mine\n"}
		assert.Equal(t, "the copy", child.copy.read(), want)
		wantChanges(t, child.Space, "added c", "modified f")
		if parentIsApplied {
			undoCleanly(t, parent.Space)
		}
		applyCleanly(t, child.Space)
		assert.Equal(t, "files", c.read(), want)
		wantWork(t, WorkApplied, parent, child)
	}
}

func TestAChildResolvesItsParentsConflictWithTheCaller(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	c.write(files{"f": swap(ten, "2\n", "mine\n")})
	outcome, err := child.Apply(t.Context(), ApplyOptions{})
	assert.NoError(t, err)
	assert.Equal(t, "conflicts", outcome.Conflicts, []string{"f"})
	wantWork(t, WorkUnapplied, parent, child)
	assert.Equal(t, "conflicts", syncCopy(t, child.Space).Conflicts, []string{"f"})
	child.round(files{"f": swap(ten, "2\n", "resolved\n")})
	last := c.after("last", files{"l": "l\n"}, child)
	for _, task := range []planTask{last, parent, child} {
		applyCleanly(t, task.Space)
	}
	assert.Equal(t, "f", c.read()["f"], swap(ten, "2\n", "resolved\n"))
	wantWork(t, WorkApplied, parent, child, last)
}

func TestAParentIsSyncedAfterItsChildWasApplied(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	applyCleanly(t, child.Space)
	assert.Equal(t, "conflicts", syncCopy(t, parent.Space).Conflicts, nil)
	assert.Equal(t, "the parent's copy", parent.copy.read(), withBoth)
	wantWork(t, WorkApplied, parent, child)
	undoCleanly(t, child.Space)
	wantWork(t, WorkUnapplied, parent, child)
	applyCleanly(t, child.Space)
	assert.Equal(t, "files", c.read(), withBoth)
}

func TestWhatASetupMakesIsNoWorkInAPlan(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"f": ten})
	var parents []planTask
	for _, name := range []string{"parent", "child"} {
		task, err := c.tryAfter(name, parents...)
		assert.NoError(t, err)
		task.copy.write(files{"made": name})
		task.round(files{name: "work\n"})
		wantChanges(t, task.Space, "added "+name)
		parents = []planTask{task}
	}
	applyCleanly(t, parents[0].Space)
	assert.Equal(t, "files", c.read(), files{"f": ten, "parent": "work\n", "child": "work\n"})
}

func TestLeavingTheStartingCommitLosesNoWorkUnseen(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	child.copy.sh("git checkout -f main && git clean -fd")
	_, err := child.Apply(t.Context(), ApplyOptions{})
	wantFault(t, err, "workspace.takes_back")
	wantWork(t, WorkUnapplied, parent)
	_, err = c.tryAfter("last", child)
	wantDependencyFault(t, err, "planwork.parent_takes_back", map[string]string{"parent": "child", "paths": "f, old, p"})
}

func TestALayerThatMarkersCannotBringStaysUnapplied(t *testing.T) {
	t.Parallel()
	c := newRepo(t, files{"image": "\x00"})
	parent := c.after("parent", files{"image": "\x00parent"})
	child := c.after("child", files{"c": "c\n"}, parent)
	c.write(files{"image": "\x00mine"})
	outcome, err := child.Apply(t.Context(), ApplyOptions{Markers: true})
	assert.NoError(t, err)
	assert.Equal(t, "unmarked", outcome.Unmarked, []string{"image"})
	wantWork(t, WorkUnapplied, parent, child)
	c.write(files{"image": "\x00"})
	applyCleanly(t, child.Space)
	assert.Equal(t, "files", c.read(), files{"image": "\x00parent", "c": "c\n"})
	wantWork(t, WorkApplied, parent, child)
}

func TestAPlanOutlivesTheTasksThatAreDiscardedOrRemoved(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	sibling := c.after("sibling", files{"s": "s\n"}, parent)
	applyCleanly(t, child.Space)
	assert.NoError(t, child.Discard(t.Context()))
	undoCleanly(t, child.Space)
	wantWork(t, WorkUnapplied, parent)
	applyCleanly(t, child.Space)
	assert.NoError(t, child.Remove(t.Context()))
	wantWork(t, WorkApplied, parent)
	assert.NoError(t, parent.Discard(t.Context()))
	assert.Equal(t, "the sibling's apply", summary(applyCleanly(t, sibling.Space).Changes), []string{"added s"})

	c, parent, child = parentAndChild(t)
	assert.NoError(t, parent.Discard(t.Context()))
	assert.Equal(t, "warnings", pathsByCode(applyCleanly(t, child.Space).Warnings), map[string]string{"planwork.brings_discarded": "parent"})
	undoCleanly(t, child.Space)
	assert.NoError(t, parent.Remove(t.Context()))
	applyCleanly(t, child.Space)
	assert.Equal(t, "with no parent left", c.read(), withBoth)
	wantWork(t, WorkApplied, child)
}

func TestAKilledApplyOfAChildCountsForBothOrForNeither(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	for n := 0; killedAt(child.Space, n, func(s Space) { _, _ = s.Apply(context.Background(), ApplyOptions{}) }); n++ {
		assert.NoError(t, parent.RollBackKilledMerge(t.Context()))
		if child.Work() == WorkApplied {
			wantWork(t, WorkApplied, parent)
			undoCleanly(t, child.Space)
		}
		assert.Equal(t, "files", c.read(), withNeither)
		assert.Equal(t, "the parent's work", parent.Work(), WorkUnapplied)
	}
	assert.Equal(t, "in the end", c.read(), withBoth)
}

func TestACopyThatWasCutShortIsMadeAfresh(t *testing.T) {
	t.Parallel()
	c, _, child := parentAndChild(t)
	s := c.space(".", true)
	s.TaskID = "last"
	for n := 0; killedAt(s, n, func(s Space) { _, _ = s.CreateAfter(context.Background(), []Space{child.Space}) }); n += 2 {
		assert.Equal(t, "the caller's files", c.read(), withNeither)
	}
	assert.Equal(t, "the copy", c.at(s.Root()).read(), withBoth)
}

func TestPatchesOfAPlanRepeatNothing(t *testing.T) {
	t.Parallel()
	c, parent, child := parentAndChild(t)
	var shown Shown
	for _, task := range []planTask{parent, child} {
		patch, _, err := task.DiffAfter(t.Context(), false, &shown)
		assert.NoError(t, err)
		c.gitWithInput(string(patch), "apply")
	}
	assert.Equal(t, "files", c.read(), withBoth)
}
