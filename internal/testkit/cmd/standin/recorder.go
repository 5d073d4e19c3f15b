package main

// recorder stores each change to a session, and then announces it.
type recorder struct {
	store store
	bus   *bus
	ids   *idClock
}

func (r recorder) createSession(s session) session {
	s.ID = r.ids.newID("ses")
	s.Time.Created = now()
	r.store.putSession(s)
	r.bus.emit("session.created", properties{SessionID: s.ID, Info: s})
	return s
}

func (r recorder) addMessage(s session, info messageInfo, parts ...part) *message {
	info.ID = r.ids.newID("msg")
	if s.IDsWrapped {
		info.ID = afterWrap(info.ID)
	}
	info.SessionID = s.ID
	info.Time.Created = now()
	m := &message{Info: info}
	r.saveMessage(m)
	for _, p := range parts {
		r.addPart(m, p)
	}
	return m
}

func (r recorder) saveMessage(m *message) {
	r.store.putMessage(m.Info)
	r.bus.emit("message.updated", properties{SessionID: m.Info.SessionID, Info: m.Info})
}

func (r recorder) completeMessage(m *message) {
	m.Info.Time.Completed = now()
	r.saveMessage(m)
}

func (r recorder) addPart(m *message, p part) *part {
	p.ID = r.ids.newID("prt")
	p.SessionID = m.Info.SessionID
	p.MessageID = m.Info.ID
	m.Parts = append(m.Parts, &p)
	r.savePart(&p)
	return &p
}

func (r recorder) savePart(p *part) {
	r.store.putPart(p)
	r.bus.emit("message.part.updated", properties{SessionID: p.SessionID, Part: p})
}

// announceDelta stores nothing: a text is stored only when it has ended.
func (r recorder) announceDelta(p *part, delta string) {
	r.bus.emit("message.part.delta", properties{SessionID: p.SessionID, MessageID: p.MessageID, PartID: p.ID, Delta: delta})
}

func (r recorder) announceError(sessionID string, failure *engineError) {
	r.bus.emit("session.error", properties{SessionID: sessionID, Error: failure})
}

func (r recorder) announceStatus(sessionID string, s status) {
	r.bus.emit("session.status", properties{SessionID: sessionID, Status: s})
}
