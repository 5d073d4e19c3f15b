package opencode

import (
	"context"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// The tools that ask the user's leave to change agents. Each takes any answer but exactly "No" for a yes.
const (
	toolPlanEnter = "plan_enter"
	toolPlanExit  = "plan_exit"
)

// question is one of an ask's questions.
type question struct {
	Question string
	Options  []struct{ Label string }
	// Custom is false if the answer must be the label of an option. The engine does not check that.
	Custom *bool
}

func (q question) takesOnlyLabels() bool { return q.Custom != nil && !*q.Custom }

func (q question) labels() (labels []string) {
	for _, option := range q.Options {
		labels = append(labels, option.Label)
	}
	return labels
}

// answerWith returns the text as the engine must get it, and whether the question takes it.
func (q question) answerWith(text string) (answer string, fits bool) {
	if !q.takesOnlyLabels() {
		return text, true
	}
	return task.MatchOption(q.labels(), text)
}

// answersWith is nil unless every question takes the text.
func (a ask) answersWith(text string) (answers [][]string) {
	for _, q := range a.Questions {
		answer, fits := q.answerWith(text)
		if !fits {
			return nil
		}
		answers = append(answers, []string{answer})
	}
	return answers
}

// describeQuestions lists as options only what all the questions take, since one answer goes to them all.
func describeQuestions(a ask) api.Ask {
	described := api.Ask{Kind: api.AskQuestion, Options: []string{}}
	var texts []string
	for _, q := range a.Questions {
		texts = append(texts, q.Question)
		described.OnlyOptions = described.OnlyOptions || q.takesOnlyLabels()
		described.Options = append(described.Options, q.labels()...)
	}
	described.Text = strings.Join(texts, "\n")
	described.Options = slices.DeleteFunc(described.Options, func(label string) bool { return a.answersWith(label) == nil })
	return described
}

// limitPlanAnswers has a plan tool's question take only its labels, whatever the question says of itself.
func (t *transcript) limitPlanAnswers(a ask) {
	for _, it := range t.items {
		isPlanCall := it.Tool == toolPlanEnter || it.Tool == toolPlanExit
		if !isPlanCall || it.callID != a.Tool.CallID || it.hasEnded() {
			continue
		}
		for i := range a.Questions {
			a.Questions[i].Custom = new(false)
		}
	}
}

// answerQuestion rejects a question that is refused, or that does not take the text. Any reply could pass for a yes.
func (r *round) answerQuestion(ctx context.Context, a ask, answer task.Respond) error {
	answers := a.answersWith(answer.Text)
	if answer.RefusesQuestion || answers == nil {
		return r.server.post(ctx, "/question/"+a.ID+"/reject", r.session.dirs.Dir, nil, nil)
	}
	body := struct {
		Answers [][]string `json:"answers"`
	}{Answers: answers}
	return r.server.post(ctx, "/question/"+a.ID+"/reply", r.session.dirs.Dir, body, nil)
}

// hasRefusedPlan reports whether the message asked for leave to carry a plan out, and did not get it.
func (m *message) hasRefusedPlan() bool {
	return slices.ContainsFunc(m.items, func(it *item) bool { return it.Tool == toolPlanExit && it.hasEnded() && it.State != stepCompleted })
}
