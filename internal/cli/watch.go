package cli

import (
	"context"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
	"de-run/internal/view/watch"
)

func (c *invocation) watch(flags *pflag.FlagSet) runFunc {
	dir := flags.String("dir", "", "")
	return func(ctx context.Context, args []string) error {
		hasTerminal := c.InIsTerminal && c.OutIsTerminal && !c.isDumbTerminal()
		if c.json || !hasTerminal {
			return api.Usage("watch.no_terminal")
		}
		source := &watchSource{caller: c.caller, messages: c.messages, listOptions: app.ListOptions{Dir: *dir, Recent: 50}}
		source.caller.Stdin = nil // standard input carries the user's keys
		config := watch.Config{Source: source, Messages: c.messages, Timing: c.caller.Timing.Caller, In: c.In, Out: c.Out, Env: c.caller.Env}
		if len(args) > 0 {
			snapshot, err := c.app.Status(args[0])
			if err != nil {
				return err
			}
			source.listOptions.Run = snapshot.RunID
			source.listOptions.Recent = unlimited
			if len(snapshot.Tasks) == 1 {
				config.TaskID = snapshot.Tasks[0].TaskID
			}
		}
		return watch.Run(ctx, config)
	}
}

// watchSource serves the live view with a new App for each call, since the view's calls overlap.
type watchSource struct {
	caller      app.Caller
	messages    *view.Messages
	listOptions app.ListOptions
}

func (s *watchSource) newApp() *app.App {
	a, _ := app.New(s.caller, s.messages) // the verb's own App has shown that the settings are good
	return a
}

func (s *watchSource) List() (*api.Listing, error) {
	a := s.newApp()
	defer a.Close()
	return a.List(s.listOptions)
}

func (s *watchSource) TaskAndSteps(taskID string) (*api.Task, []api.Step, error) {
	a := s.newApp()
	defer a.Close()
	snapshot, err := a.Status(taskID)
	if err != nil {
		return nil, nil, err
	}
	var allSteps []api.Step
	err = a.Log(context.Background(), taskID, 0, false, func(_ *api.Task, steps []api.Step, _ bool) error {
		allSteps = steps
		return nil
	})
	return &snapshot.Tasks[0], allSteps, err
}

func (s *watchSource) Step(taskID string, n int) (*api.FullStep, error) {
	a := s.newApp()
	defer a.Close()
	_, step, err := a.Step(taskID, n)
	return step, err
}

func (s *watchSource) Command(ctx context.Context, command api.Command) (*api.Receipt, error) {
	taskID, verb, text := command.TaskID, command.Verb, command.Text
	a := s.newApp()
	defer a.Close()
	switch verb {
	case api.Send, api.Queue:
		return a.Send(ctx, taskID, app.SendOptions{Text: &app.PromptSource{Text: text}, Files: api.NamesOf(command.Files), Queue: verb == api.Queue})
	case watch.SteerVerb:
		return a.Send(ctx, taskID, app.SendOptions{Text: &app.PromptSource{Text: text}, Files: api.NamesOf(command.Files), Steer: true})
	case watch.SyncVerb:
		return a.Send(ctx, taskID, app.SendOptions{Sync: true})
	case api.Retry:
		retried, err := a.Retry(ctx, []string{taskID}, nil)
		if err != nil {
			return nil, err
		}
		if len(retried.Tasks) == 0 {
			return nil, api.Usage("retry.nothing", "task", taskID)
		}
		return &retried.Tasks[0], nil
	case api.Cancel:
		receipts, err := a.Cancel(ctx, taskID)
		if err != nil {
			return nil, err
		}
		return &receipts.Tasks[0], nil
	}
	return a.Answer(ctx, taskID, app.Answer{AskID: command.AskID, Allow: verb == api.Allow, Deny: verb == api.Deny, Text: text})
}

func (s *watchSource) Diff(ctx context.Context, taskID string, all bool) (*api.Diff, error) {
	a := s.newApp()
	defer a.Close()
	return a.Diff(ctx, []string{taskID}, app.DiffOptions{All: all})
}

func (s *watchSource) Apply(ctx context.Context, taskID string) (*api.ApplyReport, error) {
	a := s.newApp()
	defer a.Close()
	return a.Apply(ctx, app.ApplyOptions{Refs: []string{taskID}})
}

func (s *watchSource) Undo(ctx context.Context, taskID string) (*api.Undone, error) {
	a := s.newApp()
	defer a.Close()
	return a.Undo(ctx, taskID, false)
}

func (s *watchSource) Discard(ctx context.Context, taskID string) (*api.Discarded, error) {
	a := s.newApp()
	defer a.Close()
	return a.Discard(ctx, []string{taskID})
}
