package watch

import (
	"testing"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func endedTask() api.Task {
	t := runningTask(1, "fix")
	t.Status = api.OK
	return t
}

func TestWorkIsAppliedUndoneAndDiscardedOnlyAfterAYes(t *testing.T) {
	f := newFixture(t, "en", endedTask())
	f.assertShows("p apply  m sync  u undo  x discard  q quit")
	f.press("pn", "u", tea.KeyEscape, "xn")
	f.assertSent()

	f.press("py")
	f.assertShows("applied task_a_1: M a")
	f.press("uy")
	f.assertShows("took back the work of task_a_1.* M a")
	f.press("xy")
	f.assertShows("discarded the worktree")
	f.assertSent("apply task_a_1", "undo task_a_1", "discard task_a_1")

	f.commandErr = api.Usage("task.still_live", "task", "task_a_1")
	f.press("py")
	f.assertShows("has not ended")
}

func TestASyncIsSentOnlyAfterAYes(t *testing.T) {
	f := newFixture(t, "en", endedTask())
	f.press("mn")
	f.assertSent()
	f.press("my")
	f.assertSent("sync task_a_1")
}

func TestTheKeysFitANarrowScreenInBothLanguages(t *testing.T) {
	for _, lang := range []string{"en", "zh"} {
		for _, task := range []api.Task{endedTask(), runningTask(1, "fix")} {
			assert.Lacks(t, newFixture(t, lang, task).screen(), "…")
		}
	}
}

func TestADiffOpensAtItsTopAndOutlastsARefresh(t *testing.T) {
	f := newFixture(t, "en", endedTask())
	f.log = []api.Step{{N: 1, Kind: "text", Text: "a step"}}
	f.press("d")
	f.refresh()
	f.assertShows(`-old\n\+new\n`)
	assert.Lacks(t, f.screen(), "+last", "a step", "already applied")
	f.press("G")
	f.assertShows(`\+last`)
	f.press(tea.KeyEscape)
	f.assertShows("a step")

	f.press("dpy")
	assert.Lacks(t, f.screen(), "-old")
	f.press("d")
	f.assertShows("already applied", "-old")
}
