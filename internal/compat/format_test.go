//go:build unix

package compat

import (
	"encoding/json"
	"strings"
	"testing"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestATaskWithNoNewOptionLeavesTheFolderOpenToTheRelease(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		u := r.restore(t, today)
		released := u.query(stateDatabase, "PRAGMA user_version")
		u.must("de-run --wait --check true --prompt " + prompt(testkit.Bash("echo new >new.txt"), testkit.Say("done")))
		u.must("de-run recover crashed; de-run cancel held")
		assert.Equal(t, "the format, which a key that every task stores would raise", u.query(stateDatabase, "PRAGMA user_version"), released)
	})
}

func TestANewCopyShutsTheFirstReleaseOut(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		u := r.restore(t, today)
		u.must("de-run --wait --worktree --prompt " + prompt(testkit.Say("done")))
		assert.Equal(t, "the format", u.query(stateDatabase, "PRAGMA user_version"), []string{"2"})
	})
}

func TestATaskOfALaterReleaseIsShownAndLeftAlone(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		u := r.restore(t, today)
		const later = ` WHERE name IN ('unapplied', 'applied', 'checking')`
		u.load(stateDatabase, `UPDATE tasks SET state = json_set(state, '$.spec.future', true)`+later)
		stored := func() []string {
			return append(u.query(stateDatabase, "SELECT state FROM tasks"+later), u.must(callersFiles().Command), u.must(copiesLeft().Command))
		}
		before := stored()

		for _, command := range []string{"send unapplied more", "cancel unapplied", "diff unapplied", "apply unapplied", "discard unapplied", "recover checking"} {
			refused := u.shell("de-run " + command)
			if refused.exit != 2 || !strings.Contains(refused.stdout+refused.stderr, `"future"`) {
				t.Errorf("`de-run %s` was not refused for its unknown key: %+v", command, refused)
			}
		}
		u.must("de-run list; de-run log unapplied; de-run result unapplied")
		// The engine stays warm after this, so the wait below meets a live supervisor.
		u.must("de-run recover")
		var snapshot struct{ Tasks []struct{ Status string } }
		assert.NoError(t, json.Unmarshal([]byte(u.shell("de-run wait checking asking --json").stdout), &snapshot))
		assert.Equal(t, "the later task, and another that crashed", snapshot.Tasks, []struct{ Status string }{{"orphaned"}, {"failed"}})
		u.must("de-run clean --older-than 0")
		assert.Equal(t, "states, files and copies", stored(), before)
	})
}
