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
	for len(m.Commands) > 0 && m.StopReason == "" && m.Stage != Recovering {
		c := m.Commands[0]
		if fault := m.validate(c); fault != nil {
			m.confirm(api.Receipt{Fault: fault})
			continue
		}
		working := m.Stage == Running || m.Stage == Checking
		switch c.Verb {
		case api.Send:
			if working {
				m.stopJob(byCommand)
				return
			}
			m.confirm(m.redirect(c.Text))
		case api.Queue:
			m.confirm(m.queue(c.Text))
		case api.Cancel, api.Stop:
			if working || m.Stage == Preparing {
				m.stopJob(byCommand)
				return
			}
			m.confirm(m.cancel(c.Verb))
		case api.Allow, api.Deny, api.Reply:
			m.answer(c)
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
			m.confirm(api.Receipt{Fault: api.Usage("supervisor.too_old", "cause", c.Verb)})
		}
	}
}

func (m *machine) validate(c api.Command) *api.Fault {
	answers := c.Verb == api.Allow || c.Verb == api.Deny || c.Verb == api.Reply
	switch {
	case m.Outcome == api.Orphaned && c.Verb != api.Recover:
		return api.Fail(api.KindCrash, "task.is_orphaned")
	case m.Discarded && (c.Verb == api.Send || c.Verb == api.Queue):
		return api.Usage("task.discarded")
	case c.Verb == api.Discard && m.Stage != Ended:
		return api.Usage("task.still_live")
	case answers && len(m.Asks) == 0:
		return api.Usage("task.no_ask")
	case c.Verb == api.Allow && m.Asks[0].Kind == api.AskQuestion:
		return api.Usage("task.ask_needs_text")
	}
	return nil
}

// confirm completes the receipt of the command at the head of the line.
func (m *machine) confirm(r api.Receipt) {
	r.TaskID, r.SessionID, r.Status, r.Queued = m.ID, api.OrNull(m.Session), m.Status(), len(m.Pending)
	r.CommandID, m.Commands = m.Commands[0].ID, m.Commands[1:]
	m.emit(Confirm{r})
}

// redirect makes text the next prompt. An order that the model has not seen
// yet goes with it, since a correction means little without the task.
func (m *machine) redirect(text string) api.Receipt {
	receipt := api.Receipt{Dropped: m.followUps(), Interrupted: m.Stage == stopped}
	if len(m.Pending) > 0 && m.Pending[0].Source == CallerPrompt {
		text = overriding(m.Pending[0].Text, text)
	}
	m.Pending = []Prompt{{text, CallerPrompt}}
	if m.Stage == Ended || m.Stage == stopped {
		m.enter(Preparing, Prepare{})
	}
	return receipt
}

// queue adds a follow-up. On a task that has ended, that is the caller's decision to go on.
func (m *machine) queue(text string) (receipt api.Receipt) {
	if m.Stage == Ended {
		for _, p := range m.Pending {
			receipt.Released = append(receipt.Released, p.Text)
		}
		m.enter(Preparing, Prepare{})
	}
	m.Pending = append(slices.Clip(m.Pending), Prompt{text, FollowUp})
	return receipt
}

func (m *machine) cancel(verb api.Verb) (receipt api.Receipt) {
	var fault *api.Fault
	if verb == api.Stop {
		// Nobody asked for the text to be thrown away.
		fault = api.Fail(api.KindCrash, "task.shut_down")
	} else {
		receipt.Dropped, m.Pending = m.followUps(), nil
	}
	if m.Stage != Ended {
		m.end(api.Cancelled, fault)
	}
	return receipt
}

func (m *machine) followUps() (texts []string) {
	for _, p := range m.Pending {
		if p.Source == FollowUp {
			texts = append(texts, p.Text)
		}
	}
	return texts
}

// orphan ends the task with no claim about its work, and refuses the commands that were waiting.
func (m *machine) orphan(fault *api.Fault) {
	m.end(api.Orphaned, fault)
	for len(m.Commands) > 0 {
		receipt := api.Receipt{Fault: fault}
		if m.Commands[0].Verb == api.Cancel {
			// Recovery must not start what the caller wanted stopped.
			receipt.Dropped, m.Pending, m.CancelUnconfirmed = m.followUps(), nil, true
		}
		m.confirm(receipt)
	}
}

func (e StopUnconfirmed) applyTo(m *machine) { m.orphan(e.Fault) }

func (SupervisorDied) applyTo(m *machine) {
	if m.Stage != Ended {
		m.orphan(api.Fail(api.KindCrash, "task.abandoned"))
	}
}
