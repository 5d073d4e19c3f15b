package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"de-run/internal/api"
)

// SendOptions are the choices of Send.
type SendOptions struct {
	// Text is nil only with Sync.
	Text *PromptSource
	// Files are the paths of the files that go with Text.
	Files []string
	// Queue adds a follow-up, and interrupts nothing.
	Queue bool
	// Steer gives a task at work the text at its next step, and interrupts nothing.
	Steer bool
	// Sync first merges the caller's current files into the task's copy.
	Sync bool
	// Changes is nil if the task's options stay as they are.
	Changes *api.OptionChanges
}

// Send redirects or continues a task.
func (a *App) Send(ctx context.Context, ref string, options SendOptions) (*api.Receipt, error) {
	if err := a.checkDepth(); err != nil {
		return nil, err
	}
	if err := options.checkSteer(); err != nil {
		return nil, err
	}
	target, err := a.loadCommandTarget(ref)
	if err != nil {
		return nil, err
	}
	if err := a.checkChanges("send", options.Changes, []loadedTask{*target}); err != nil {
		return nil, err
	}
	changes, err := changesForTask(options.Changes, &target.state.Spec)
	if err != nil {
		return nil, err
	}
	command := api.Command{Verb: api.Send, Steer: options.Steer, Sync: options.Sync, Changes: changes}
	if options.Queue {
		command.Verb = api.Queue
	}
	switch {
	case options.Text != nil:
		command.Text, err = a.readPrompt(ctx, *options.Text)
	case !options.Sync:
		err = api.Usage("usage.no_prompt")
	case len(options.Files) > 0:
		err = api.Usage("attach.needs_text")
	}
	if err != nil {
		return nil, err
	}
	reader := a.newAttachmentReader()
	command.Files, err = reader.readAll(ctx, options.Files, &target.state.Spec)
	if err != nil {
		return nil, err
	}
	command.Contents = reader.contents
	receipt, err := a.commandTask(ctx, target, command)
	if err == nil && receipt.Failure == nil {
		receipt.Warnings = append(receipt.Warnings, a.leftChildrenWarnings([]loadedTask{*target})...)
	}
	return receipt, err
}

// unchangedReceipt confirms a command that had nothing to do.
func unchangedReceipt(t *loadedTask) api.Receipt {
	return api.Receipt{TaskID: t.TaskID, SessionID: t.SessionID, Status: t.Status, Queued: len(t.Pending), CommandID: api.NewID("cmd_")}
}

// Answer is a reply to an ask. Text alone answers a question, and refuses a permission with that reason.
type Answer struct {
	// AskID is the ask that is meant. Without it, that is the task's oldest.
	AskID       string
	Allow, Deny bool
	Text        string
}

// Answer replies to one ask of a task.
func (a *App) Answer(ctx context.Context, ref string, answer Answer) (*api.Receipt, error) {
	text := answer.Text
	verb, err := answerVerb(answer.Allow, answer.Deny, text)
	if err != nil {
		return nil, err
	}
	target, err := a.loadCommandTarget(ref)
	if err != nil {
		return nil, err
	}
	if text != "" {
		text, err = a.readPrompt(ctx, PromptSource{Text: text})
		if err != nil {
			return nil, err
		}
	}
	return a.commandTask(ctx, target, api.Command{Verb: verb, Text: text, AskID: answer.AskID})
}

func answerVerb(allow, deny bool, text string) (api.Verb, error) {
	saysNoOrReplies := deny || text != ""
	switch {
	case allow && saysNoOrReplies:
		return "", api.Usage("usage.answer")
	case allow:
		return api.Allow, nil
	case deny:
		return api.Deny, nil
	case text != "":
		return api.Reply, nil
	}
	return "", api.Usage("usage.answer")
}

// loadCommandTarget returns the one task that a command is for, and refuses a task of the Python tool.
// A run's ID will do if the run has only one task, or only a winner and the attempts that it beat.
func (a *App) loadCommandTarget(ref string) (*loadedTask, error) {
	id, err := a.Resolve(ref)
	if err != nil {
		return nil, err
	}
	tasks, err := a.load(id, withoutHistory)
	if err != nil {
		return nil, err
	}
	if isRunID(id) {
		tasks = withoutLosers(tasks)
	}
	target := &tasks[0]
	switch {
	case len(tasks) > 1:
		return nil, api.Usage("usage.want_task", "id", id, "count", len(tasks), "task", target.TaskID)
	case target.isLegacy():
		return nil, legacyTaskError(target)
	}
	return target, nil
}

func (a *App) commandTask(ctx context.Context, target *loadedTask, command api.Command) (*api.Receipt, error) {
	receipts, err := a.commandTasks(ctx, a.Timing.Caller.Confirm, command, []loadedTask{*target})
	if err != nil {
		return nil, err
	}
	return &receipts[0], nil
}

// commandTasks sends one command to several tasks. A receipt's Failure says why its command was refused, or is not confirmed.
func (a *App) commandTasks(ctx context.Context, timeout time.Duration, command api.Command, targets []loadedTask) ([]api.Receipt, error) {
	return a.commandEach(ctx, timeout, slices.Repeat([]api.Command{command}, len(targets)), targets)
}

// commandEach is commandTasks with a command for each task. It fills in their IDs.
// The receipts are in the order of the commands, unless some have IfLive.
func (a *App) commandEach(ctx context.Context, timeout time.Duration, commands []api.Command, targets []loadedTask) ([]api.Receipt, error) {
	if len(targets) == 0 {
		return []api.Receipt{}, nil
	}
	if err := a.refuseFreeTargets(commands, targets); err != nil {
		return nil, err
	}
	targetOf := map[string]*loadedTask{}
	for i := range targets {
		commands[i].ID = api.NewID("cmd_")
		commands[i].TaskID = targets[i].TaskID
		targetOf[targets[i].TaskID] = &targets[i]
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := a.callSupervisor(ctx, api.Request{Commands: commands, Contents: commands[0].Contents})
	receipts := append([]api.Receipt{}, response.Receipts...)
	if gaveNoAnswer(err) {
		receipts, err = a.receiptsWithoutAnswer(commands, targetOf, err)
	}
	for _, note := range response.Notes {
		receipts[0].Warnings = append(receipts[0].Warnings, a.messages.Render(note))
	}
	for i := range receipts {
		receipt := &receipts[i]
		target := targetOf[receipt.TaskID]
		receipt.Status = cmp.Or(receipt.Status, target.Status) // a command that reached no runner has none
		if receipt.Fault != nil {
			receipt.Failure = new(a.messages.Explain(receipt.Fault, "task", receipt.TaskID, "engine", target.Engine, "choice", target.EngineChoice))
			receipt.Fault = nil
		}
	}
	return receipts, err
}
