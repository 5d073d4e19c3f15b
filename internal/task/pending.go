package task

import (
	"cmp"
	"slices"

	"de-run/internal/api"
)

func (m *machine) promptOf(command api.Command, source Source) Prompt {
	prompt := Prompt{Text: cmp.Or(command.Text, goOnAfterSync), Source: source, Files: command.Files}
	if command.Sync && m.Spec.Worktree {
		prompt.SyncDue = command.ID
	}
	return prompt
}

// replacePending makes the command's text all that is pending, and returns the follow-ups that were. A caller's
// prompt that the model has not seen yet goes with it, since a correction means little without the task.
func (m *machine) replacePending(command api.Command) (dropped []string) {
	m.makeSteersPrompts()
	next := m.promptOf(command, CallerPrompt)
	prompts := m.unsentPrompts()
	// A caller who is not sure that its send was taken repeats it.
	isRepeat := len(prompts) > 0 && prompts[len(prompts)-1] == next.Text
	addsNothing := len(prompts) > 0 && command.Text == ""
	if !isRepeat && !addsNothing {
		prompts = append(prompts, next.Text)
	}
	next.Text = joinPrompts(prompts)
	next.Files = joinFiles(m.unsentFiles(), next.Files)
	next.SyncDue = cmp.Or(next.SyncDue, m.syncOfPendingPrompts(), m.syncOfCancelledText())
	m.keepUntoldMerge()
	dropped = m.pendingFrom(FollowUp)
	m.Pending = append(m.steeredPrompts(), next)
	m.forgetCancelledPrompt()
	m.changeOptions(command.Changes)
	return dropped
}

func (m *machine) forgetCancelledPrompt() {
	m.CancelledPrompt = ""
	m.CancelledFiles = nil
	m.CancelledSync = ""
}

func (m *machine) appendFollowUp(command api.Command) {
	prompt := m.promptOf(command, FollowUp)
	prompt.Changes = command.Changes
	m.Pending = append(slices.Clip(m.Pending), prompt)
}

// takeNextPrompt never gives a cancelled prompt a round of its own: it goes with the follow-up that overrides it.
func (m *machine) takeNextPrompt() Prompt {
	prompt := m.Pending[0]
	prompt.Files = m.NextFiles()
	cancelled := m.cancelledPrompt()
	m.Pending = m.Pending[1:]
	followsCancelled := cancelled != "" && prompt.takesCancelledPrompt()
	prompt = m.withSteeredText(prompt)
	prompt.Merge = cmp.Or(prompt.Merge, m.UntoldMerge)
	m.UntoldMerge = nil
	m.CancelledSync = m.syncOfCancelledText()
	if !followsCancelled {
		return prompt
	}
	m.forgetCancelledPrompt()
	prompt.Text = joinPrompts([]string{cancelled, prompt.Text})
	prompt.Source = CallerPrompt
	return prompt
}

func (p Prompt) takesCancelledPrompt() bool { return p.Source == FollowUp || p.isSteered() }

// dropPending clears the pending text, and returns the steered text and the follow-ups that were in it.
// A caller's prompt is set aside, or a later "continue" would have nothing to continue.
func (m *machine) dropPending() (dropped []string) {
	unsent := joinPrompts(m.unsentPrompts())
	m.CancelledFiles = m.unsentFiles()
	m.CancelledSync = cmp.Or(m.CancelledSync, m.syncOfPendingPrompts())
	m.keepUntoldMerge()
	if m.Round.N == 0 {
		m.Round.Prompt = Prompt{Text: unsent, Source: CallerPrompt}
	} else {
		m.CancelledPrompt = unsent
	}
	dropped = slices.Concat(m.pendingFrom(Steered), m.pendingFrom(FollowUp))
	m.Pending = nil
	m.SyncFailed = false
	return dropped
}

// cancelledPrompt is the caller's prompt that a cancel kept from going out, or "".
// Before the first round it is kept as the round's prompt, as the first release did too.
func (s *State) cancelledPrompt() string {
	if s.Round.N == 0 && len(s.pendingFrom(CallerPrompt)) == 0 {
		return s.Round.Prompt.Text
	}
	return s.CancelledPrompt
}

// syncOfPendingPrompts is the first sync that is due before a pending prompt of the caller's, or "".
func (s *State) syncOfPendingPrompts() string {
	for _, prompt := range s.Pending {
		if prompt.Source == CallerPrompt && prompt.SyncDue != "" {
			return prompt.SyncDue
		}
	}
	return ""
}

// syncOfCancelledText is empty for a cancelled sync that had no text. Nothing waits for that one, so only a retry takes it up.
func (s *State) syncOfCancelledText() string {
	if s.cancelledPrompt() == "" {
		return ""
	}
	return s.CancelledSync
}

// keepUntoldMerge comes before the pending prompts are dropped, since the files stay merged.
func (m *machine) keepUntoldMerge() {
	for _, prompt := range m.Pending {
		m.UntoldMerge = cmp.Or(prompt.Merge, m.UntoldMerge)
	}
}

// unsentPrompts are the caller's prompts that the model has not seen, oldest first.
func (s *State) unsentPrompts() []string {
	prompts := s.pendingFrom(CallerPrompt)
	if cancelled := s.cancelledPrompt(); cancelled != "" {
		// Recovery may have handed back a prompt from before the cancel.
		prompts = append(prompts, cancelled)
	}
	return prompts
}

func (s *State) pendingFrom(source Source) (texts []string) {
	for _, prompt := range s.Pending {
		isCallersText := prompt.Text != goOnAfterSync
		if prompt.Source == source && isCallersText {
			texts = append(texts, prompt.Text)
		}
	}
	return texts
}

// CallersPendingText is the pending text without the prompts that de-run wrote.
func (s *State) CallersPendingText() (texts []string) {
	for _, prompt := range s.Pending {
		if !prompt.isAutomatic() {
			texts = append(texts, prompt.Text)
		}
	}
	return texts
}

// maxPendingBytes limits the text that waits, since all of it is stored again with each change of the task.
const maxPendingBytes = 64 << 20

// bytesKeptBy is the size of the text that would be pending after a command that adds some.
func (s *State) bytesKeptBy(command api.Command) int {
	texts := slices.Concat(s.unsentPrompts(), s.pendingFrom(Steered))
	if command.Verb == api.Queue || command.Steer && s.IsWorking() {
		texts = append(texts, s.pendingFrom(FollowUp)...)
	}
	size := len(command.Text)
	for _, text := range texts {
		size += len(text)
	}
	return size
}
