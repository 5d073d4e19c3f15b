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
		if m.IsWorking() && command.Steer {
			m.confirm(m.steer(command))
			return
		}
		if m.IsWorking() {
			m.stopJob(byCommand)
			return
		}
		m.confirm(m.redirect(command))
	case api.Queue:
		m.confirm(m.queue(command))
	case api.Retry:
		m.confirm(m.retry(command))
	case api.Cancel, api.Stop:
		if m.IsWorking() || m.Stage == Preparing {
			m.stopJob(byCommand)
			return
		}
		m.confirm(m.cancel(command.Verb))
	case api.Allow, api.Deny, api.Reply:
		m.answerAsk(command)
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

func addsText(command api.Command) bool { return command.Verb == api.Send || command.Verb == api.Queue }

// validate says why the task cannot take the command now, or is nil.
func (m *machine) validate(command api.Command) *api.Fault {
	if fault := m.refuseIfLost(command); fault != nil {
		return fault
	}
	verb := command.Verb
	answersAsk := verb == api.Allow || verb == api.Deny || verb == api.Reply
	switch {
	case m.Outcome == api.Orphaned && addsText(command):
		return api.Fail(api.KindCrash, "task.not_sent_to_orphan")
	case m.Outcome == api.Orphaned && verb != api.Recover && verb != api.Retry:
		return api.Fail(api.KindCrash, "task.is_orphaned")
	case addsText(command) && m.Discarded:
		return api.Usage("task.discarded")
	case command.Sync && !m.Spec.Worktree:
		return api.Usage("copy.sync_in_place")
	case addsText(command) && m.bytesKeptBy(command) > maxPendingBytes:
		return api.Usage("task.too_much_pending", "limit", maxPendingBytes>>20)
	case verb == api.Discard && m.Stage != Ended:
		return api.Usage("task.still_live")
	case answersAsk && len(m.Asks) == 0:
		return api.Usage("task.no_ask")
	case answersAsk && m.askIndex(command.AskID) < 0:
		return api.Usage("task.ask_gone", "ask", api.Clip(command.AskID, 80))
	case answersAsk:
		return m.Asks[m.askIndex(command.AskID)].validateAnswer(command)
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

// redirect makes the command's text the next prompt.
func (m *machine) redirect(command api.Command) api.Receipt {
	receipt := api.Receipt{Interrupted: m.Stage == stopped}
	if m.Stage == Ended {
		m.makeSteersPrompts()
		receipt.Released = m.unsentPrompts()
		m.startAfresh()
	}
	receipt.Dropped = m.replacePending(command)
	m.leaveProvidersQueue()
	// A pause is for the model that failed.
	endsPause := m.Stage == BackingOff && m.modelChanged
	if m.Stage == Ended || m.Stage == stopped || endsPause {
		m.enter(Preparing, Prepare{})
	}
	return receipt
}

// queue adds a follow-up. On a task that has ended, that is the caller's decision to go on.
func (m *machine) queue(command api.Command) (receipt api.Receipt) {
	if m.Stage != Ended {
		m.appendFollowUp(command)
		return receipt
	}
	for _, prompt := range m.Pending {
		receipt.Released = append(receipt.Released, prompt.Text)
	}
	if cancelled := m.cancelledPrompt(); cancelled != "" {
		receipt.Released = append(receipt.Released, cancelled)
	}
	m.startAfresh()
	// The text that is released needs the changes too, or it would fail as it did before.
	m.changeOptions(command.Changes)
	m.appendFollowUp(command)
	m.enter(Preparing, Prepare{})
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
