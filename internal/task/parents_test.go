package task

import (
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

const parentsAnswers = " [answers]"

var parentHasFailed = PrepareFailed{api.Fail(api.KindDependency, parentFailed)}

// planWorld is the world's account of what a child has had from its parents.
type planWorld struct {
	wasHandedOver bool
	// answersTaken means that the parents' answers have been submitted.
	answersTaken bool
}

func (w *world) observeHandover() {
	w.need(!w.wasHandedOver, "the parents hand over twice")
	w.wasHandedOver = !w.stopping
}

// needParentsAnswers holds that the answers go out once, with the task's first prompt.
func (w *world) needParentsAnswers(prompt Prompt) {
	isChild := len(w.state.Spec.After) > 0
	w.need(w.wasHandedOver == isChild, "a prompt goes out before the parents are ok")
	want := 0
	if isChild && strings.Contains(prompt.Text, w.texts[0].words) {
		want = 1
		w.answersTaken = true
	}
	w.need(strings.Count(prompt.Text, parentsAnswers) == want, "want the parents' answers %d times in %q", want, prompt.Text)
	w.need(w.answersTaken == isChild, "a prompt goes out before the parents' answers")
}

func (w *world) inspectPlan() {
	s := &w.state
	stillWaits := len(s.Spec.After) > 0 && !w.wasHandedOver
	w.need(s.AwaitsParents == stillWaits, "the state and the world disagree about the parents")
	if stillWaits {
		w.need(!s.HasSlot && !s.HoldsLocks && !s.IsWorking() && s.Round.N == 0, "a child that waits holds something, or is on the clock")
		w.need(s.Status() != api.Queued || s.Blocked().Kind == api.BlockedByParents, "a child that waits gives another reason")
	}
}

func TestADependencyFaultNamesItsOriginAndARetryThatMendsIt(t *testing.T) {
	ended := func(id string, outcome api.Status, fault *api.Fault) *State {
		return &State{ID: id, Stage: Ended, Outcome: outcome, Fault: fault}
	}
	below := func(id string, parent *State, otherParents ...string) *State {
		child := &State{ID: id, Spec: api.Spec{Options: api.Options{After: append(otherParents, parent.ID)}}}
		return ended(id, api.Failed, DependencyFault(child, parent))
	}
	failed := ended("task_a_1", api.Failed, api.Fail(api.KindCheck, "task.check"))
	cancelled := ended("task_a_1", api.Cancelled, nil)
	discarded := ended("task_a_1", api.Cancelled, nil)
	discarded.Discarded = true
	for name, c := range map[string]struct {
		child      *State
		code, also string
	}{
		"a failure":                  {below("task_a_2", failed), parentFailed, ""},
		"two below a failure":        {below("task_a_3", below("task_a_2", failed)), parentFailed, ""},
		"a cancel":                   {below("task_a_2", cancelled), parentLeft, "task_a_1"},
		"two below a cancel":         {below("task_a_3", below("task_a_2", cancelled)), parentLeft, "task_a_1"},
		"one of several cancels":     {below("task_a_4", cancelled, "task_a_2", "task_a_3"), parentLeft, "task_a_1-3"},
		"a budget":                   {below("task_a_2", ended("task_a_1", api.Incomplete, api.Fail(api.KindBudget, "task.max_steps"))), parentLeft, "task_a_1"},
		"another run":                {below("task_b_1", failed), parentLeft, "task_a_1"},
		"several in another run":     {below("task_b_1", failed, "task_a_2", "task_a_3", "task_a_5"), parentLeft, "task_a_1-3"},
		"through two runs":           {below("task_c_1", below("task_b_2", below("task_b_1", failed))), parentLeft, "task_a_1 run_b"},
		"a chain in another run":     {below("task_b_1", below("task_a_2", failed)), parentLeft, "run_a"},
		"two below a discarded task": {below("task_a_3", below("task_a_2", discarded)), parentGone, ""},
	} {
		fault := c.child.Fault
		assert.Equal(t, name, []any{fault.Kind, fault.Code, fault.Args["parent"], fault.Args["also"]}, []any{api.KindDependency, c.code, "task_a_1", c.also})
		assert.Equal(t, name+": a retry of its run is enough", c.child.IsWorthRetrying(), c.code == parentFailed)
	}
}
