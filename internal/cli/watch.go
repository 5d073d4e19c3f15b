package cli

import (
	"context"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
	"de-run/internal/view/watch"
)

func (s *session) watch() *cobra.Command {
	source := watched{caller: s.caller, words: s.words, filter: app.Filter{Recent: 50}}
	source.caller.Stdin = nil
	cmd := s.verb("watch", 0, 1, func(ctx context.Context, args []string) error {
		if s.json || !isTerminal(s.In) || !isTerminal(s.Out) || s.caller.Env.Get("TERM") == "dumb" {
			return api.Usage("watch.no_terminal")
		}
		var taskID string
		if len(args) > 0 {
			snapshot, err := s.app.Status(args[0])
			if err != nil {
				return err
			}
			if source.filter.Run, source.filter.Recent = snapshot.RunID, many; len(snapshot.Tasks) == 1 {
				taskID = snapshot.Tasks[0].TaskID
			}
		}
		return watch.Run(ctx, source, s.words, taskID, s.In, s.Out, s.caller.Env)
	})
	cmd.Flags().StringVar(&source.filter.Dir, "dir", "", "")
	return cmd
}

// watched gives the live view an App for each call, since its calls overlap.
type watched struct {
	caller app.Caller
	words  *view.Words
	filter app.Filter
}

func (w watched) open() *app.App {
	a, _ := app.New(w.caller, w.words) // the verb has already made one from these settings
	return a
}

func (w watched) List() (*api.Listing, error) {
	a := w.open()
	defer a.Close()
	return a.List(w.filter)
}

func (w watched) Open(taskID string) (_ *api.Task, all []api.Step, err error) {
	a := w.open()
	defer a.Close()
	snapshot, err := a.Status(taskID)
	if err != nil {
		return nil, nil, err
	}
	err = a.Log(context.Background(), taskID, 0, false, func(_ *api.Task, steps []api.Step, _ bool) error {
		all = steps
		return nil
	})
	return &snapshot.Tasks[0], all, err
}

func (w watched) Command(ctx context.Context, taskID string, verb api.Verb, text string) (*api.Receipt, error) {
	a := w.open()
	defer a.Close()
	switch verb {
	case api.Send, api.Queue:
		return a.Send(ctx, taskID, app.Text{Typed: text}, verb == api.Queue)
	case api.Cancel:
		receipts, err := a.Cancel(ctx, taskID)
		if err != nil {
			return nil, err
		}
		return &receipts.Tasks[0], nil
	}
	return a.Answer(ctx, taskID, verb == api.Allow, verb == api.Deny, text)
}
