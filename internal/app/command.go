package app

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/store"
)

const (
	// confirmLimit is a little more than the supervisor gives a stop.
	confirmLimit = 35 * time.Second
	// Recovery may have to start an engine for each task.
	recoverLimit = 5 * time.Minute
)

// command sends one verb to several tasks. A receipt's Failure says why it was refused, or is not confirmed.
func (a *App) command(ctx context.Context, limit time.Duration, verb api.Verb, text string, tasks ...entry) ([]api.Receipt, error) {
	if len(tasks) == 0 {
		return []api.Receipt{}, nil
	}
	commands := make([]api.Command, len(tasks))
	for i := range tasks {
		commands[i] = api.Command{ID: api.NewID("cmd_"), TaskID: tasks[i].TaskID, Verb: verb, Text: text}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	resp, err := a.call(ctx, api.Request{Commands: commands})
	if errors.Is(err, context.DeadlineExceeded) {
		resp.Receipts, err = nil, nil
		for i, c := range commands {
			resp.Receipts = append(resp.Receipts, api.Receipt{
				TaskID: c.TaskID, SessionID: tasks[i].SessionID, CommandID: c.ID, Status: api.Pending,
				Fault: api.Fail(api.KindTimeout, "task.unconfirmed"),
			})
		}
	}
	for i := range resp.Receipts {
		r := &resp.Receipts[i]
		if r.Fault != nil {
			r.Failure, r.Fault = new(a.words.Explain(r.Fault, "task", r.TaskID, "engine", tasks[i].Engine)), nil
		}
	}
	return resp.Receipts, err
}

func (a *App) commandOne(ctx context.Context, e *entry, verb api.Verb, text string) (*api.Receipt, error) {
	receipts, err := a.command(ctx, confirmLimit, verb, text, *e)
	if err != nil {
		return nil, err
	}
	return &receipts[0], nil
}

// ours is one, for a command that the Python tool's tasks cannot take.
func (a *App) ours(ref string) (*entry, error) {
	e, err := a.one(ref)
	if err == nil && e.state == nil {
		err = legacyFault(e)
	}
	return e, err
}

func legacyFault(e *entry) error {
	return api.Usage("usage.legacy", "task", e.TaskID, "command", resumeCommand(&e.Task))
}

func resumeCommand(t *api.Task) string {
	command := "de-run --dir " + quote(t.Dir)
	if t.SessionID != nil {
		command += " --session " + quote(*t.SessionID)
	}
	return command + " --prompt TEXT"
}

// quote makes text one word of a command that the caller may paste into a shell.
func quote(text string) string {
	switch {
	case consistsOf(text, func(c rune) bool {
		return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.ContainsRune("/._-", c)
	}):
		return text
	case runtime.GOOS == "windows":
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Send redirects or continues a task or, with queue, adds a follow-up.
func (a *App) Send(ctx context.Context, ref string, text Text, queue bool) (*api.Receipt, error) {
	if err := a.mayDelegate(); err != nil {
		return nil, err
	}
	e, err := a.ours(ref)
	if err != nil {
		return nil, err
	}
	prompt, err := a.prompt(ctx, text)
	if err != nil {
		return nil, err
	}
	if queue {
		return a.commandOne(ctx, e, api.Queue, prompt)
	}
	return a.commandOne(ctx, e, api.Send, prompt)
}

// Cancel stops a task, or every unfinished task of a run. RunID is set only for a run.
func (a *App) Cancel(ctx context.Context, ref string) (*api.Receipts, error) {
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, err
	}
	entries, err := a.load(id, false)
	if err != nil {
		return nil, err
	}
	var chosen []entry
	for i := range entries {
		e := &entries[i]
		finished := store.GroupOf(e.Status) == store.Finished
		switch {
		case finished && isRun(id):
		case e.state != nil:
			chosen = append(chosen, *e)
		case finished:
			receipt := api.Receipt{TaskID: id, SessionID: e.SessionID, Status: e.Status, Queued: len(e.Pending), CommandID: api.NewID("cmd_")}
			return &api.Receipts{Tasks: []api.Receipt{receipt}}, nil
		default:
			return nil, legacyFault(e)
		}
	}
	out := &api.Receipts{}
	if isRun(id) {
		out.RunID = id
	}
	out.Tasks, err = a.command(ctx, confirmLimit, api.Cancel, "", chosen...)
	return out, err
}

// Answer replies to a task's oldest ask. Text alone answers a question, and refuses a permission with that reason.
func (a *App) Answer(ctx context.Context, ref string, allow, deny bool, text string) (*api.Receipt, error) {
	verb := api.Reply
	switch {
	case allow == (deny || text != ""):
		return nil, api.Usage("usage.answer")
	case allow:
		verb = api.Allow
	case deny:
		verb = api.Deny
	}
	e, err := a.ours(ref)
	if err == nil && text != "" {
		text, err = a.prompt(ctx, Text{Typed: text})
	}
	if err != nil {
		return nil, err
	}
	return a.commandOne(ctx, e, verb, text)
}

// Recover settles the orphans among a run or a task or, with no ref, all of them.
func (a *App) Recover(ctx context.Context, ref string) (*api.Snapshot, error) {
	if err := a.mayDelegate(); err != nil {
		return nil, err
	}
	entries, err := a.toRecover(ref)
	// Orphans look live while a new supervisor is taking over. It answers only once it has marked them.
	if err == nil && slices.ContainsFunc(entries, func(e entry) bool { return e.state != nil && !e.Status.Ended() }) {
		if _, err = a.call(ctx, api.Request{}); err == nil {
			entries, err = a.toRecover(ref)
		}
	}
	if err != nil {
		return nil, err
	}
	if ref == "" {
		entries = onlyOrphans(entries)
	}
	if len(entries) == 0 {
		return &api.Snapshot{PendingCommands: []api.PendingCommand{}, Tasks: []api.Task{}}, nil
	}
	ids := make([]string, len(entries))
	var orphans []entry
	for i := range entries {
		if ids[i] = entries[i].TaskID; entries[i].Status != api.Orphaned {
			continue
		}
		if entries[i].state == nil {
			return nil, legacyFault(&entries[i])
		}
		orphans = append(orphans, entries[i])
	}
	if _, err := a.command(ctx, recoverLimit, api.Recover, "", orphans...); err != nil {
		return nil, err
	}
	return a.snapshot(ids)
}

func onlyOrphans(entries []entry) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Status != api.Orphaned })
}

// toRecover gives a run or a task or, with no ref, every unfinished task.
func (a *App) toRecover(ref string) (entries []entry, err error) {
	if ref != "" {
		id, err := a.Resolve(ref)
		if err != nil {
			return nil, err
		}
		return a.load(id, false)
	}
	records, err := a.records((*store.Store).Unfinished)
	for i := range records {
		if r := &records[i]; r.Err == nil {
			entries = append(entries, a.present(r))
		}
	}
	return entries, err
}
