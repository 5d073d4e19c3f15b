package task

import (
	"slices"

	"de-run/internal/api"
)

func (e Commanded) applyTo(m *machine) {
	m.Commands = append(slices.Clip(m.Commands), e.Command)
	m.emit(Save{})
}

// runCommands carries out commands in order, up to one that must wait for the job to end.
func (m *machine) runCommands() {
	for len(m.Commands) > 0 && !m.commandsMustWait() {
		m.runCommand(m.Commands[0])
	}
}

func (m *machine) commandsMustWait() bool { return m.isStopping() || m.Stage == Recovering }

// runCommand either confirms the command, or sets off what the command must wait for.
func (m *machine) runCommand(command api.Command) {
	if fault := m.validate(command); fault != nil {
		m.confirm(api.Receipt{Fault: fault})
		return
	}
	switch command.Verb {
	case api.Send:
		if m.IsWorking() {
			m.stopJob(byCommand)
			return
		}
		m.confirm(m.redirect(command.Text))
	case api.Queue:
		m.confirm(m.queue(command.Text))
	case api.Cancel, api.Stop:
		if m.IsWorking() || m.Stage == Preparing {
			m.stopJob(byCommand)
			return
		}
		m.confirm(m.cancel(command.Verb))
	case api.Allow, api.Deny, api.Reply:
		m.answerOldestAsk(command)
		m.confirm(api.Receipt{})
	case api.Recover:
		if m.Outcome == api.Orphaned {
			m.enter(Recovering, Recover{})
			return
		}
		m.confirm(api.Receipt{})
	case api.Discard:
		m.Discarded = true
		m.confirm(api.Receipt{})
	default:
		m.confirm(api.Receipt{Fault: api.Usage("supervisor.too_old", "cause", command.Verb)})
	}
}

// validate says why the task cannot take the command now, or is nil.
func (m *machine) validate(command api.Command) *api.Fault {
	verb := command.Verb
	addsText := verb == api.Send || verb == api.Queue
	answersAsk := verb == api.Allow || verb == api.Deny || verb == api.Reply
	switch {
	case m.Outcome == api.Orphaned && verb != api.Recover:
		return api.Fail(api.KindCrash, "task.is_orphaned")
	case addsText && m.Discarded:
		return api.Usage("task.discarded")
	case verb == api.Discard && m.Stage != Ended:
		return api.Usage("task.still_live")
	case answersAsk && len(m.Asks) == 0:
		return api.Usage("task.no_ask")
	case verb == api.Allow && m.Asks[0].Kind == api.AskQuestion:
		return api.Usage("task.ask_needs_text")
	}
	return nil
}

// confirm completes the receipt of the oldest command, which then waits no longer.
func (m *machine) confirm(receipt api.Receipt) {
	receipt.CommandID = m.Commands[0].ID
	receipt.TaskID = m.ID
	receipt.SessionID = api.OrNull(m.Session)
	receipt.Status = m.Status()
	receipt.Queued = len(m.Pending)
	m.Commands = m.Commands[1:]
	m.emit(Confirm{Receipt: receipt})
}

// redirect makes text the next prompt. A caller's prompt that the model has not
// seen yet goes with it, since a correction means little without the task.
func (m *machine) redirect(text string) api.Receipt {
	receipt := api.Receipt{Dropped: m.followUps(), Interrupted: m.Stage == stopped}
	hasUnsentPrompt := len(m.Pending) > 0 && m.Pending[0].Source == CallerPrompt
	if hasUnsentPrompt {
		text = withOverride(m.Pending[0].Text, text)
	}
	m.Pending = []Prompt{{Text: text, Source: CallerPrompt}}
	if m.Stage == Ended || m.Stage == stopped {
		m.enter(Preparing, Prepare{})
	}
	return receipt
}

// queue adds a follow-up. On a task that has ended, that is the caller's decision to go on.
func (m *machine) queue(text string) (receipt api.Receipt) {
	if m.Stage == Ended {
		for _, prompt := range m.Pending {
			receipt.Released = append(receipt.Released, prompt.Text)
		}
		m.enter(Preparing, Prepare{})
	}
	m.Pending = append(slices.Clip(m.Pending), Prompt{Text: text, Source: FollowUp})
	return receipt
}

func (m *machine) cancel(verb api.Verb) (receipt api.Receipt) {
	var fault *api.Fault
	if verb == api.Stop {
		// The supervisor's exit keeps the pending text, since nobody asked for it to be thrown away.
		fault = api.Fail(api.KindCrash, "task.shut_down")
	} else {
		receipt.Dropped = m.dropPending()
	}
	if m.Stage != Ended {
		m.end(api.Cancelled, fault)
	}
	return receipt
}

// dropPending clears the pending text, and returns the follow-ups that were in it.
func (m *machine) dropPending() []string {
	dropped := m.followUps()
	m.Pending = nil
	return dropped
}

func (m *machine) followUps() (texts []string) {
	for _, prompt := range m.Pending {
		if prompt.Source == FollowUp {
			texts = append(texts, prompt.Text)
		}
	}
	return texts
}
