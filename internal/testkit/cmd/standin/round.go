package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// round plays a prompt's steps. It holds the engine's lock except while it waits.
type round struct {
	*session
	// reply is the open assistant message, and tool its running command.
	reply   *message
	tool    *exec.Cmd
	aborted chan struct{}

	answer            string
	stayBusy, wrapIDs bool
	// then runs after the answer.
	then func()
}

func (s *session) begin(parts ...*part) {
	var lines []string
	for _, p := range parts {
		lines = append(lines, p.Text)
	}
	prompt := strings.Join(lines, "\n")
	if prompt == "drop" {
		return
	}
	user := s.newMessage("user")
	for _, p := range parts {
		s.addPart(user, p)
	}
	if s.round != nil {
		return
	}
	s.Prompts[prompt]++
	s.setStatus(object{"type": "busy"})
	if s.Wrapped || prompt == "no-reply" {
		s.idle()
		return
	}
	r := &round{session: s, reply: s.newMessage("assistant"), aborted: make(chan struct{}), answer: "done"}
	s.round = r
	go func() {
		s.engine.Lock()
		defer s.engine.Unlock()
		r.play(prompt)
	}()
}

func (r *round) over() bool { return r.round != r }

func (r *round) play(prompt string) {
	for line := range strings.Lines(prompt) {
		name, arg, _ := strings.Cut(strings.TrimSpace(line), "=")
		n, _ := strconv.Atoi(arg)
		if r.over() || name == "first" && r.Prompts[prompt] > n {
			break
		}
		r.step(name, arg, n)
	}
	if r.over() {
		return
	}
	r.say(r.answer)
	r.complete("stop")
	r.Wrapped = r.wrapIDs
	if !r.stayBusy {
		r.idle()
	}
	if r.then != nil {
		r.then()
	}
}

func (r *round) step(name, arg string, n int) {
	switch name {
	case "say":
		r.answer = arg
	case "narrate":
		r.say(arg)
	case "calls":
		for i := 0; i < n && !r.over(); i++ {
			r.call("bash", object{"command": fmt.Sprint("echo ", i)}, object{"exit": 0})
			r.engine.Unlock() // lets the stream and other sessions go on
			r.engine.Lock()
		}
	case "hang":
		r.await("")
	case "await":
		r.await(arg)
	case "child", "daemon":
		r.spawn(arg, name == "daemon")
	case "background":
		r.background(arg)
	case "retry":
		r.setStatus(object{"type": "retry", "attempt": 1, "message": arg, "next": now() + 5000})
	case "error":
		r.fail(json.RawMessage(arg))
	case "stay-busy":
		r.stayBusy = true
	case "wrap-ids":
		r.wrapIDs = true
	case "unreadable":
		r.Unreadable = true
	}
}

func (r *round) say(text string) {
	r.addPart(r.reply, &part{Type: "text", Text: text, Time: times{Start: now(), End: now()}})
}

func (r *round) startCall(tool string, input object) {
	r.addPart(r.reply, &part{Type: "tool", Tool: tool, State: &toolState{Status: "running", Input: input, Time: times{Start: now()}}})
}

func (r *round) endCall(metadata object) {
	p := r.reply.Parts[len(r.reply.Parts)-1]
	p.State.Status, p.State.Metadata, p.State.Time.End = "completed", metadata, now()
	r.emit("message.part.updated", "part", p)
}

func (r *round) call(tool string, input, metadata object) {
	r.startCall(tool, input)
	r.endCall(metadata)
	r.complete("tool-calls")
	r.reply = r.newMessage("assistant")
}

func (r *round) complete(finish string) {
	info := &r.reply.Info
	if info.Finish, info.Time.Completed = finish, now(); finish != "" {
		info.Tokens.Total = 12
	}
	r.emit("message.updated", "info", info)
	r.reply = nil
}

// await returns when the file exists or the round is aborted.
func (r *round) await(file string) {
	r.save()
	r.engine.Unlock()
	defer r.engine.Lock()
	for !exists(file) {
		select {
		case <-r.aborted:
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (r *round) spawn(pidFile string, leave bool) {
	self, _ := os.Executable() // Start then fails
	cmd := exec.Command(self, "sleep")
	cmd.SysProcAttr = ownGroup()
	err := cmd.Start()
	if err == nil {
		err = os.WriteFile(pidFile, fmt.Appendln(nil, cmd.Process.Pid), 0o600)
	}
	switch input := (object{"command": "standin sleep"}); {
	case err != nil:
		r.fail(encode(object{"name": "UnknownError", "data": object{"message": err.Error()}}))
	case leave:
		go func() { _ = cmd.Wait() }()
		r.call("bash", input, object{"exit": 0})
	default:
		r.tool = cmd
		r.startCall("bash", input)
		r.await("")
	}
}

// background is DevEco's kind of child: the call returns at once, and the result comes as a new prompt.
func (r *round) background(file string) {
	parent := r.session
	child := r.engine.newSession(sessionInfo{ParentID: parent.Info.ID, Directory: parent.Info.Directory})
	parent.children = append(parent.children, child)
	child.begin(&part{Type: "text", Text: "calls=1\nawait=" + file})
	child.round.then = func() {
		parent.begin(&part{Type: "text", Synthetic: true, Text: "Background task " + child.Info.ID + " completed\nsay=the child has finished"})
	}
	r.call("task", object{"description": "child"}, object{"sessionId": child.Info.ID, "background": true})
}

// fail keeps the real order: the first idle comes before the last update.
func (r *round) fail(failure json.RawMessage) {
	r.emit("session.error", "error", failure)
	r.setStatus(object{"type": "idle"})
	if r.tool != nil {
		_ = r.tool.Process.Kill() // it may have ended
		_ = r.tool.Wait()
		r.endCall(nil)
	}
	r.reply.Info.Error = failure
	r.complete("")
	r.idle()
}

func (s *session) idle() {
	s.round = nil
	s.save()
	s.setStatus(object{"type": "idle"})
}

func (s *session) abort() {
	for _, child := range s.children {
		child.abort()
	}
	if r := s.round; r != nil && r.reply != nil {
		close(r.aborted)
		r.fail(json.RawMessage(`{"name":"MessageAbortedError","data":{"message":"Aborted"}}`))
		return
	}
	s.idle()
}
