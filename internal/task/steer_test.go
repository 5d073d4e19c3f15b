package task

import (
	"slices"
	"strings"

	"pgregory.net/rapid"

	"de-run/internal/api"
)

// steerWorld is the world's account of steered text.
type steerWorld struct {
	// inSession has the text that the engine was given, and that the model is not known to have seen.
	inSession []Steer
	// jobWithdraws is what the job was started to take back, which is all that it knows of.
	jobWithdraws []string
}

func (w *world) steerCommand(text string) Event {
	commanded := w.command(api.Send, text).(Commanded)
	commanded.Steer = true
	return commanded
}

// oldestSteers names the first of the texts that the model may yet see.
func (w *world) oldestSteers(count int) (ids []string) {
	for _, steer := range w.inSession[:count] {
		ids = append(ids, steer.ID)
	}
	return ids
}

// drawSeen lets a report say that the model has seen some of the steered text.
func drawSeen(t *rapid.T, w *world, event Event) Event {
	if len(w.inSession) == 0 || !w.state.RoundOpen || w.state.Round.Retest {
		return event
	}
	seen := w.oldestSteers(rapid.IntRange(0, len(w.inSession)).Draw(t, "seen"))
	switch e := event.(type) {
	case Progressed:
		e.Report.SeenSteers = seen
		return e
	case Finished:
		e.Report.SeenSteers = seen
		return e
	}
	return event
}

func (w *world) observeSteers(event Event) {
	var seen, withdrawn []string
	switch e := event.(type) {
	case Progressed:
		seen = e.Report.SeenSteers
	case Finished:
		seen = e.Report.SeenSteers
	case Prepared:
		withdrawn = w.jobWithdraws
	}
	for _, t := range w.texts {
		if slices.Contains(seen, t.steerID) {
			t.sent++
			w.need(t.sent == 1, "%s is seen twice", t.words)
		}
	}
	gone := slices.Concat(seen, withdrawn)
	w.inSession = slices.DeleteFunc(w.inSession, func(steer Steer) bool { return slices.Contains(gone, steer.ID) })
}

func (w *world) giveSteer(steer Steer) {
	w.need(w.doing(Submit{}) && !w.stopping, "%s is given to no round, or to one that is being stopped", steer.Text)
	w.need(!w.state.cannotSteer, "%s is given to an engine that cannot take it", steer.Text)
	w.inSession = append(w.inSession, steer)
}

// confirmSteer takes text for the work under way, which is not the caller's word for anything that was held.
func (w *world) confirmSteer(c api.Command, r api.Receipt) {
	w.need(c.Steer && r.Status == api.Running && !r.Interrupted && r.Dropped == nil, "steering disturbs the task: %+v", r)
	isRepeat := slices.ContainsFunc(w.texts, func(t *text) bool { return t.words == c.Text })
	if !isRepeat {
		w.texts = append(w.texts, &text{words: c.Text, steerID: c.ID})
	}
	// Only a check that was recovered can be at work after a cancel.
	if w.cancelled {
		w.accept(api.Command{})
	}
}

func (w *world) needNoUnseenSteer() {
	for _, t := range w.texts {
		w.need(t.steerID == "" || t.sent > 0 || t.given || t.held, "a round is ok before the model has seen %s", t.words)
	}
}

// describeSteers shows the steered text that is pending.
func describeSteers(s *State) string {
	if texts := s.pendingFrom(Steered); texts != nil {
		return ", unseen " + strings.Join(texts, " ")
	}
	return ""
}
