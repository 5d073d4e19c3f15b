package task

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

var copyGone = api.Fail(api.KindWorkspace, "workspace.worktree_gone")

// copyWorld is the world's account of the task's copy.
type copyWorld struct {
	// jobSyncs is the sync that was due when the job started, which is all that the job knows of.
	jobSyncs   string
	hasMarkers bool
	// justSynced holds for the one step in which a sync has merged the files.
	justSynced bool
	// answerStands means that the last recorded round had a complete answer, which at most its check refused.
	answerStands bool
	retests      int
}

func (w *world) syncCommand(verb api.Verb, text string) Event {
	commanded := w.command(verb, text).(Commanded)
	commanded.Sync = true
	return commanded
}

func (w *world) copyReport() CopyReport {
	if w.hasMarkers {
		return CopyReport{Unresolved: []string{"a.txt"}}
	}
	return CopyReport{}
}

// synced ends a sync as clean, marked, unmarked or refused.
func (w *world) synced(outcome string) Synced {
	synced := Synced{CommandID: w.jobSyncs}
	switch outcome {
	case "marked":
		w.hasMarkers = true
	case "unmarked":
		synced.Unmarked = []string{"b.png"}
	case "refused":
		synced.Fault = api.Fail(api.KindWorkspace, "workspace.takes_back")
		return synced
	}
	synced.Copy = w.copyReport()
	return synced
}

func (w *world) observeSync(e Synced) {
	w.need(e.CommandID != "", "a job syncs unasked")
	w.justSynced = e.Fault == nil
	for _, t := range w.texts {
		goesNext := strings.Contains(w.state.Pending[0].Text+w.state.cancelledPrompt(), t.words)
		if goesNext && w.state.SyncDue() == e.CommandID {
			t.awaitsSync = false
		}
	}
}

func (w *world) needSynced(prompt Prompt) {
	w.need(prompt.SyncDue == "", "a prompt goes out with its sync still due")
	for _, t := range w.texts {
		w.need(!t.awaitsSync || !strings.Contains(prompt.Text, t.words), "%s goes out before its sync", t.words)
	}
}

// noticeRetest finds a round that opens with no Submit, and so goes by the answer of the round before.
func (w *world) noticeRetest(effects []Effect) {
	opensRound := (w.justSynced || w.justRechecked) && w.state.Round.N > w.recorded
	answerStands := w.answerStands || w.justRechecked && w.answerWasChecked
	w.justSynced = false
	w.justRechecked = false
	if opensRound && !slices.Contains(effects, Effect(Submit{})) {
		w.need(answerStands, "the model is spared a round, though its work is unfinished")
		w.retests++
		w.forgetShared()
		w.report = Report{Ending: Answered, Answer: w.state.Round.Report.Answer}
		w.taken = true
		w.passed = false
		w.own = nil
	}
}

func TestAWarningLastsAsLongAsItsKind(t *testing.T) {
	w := newWorld(t, api.Spec{Options: api.Options{Timeout: 900, Worktree: true}}, "FIRST")
	model := api.NewMessage("model")
	round := func(fromEngine, fromCopy []api.Message) {
		w.step(Prepared{Session: "ses", Placement: Placement{Model: ownModel}, Warnings: []api.Message{model}})
		finished := w.finished("answer")
		finished.Report.Warnings = fromEngine
		finished.Copy.Warnings = fromCopy
		w.step(finished)
	}
	command := api.NewMessage("command")
	ignored := api.NewMessage("ignored")
	round([]api.Message{command}, []api.Message{ignored})
	assert.Equal(t, "after one round", w.state.AllWarnings(), []api.Message{model, command, ignored})
	w.step(w.command(api.Send, "B"))
	round(nil, nil)
	assert.Equal(t, "after a round with nothing new", w.state.AllWarnings(), []api.Message{command, model})
}
