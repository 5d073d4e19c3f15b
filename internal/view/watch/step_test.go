package watch

import (
	"fmt"
	"testing"

	tea "charm.land/bubbletea/v2"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func (f *fixture) Step(id string, n int) (*api.FullStep, error) {
	step := api.FullStep{Step: f.log[n-1], StepDetail: api.NewStepDetail("command: make", fmt.Sprintf("\x1b[2Jprinted by %d", n))}
	step.TaskID = id
	return &step, nil
}

func TestAPageShowsARunningCommandAndEachCallInFull(t *testing.T) {
	task := runningTask(1, "build")
	task.Activity = &api.Activity{Calls: []api.Step{{LastLines: []string{"compiling\x1b[2J a.c"}}}}
	f := newFixture(t, "en", task)
	f.press(tea.KeyEnter, "o")
	f.assertShows(`\| compiling a.c`, "no tool call yet")
	f.log = []api.Step{{N: 1, Kind: "tool", Tool: "bash"}, {N: 2, Kind: "text", Text: "thinking aloud"}, {N: 3, Kind: "tool", Tool: "bash"}}
	f.refresh()
	f.press("o")
	f.assertShows("command: make", "printed by 3", "earlier call")
	f.press("[[")
	f.assertShows("printed by 1")
	f.press("]")
	f.assertShows("printed by 3")
	f.press(tea.KeyEscape)
	f.assertShows("thinking aloud")
}

func TestATextTakesFilesAndKeepsThemIfItIsRefused(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "build"))
	attach := tea.KeyPressMsg{Code: 'o', Mod: tea.ModCtrl}
	f.press("s", "look")
	f.send(attach)
	f.press("'my shot.png' ", tea.KeyEnter)
	f.send(attach)
	f.press("not this", tea.KeyEscape)
	f.assertShows(`attached: my shot.png\]`, "> look")
	f.commandErr = api.Usage("attach.blank")
	f.press(tea.KeyEnter, "s", tea.KeyEnter)
	f.assertSent("send task_a_1 look", "send task_a_1 look")
	assert.Equal(t, "files", api.NamesOf(f.sentFiles), []string{"my shot.png"})
	f.press("s", tea.KeyEscape, "s", tea.KeyEnter)
	assert.Equal(t, "files after giving up", len(f.sentFiles), 0)
}
