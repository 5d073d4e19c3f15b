package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// tool is something that the model may call. To add one, list it in offeredTools.
type tool struct {
	name string
	// permission is the name under which rules allow or deny it.
	permission string
	run        func(context.Context, call) (output string, err error)
}

// newTool wraps a function that takes its input decoded.
func newTool[Input any](name, permission string, run func(context.Context, call, Input) (string, error)) tool {
	return tool{name: name, permission: permission, run: func(ctx context.Context, c call) (string, error) {
		var input Input
		if err := json.Unmarshal(c.part.State.Input, &input); err != nil {
			return "", err
		}
		return run(ctx, c, input)
	}}
}

func (r *round) offeredTools(ctx context.Context) []tool {
	tools := []tool{
		newTool("bash", "bash", runBash),
		newTool("read", "read", runRead),
		newTool("glob", "glob", runGlob),
		newTool("grep", "grep", runGrep),
		newTool("task", "task", runTask),
		newTool("question", "question", runQuestion),
		newTool("skill", "skill", runSkill),
	}
	if strings.Contains(r.model.ModelID, "gpt-") {
		tools = append(tools, newTool("apply_patch", "edit", runPatch))
	} else {
		tools = append(tools, newTool("write", "edit", runWrite), newTool("edit", "edit", runEdit))
	}
	tools = slices.Concat(r.customTools(), harmonyTools(), tools, r.planTools())
	tools = append(tools, r.instance.mcp.connect(ctx, r.instance.dir, r.instance.config.MCP)...)
	return slices.DeleteFunc(tools, func(t tool) bool { return r.rules.hides(t.permission) })
}

const (
	callRunning   = "running"
	callCompleted = "completed"
	callFailed    = "error"

	// doomLoopAt is how many equal calls in one reply make the engine ask.
	doomLoopAt = 3
)

// errRejected is a refusal that gave no reason. It ends the round.
var errRejected = errors.New("the user rejected permission to use this specific tool call")

// runCalls runs a reply's calls one after another, and reports whether the user rejected one.
func (r *round) runCalls(ctx context.Context, reply *message, calls []toolCall) (rejected bool) {
	repeats := map[function]int{}
	for _, requested := range calls {
		if ctx.Err() != nil {
			break
		}
		repeats[requested.Function]++
		state := toolState{Status: callRunning, Input: json.RawMessage(requested.Function.Arguments), Time: times{Start: now()}}
		p := r.engine.addPart(reply, part{Type: partTool, Tool: requested.Function.Name, CallID: requested.ID, State: state})
		output, err := call{round: r, part: p}.run(ctx, repeats[requested.Function])
		if err != nil {
			p.State.Status = callFailed
			p.State.Error = err.Error()
		} else {
			p.State.Status = callCompleted
			p.State.Output = output
		}
		p.State.Time.End = now()
		r.engine.savePart(p)
		rejected = rejected || errors.Is(err, errRejected)
	}
	return rejected
}

// call is one running tool call.
type call struct {
	round *round
	part  *part
}

func (c call) run(ctx context.Context, repeats int) (string, error) {
	i := slices.IndexFunc(c.round.tools, func(t tool) bool { return t.name == c.part.Tool })
	if i < 0 {
		return "", fmt.Errorf("model tried to call unavailable tool %q", c.part.Tool)
	}
	if repeats >= doomLoopAt {
		if err := c.permit(ctx, permissionDoomLoop, c.part.Tool); err != nil {
			return "", err
		}
	}
	return c.round.tools[i].run(ctx, c)
}

func (c call) ask(ctx context.Context, a ask) (answer, error) {
	engine := c.round.engine
	a.ID = engine.ids.newID(a.kind[:3])
	a.SessionID = c.part.SessionID
	a.Tool = askingCall{MessageID: c.part.MessageID, CallID: c.part.CallID}
	a.dir = c.round.instance.dir
	return engine.asks.raiseAndWait(ctx, a)
}

// permit returns nil if the rules or the user allow every subject.
func (c call) permit(ctx context.Context, permission string, subjects ...string) error {
	return c.permitAsk(ctx, ask{Permission: permission, Patterns: subjects})
}

func (c call) permitAsk(ctx context.Context, a ask) error {
	needsUser := false
	for _, subject := range a.Patterns {
		switch c.round.rules.action(a.Permission, subject) {
		case actionDeny:
			return fmt.Errorf("a rule of the user's denies %s for %s", a.Permission, subject)
		case actionAsk:
			needsUser = true
		}
	}
	if !needsUser {
		return nil
	}
	a.kind = askPermission
	got, err := c.ask(ctx, a)
	switch {
	case err != nil:
		return err
	case got.Reply != replyReject:
		return nil
	case got.Message == "":
		return errRejected
	}
	return fmt.Errorf("the user rejected this call with the following feedback: %s", got.Message)
}

// permitPath returns the absolute path of a file that the call may use.
func (c call) permitPath(ctx context.Context, permission, path string) (string, error) {
	in := c.round.instance
	if !filepath.IsAbs(path) {
		path = filepath.Join(in.dir, path)
	}
	metadata := askMetadata{Filepath: path}
	if !in.contains(path) {
		folder := filepath.ToSlash(filepath.Dir(path)) + "/*"
		if err := c.permitAsk(ctx, ask{Permission: permissionOutside, Patterns: []string{folder}, Metadata: metadata}); err != nil {
			return "", err
		}
	}
	return path, c.permitAsk(ctx, ask{Permission: permission, Patterns: []string{filepath.ToSlash(path)}, Metadata: metadata})
}

func runQuestion(ctx context.Context, c call, input struct{ Questions []question }) (string, error) {
	got, err := c.ask(ctx, ask{kind: askQuestion, Questions: input.Questions})
	if got.Reply == replyReject {
		return "", errRejected
	}
	return "The user has answered: " + strings.Join(slices.Concat(got.Answers...), "; "), err
}
