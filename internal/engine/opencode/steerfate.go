package opencode

import (
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// steerFate is what has become of steered text that the session holds.
type steerFate int

const (
	steerWaiting steerFate = iota
	// steerSummedUp means that the model has gone on with only a compaction's summary of the text.
	steerSummedUp
	steerSeen
)

// putSteer gives steered text one log step, however often the session holds it.
func (t *transcript) putSteer(m *message, it *item, p *part) {
	m.steerID = p.Metadata.SteerID
	it.Kind = api.StepSteer
	it.Key = api.StepSteer + m.steerID
	it.Text = t.clip(strings.TrimSuffix(p.Text, task.SteerNotice), 1000)
	it.Files = p.Metadata.FileNames
}

func (m *message) isSteer() bool { return m.steerID != "" }

func (m storedMessage) isSteer() bool {
	return slices.ContainsFunc(m.Parts, func(p part) bool { return p.Metadata.SteerID != "" })
}

// steerFates goes by each reply's parent, which is the newest user message that its step has read.
// The order of the messages says less: text can be stored between that read and the reply's own message.
func (log *sessionLog) steerFates() map[string]steerFate {
	if !slices.ContainsFunc(log.messages, (*message).isSteer) {
		return nil
	}
	fates := map[string]steerFate{}
	places := map[string]int{}
	var steerPlaces []int
	// firstShown is the place of the first message that no summary stands in for.
	firstShown := 0
	for i, m := range log.messages {
		places[m.ID] = i
		switch {
		case m.isSteer():
			steerPlaces = append(steerPlaces, i)
		case m.startsCompaction() && m.keptFrom == "":
			firstShown = i
		case m.startsCompaction():
			firstShown = max(firstShown, places[m.keptFrom])
		case m.isModelReply():
			lastRead := places[m.ParentID]
			if log.steps.mayLackParent[m.ID] {
				lastRead--
			}
			for _, place := range steerPlaces {
				id := log.messages[place].steerID
				switch {
				case fates[id] == steerSeen:
				case place < firstShown:
					fates[id] = steerSummedUp
				case place <= lastRead && m.wasServed():
					fates[id] = steerSeen
				default:
					fates[id] = steerWaiting
				}
			}
		}
	}
	return fates
}

// wasServed is false for a reply whose call has failed, or was stopped, before the model had said anything.
func (m *message) wasServed() bool {
	endedByItself := m.Finish != "" && m.Finish != finishUnknown && len(m.Error) == 0
	return endedByItself || m.hasThought || len(m.items) > 0
}

func (log *sessionLog) seenSteers() (ids []string) {
	for id, fate := range log.steerFates() {
		if fate == steerSeen {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// isNewSteer reports whether message i is steered text, and not the copy of it with which the engine goes on after an overflow.
func (log *sessionLog) isNewSteer(i int) bool {
	m := log.messages[i]
	hasSameText := func(earlier *message) bool { return earlier.steerID == m.steerID }
	return m.isSteer() && !slices.ContainsFunc(log.messages[:i], hasSameText)
}

// missedSteer reports whether reply i stands just after steered text that its step had not read.
func (log *sessionLog) missedSteer(i int) bool {
	return i > 0 && log.messages[i-1].isSteer() && log.messages[i].ParentID != log.messages[i-1].ID
}

// stepStarts finds the steps that may have read a steering message without its text, which the engine stores second.
// The engine says "busy" just before each step reads the session.
type stepStarts struct {
	// newSteers has the messages whose text has come since the last "busy".
	newSteers []string
	// mayLackParent has the replies of those steps.
	mayLackParent map[string]bool
}

// note goes before the event is applied to the log.
func (s *stepStarts) note(log *sessionLog, e *event) {
	p := &e.Properties
	switch e.Type {
	case "session.status":
		s.newSteers = nil
	case "message.part.updated":
		if p.Part.Metadata.SteerID != "" {
			s.newSteers = append(s.newSteers, p.Part.MessageID)
		}
	case "message.updated":
		parent := log.byID[p.Info.ParentID]
		isNewReply := log.byID[p.Info.ID] == nil && parent != nil
		if isNewReply && slices.Contains(s.newSteers, parent.ID) {
			s.mayLackParent[p.Info.ID] = true
		}
	}
}
