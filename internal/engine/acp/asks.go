package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
)

// ask is a permission request that the agent waits on.
type ask struct {
	requestID json.RawMessage
	request   *permissionRequest
	// text says what is asked for.
	text string
}

// deniedAsk is a permission that was denied. The protocol has no place for its reason.
type deniedAsk struct{ what, reason string }

func (r *round) takeAsk(a *ask, e event) {
	if r.isStopping {
		r.process.conn.reply(a.requestID, cancelledPermission())
		return
	}
	// The request describes the call, and some agents tell of the call in no other way.
	announcement := a.request.ToolCall
	asked := &call{}
	asked.take(&announcement, signs{})
	known := r.transcript.byID[announcement.ToolCallID]
	if known == nil || known.hasEnded() {
		announcement.SessionUpdate = updateNewCall
		announcement.Content = nil
		r.takeUpdate(&announcement, e.heardAt)
		known = r.transcript.byID[announcement.ToolCallID]
	}
	// Qwen Code announces a call before the model has written its input, and gives that input only here.
	lacksInput := known.rawInput == nil && asked.rawInput != nil
	if lacksInput || known.command() == "" && asked.command() != "" {
		known.rawInput = asked.rawInput
		known.input = asked.input
		r.transcript.noteChanged(known)
	}
	r.process.ledger.noteWaiting(known, true)
	if r.readsOnlyWhatWasHandedOver(known, asked) {
		r.allow(a)
		return
	}
	a.text = r.process.output.redact(known.Tool + " " + cmp.Or(asked.subject(), known.subject()))
	id := api.NewID("ask-")
	r.asks[id] = a
	event := task.Asked{Ask: task.Ask{Ask: api.Ask{ID: id, Kind: api.AskPermission, Text: a.text, Options: []string{"allow", "deny"}}}}
	if slices.ContainsFunc(r.pathsOf(asked), r.isInOriginal) {
		event.Ask.Redirect = r.session.dirs.Copy
	}
	r.publish()
	r.observe(event, nil)
}

// pathsOf has the files that a call names, without links: the model may spell a path through one.
func (r *round) pathsOf(c *call) (paths []string) {
	for _, path := range slices.Concat(c.paths, []string{c.input.FilePath, c.input.SnakeFilePath, c.input.Path}) {
		if path != "" {
			paths = append(paths, home.Canonical(home.Absolute(nil, r.session.dirs.Dir, path)))
		}
	}
	return paths
}

// isInOriginal reports whether a task that works in a copy names the files that were copied.
func (r *round) isInOriginal(path string) bool {
	dirs := r.session.dirs
	return dirs.Copy != "" && api.Holds(dirs.Original, path) && !api.Holds(dirs.Copy, path)
}

func (r *round) readsOnlyWhatWasHandedOver(known, asked *call) bool {
	folder := r.session.dirs.HandedOver
	if folder == "" || known.kind != "read" {
		return false
	}
	paths := r.pathsOf(asked)
	isElsewhere := func(path string) bool { return !api.Holds(home.Canonical(folder), path) }
	return len(paths) > 0 && !slices.ContainsFunc(paths, isElsewhere)
}

// allow never says "always" if it can help it, which would outlast the task in the user's own settings.
func (r *round) allow(a *ask) {
	reply := a.request.choosing("allow_once")
	if reply.Outcome.OptionID == "" {
		reply = a.request.choosing("allow_always")
	}
	r.process.ledger.noteWaiting(r.transcript.byID[a.request.ToolCall.ToolCallID], false)
	r.process.conn.reply(a.requestID, reply)
}

func (r *round) takeAnswer(answer task.Respond) {
	a := r.asks[answer.ID]
	if a == nil {
		return
	}
	delete(r.asks, answer.ID)
	if answer.Allow {
		r.allow(a)
		return
	}
	r.denials = append(r.denials, deniedAsk{what: api.Clip(a.text, 200), reason: answer.Text})
	r.endCall(r.transcript.byID[a.request.ToolCall.ToolCallID])
	r.process.conn.reply(a.requestID, a.request.choosing("reject_once"))
}

// closeAsks answers every open ask, as the protocol wants when a turn is cancelled.
func (r *round) closeAsks() {
	for id := range r.asks {
		r.closeAsk(id)
	}
}

// closeAsksOf is for a call that has ended unanswered, as when the agent has given up waiting.
func (r *round) closeAsksOf(callID string) {
	for id, a := range r.asks {
		if a.request.ToolCall.ToolCallID == callID {
			r.closeAsk(id)
		}
	}
}

func (r *round) closeAsk(id string) {
	r.process.conn.reply(r.asks[id].requestID, cancelledPermission())
	delete(r.asks, id)
	r.observe(task.AskClosed{ID: id}, nil)
}

// reasonsPrompt goes on with a turn that a denial has ended, and tells the model why.
func reasonsPrompt(denials []deniedAsk) string {
	var lines []string
	for _, d := range denials {
		lines = append(lines, "This was denied: "+d.what+"\nThe reason: "+d.reason)
	}
	return strings.Join(append(lines, "Go on with the task."), "\n\n")
}
