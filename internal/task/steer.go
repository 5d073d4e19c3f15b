package task

import (
	"slices"

	"de-run/internal/api"
)

// This file follows the text of `send --steer`. Such text is pending until the driver reports that the model has seen it.
// What a round leaves unseen is taken back from the session, and goes with the next prompt.

// SteerNotice follows steered text. Without it a model may only acknowledge the text, and that would pass for its answer.
const SteerNotice = "\n\n(This came while you were working. Follow it, go on with the task, and end with your whole final answer.)"

// Steer hands text to the open round, for the model's next step. It stops nothing and starts nothing.
type Steer struct {
	ID, Text string
	Files    []api.Attachment
}

func (Steer) effect() {}

func (p Prompt) isSteered() bool { return p.Source == Steered }

// steer takes text for a task at work. A check has no step for it, so the text then waits for the check's end.
func (m *machine) steer(command api.Command) api.Receipt {
	if fault := m.refuseUnseenPicture(command.Files); fault != nil {
		return api.Receipt{Fault: fault}
	}
	place := m.placeForSteer()
	// A caller who is not sure that its text was taken repeats it.
	isRepeat := place > 0 && m.Pending[place-1].isSteered() && m.Pending[place-1].Text == command.Text
	if isRepeat && slices.Equal(m.Pending[place-1].Files, command.Files) {
		return api.Receipt{Steered: true}
	}
	prompt := Prompt{Text: command.Text, Source: Steered, SteerID: command.ID, Files: command.Files}
	m.Pending = slices.Insert(slices.Clone(m.Pending), place, prompt)
	switch {
	case m.Stage == Checking:
	case m.cannotSteer:
		m.warn([]api.Message{api.NewMessage("steer.after_turn")})
	default:
		m.UnseenSteers = append(slices.Clip(m.UnseenSteers), command.ID)
		m.emit(Steer{ID: command.ID, Text: command.Text, Files: command.Files})
	}
	return api.Receipt{Steered: true}
}

// placeForSteer is the index in Pending after all text that is about the work under way, and so before the follow-ups.
func (m *machine) placeForSteer() (place int) {
	if m.refusalHasReason {
		place = 1
	}
	for i, prompt := range m.Pending {
		if prompt.Source != FollowUp {
			place = i + 1
		}
	}
	return place
}

// noteSeenSteers is stored at once, since a recovery that cannot read the round would send the text again.
func (m *machine) noteSeenSteers(ids []string) {
	wasSeen := func(id string) bool { return slices.Contains(ids, id) }
	if !slices.ContainsFunc(m.UnseenSteers, wasSeen) {
		return
	}
	for _, prompt := range m.Pending {
		if wasSeen(prompt.SteerID) {
			m.noteSent(prompt.Files)
		}
	}
	m.UnseenSteers = slices.DeleteFunc(slices.Clone(m.UnseenSteers), wasSeen)
	m.Pending = slices.DeleteFunc(slices.Clone(m.Pending), func(prompt Prompt) bool { return wasSeen(prompt.SteerID) })
	m.emit(Save{})
}

func (s *State) hasSteeredText() bool { return slices.ContainsFunc(s.Pending, Prompt.isSteered) }

// goOnWithSteeredText closes a round whose answer does not count, because the model gave it without the steered text.
func (m *machine) goOnWithSteeredText() {
	m.record(api.Interrupted, nil)
	m.enter(Preparing, Prepare{})
}

// goOnAfterCheck tells the model of a failed check too, whatever tries it had left: the steered text begins new ones.
func (m *machine) goOnAfterCheck(check api.Check) {
	// A send that a recovery has kept goes first. The check's output would then be a round of its own, past --rounds.
	goesWithSteeredText := m.Pending[0].isSteered()
	if check.ExitCode != 0 && goesWithSteeredText {
		m.runFirst(fixPrompt(check, m.StopReason == byTimeout))
	}
	m.goOnWithSteeredText()
}

// withSteeredText adds to a prompt the steered text that is next in Pending. The round is then the caller's, as after a send.
func (m *machine) withSteeredText(prompt Prompt) Prompt {
	texts := []string{prompt.Text}
	for len(m.Pending) > 0 && m.Pending[0].isSteered() {
		texts = append(texts, m.Pending[0].Text)
		m.Pending = m.Pending[1:]
	}
	if len(texts) == 1 && !prompt.isSteered() {
		return prompt
	}
	prompt.Text = joinPrompts(texts)
	prompt.Source = CallerPrompt
	prompt.SteerID = ""
	prompt.EndsInSteer = true
	return prompt
}

// makeSteersPrompts lets a send treat steered text as it does any prompt that the model has not seen.
// The text of an orphan's open round stays as it is, since recovery may find that it was seen.
func (m *machine) makeSteersPrompts() {
	if m.RoundOpen {
		return
	}
	m.Pending = slices.Clone(m.Pending)
	for i, prompt := range m.Pending {
		if prompt.isSteered() {
			m.Pending[i].Source = CallerPrompt
		}
	}
}

func (s *State) steeredPrompts() []Prompt {
	return slices.DeleteFunc(slices.Clone(s.Pending), func(prompt Prompt) bool { return !prompt.isSteered() })
}
