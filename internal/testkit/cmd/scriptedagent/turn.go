package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"de-run/internal/testkit"
)

// turn is the work on one prompt.
type turn struct {
	*agent
	session *session
}

// beginTurn returns once a cancel can find the turn.
func (a *agent) beginTurn(m *message) {
	s, err := a.load(m.Params.SessionID)
	check(err)
	var text strings.Builder
	for _, block := range m.Params.Prompt {
		text.WriteString(block.Text + "\n")
	}
	a.record("prompt %q", text.String())
	if turns := testkit.TurnsIn(text.String()); turns != nil {
		s.Turns = turns
	}
	var acts testkit.Turn
	if len(s.Turns) > 0 {
		acts = s.Turns[0]
		s.Turns = s.Turns[1:]
	}
	a.save(s)
	ctx, cancel := context.WithCancel(context.Background())
	a.cancels.Store(s.ID, func() { cancel() })
	go func() {
		defer cancel()
		turn{agent: a, session: s}.play(ctx, m, acts)
	}()
}

func (t turn) play(ctx context.Context, prompt *message, acts testkit.Turn) {
	result := object{"stopReason": "end_turn"}
	for i, act := range acts {
		if act.Fail != "" {
			t.fail(prompt, -32603, act.Fail)
			return
		}
		if act.FeignStop {
			<-ctx.Done()
			t.reply(prompt, object{"stopReason": "cancelled"})
			t.play(context.WithoutCancel(ctx), prompt, acts[i+1:])
			return
		}
		if act.Tokens > 0 {
			t.update("usage_update", object{"used": act.Tokens, "size": 100000})
			result["usage"] = object{"totalTokens": act.Tokens, "inputTokens": act.Tokens, "outputTokens": 0}
		}
		t.do(ctx, act)
		if ctx.Err() != nil {
			result["stopReason"] = "cancelled"
			break
		}
	}
	t.reply(prompt, result)
}

func (t turn) do(ctx context.Context, act testkit.Act) {
	switch {
	case act.Say != "":
		t.say(act.Say)
	case act.SayOutputOf != "":
		output, _ := t.shell(act.SayOutputOf)
		t.say(output)
	case act.Run != "":
		t.runTool(ctx, t.beginTool(act.Run), act.Run)
	case act.Ask != "":
		t.askAndRun(ctx, act.Ask)
	case act.Count > 0:
		for i := range act.Count {
			t.say(fmt.Sprintln(i + 1))
		}
	case act.Print != "":
		t.printLine(act.Print)
	case act.Freeze:
		time.Sleep(time.Hour)
	case act.Exit:
		log.Fatal("out of memory")
	}
}

func (t turn) update(kind string, fields object) {
	fields["sessionUpdate"] = kind
	t.send(object{"method": "session/update", "params": object{"sessionId": t.session.ID, "update": fields}})
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func (t turn) say(text string) { t.update("agent_message_chunk", object{"content": textBlock(text)}) }

func (t turn) beginTool(command string) (id string) {
	id = rand.Text()
	t.update("tool_call", object{"toolCallId": id, "title": command, "kind": "execute", "status": "pending", "rawInput": object{"command": command}})
	return id
}

func (t turn) endTool(id, status, output string) {
	t.update("tool_call_update", object{"toolCallId": id, "status": status, "content": []object{{"type": "content", "content": textBlock(output)}}})
}

func (t turn) shell(command string) (output, status string) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = t.session.Dir
	raw, err := cmd.CombinedOutput()
	if err != nil {
		return string(raw), "failed"
	}
	return string(raw), "completed"
}

// runTool only stops waiting at a cancel, as Codex does.
func (t turn) runTool(ctx context.Context, id, command string) {
	t.update("tool_call_update", object{"toolCallId": id, "status": "in_progress"})
	var output, status string
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		output, status = t.shell(command)
	}()
	select {
	case <-ended:
		t.endTool(id, status, output)
	case <-ctx.Done():
	}
}

func (t turn) askAndRun(ctx context.Context, command string) {
	id := t.beginTool(command)
	answer := make(chan string, 1)
	t.answers.Store(strconv.Quote(id), answer)
	t.send(object{"id": id, "method": "session/request_permission", "params": object{
		"sessionId": t.session.ID, "toolCall": object{"toolCallId": id},
		"options": []object{{"optionId": "no", "name": "No", "kind": "reject_once"}, {"optionId": "yes", "name": "Yes", "kind": "allow_once"}},
	}})
	if <-answer == "yes" {
		t.runTool(ctx, id, command)
	} else {
		t.endTool(id, "failed", "not permitted")
	}
}
