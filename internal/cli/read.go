package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (s *session) status() *cobra.Command {
	return s.verb("status", 1, many, func(_ context.Context, refs []string) error {
		snapshot, err := s.app.Status(refs...)
		if err != nil {
			return err
		}
		return s.showSnapshot(snapshot, (*view.Printer).Progress)
	})
}

func (s *session) list() *cobra.Command {
	var filter app.Filter
	cmd := s.verb("list", 0, 0, func(context.Context, []string) error {
		filter.History = s.json && !s.brief
		listing, err := s.app.List(filter)
		if err != nil {
			return err
		}
		if s.warn(listing.Warnings...); s.brief {
			listing.Brief()
		}
		return orExit(show(s, listing, (*view.Printer).Listing), exitUnless(len(listing.Errors) == 0))
	})
	flags := cmd.Flags()
	flags.BoolVar(&filter.Active, "active", false, "")
	flags.IntVar(&filter.Recent, "recent", 10, "")
	flags.StringVar(&filter.Run, "run", "", "")
	flags.StringVar(&filter.Dir, "dir", "", "")
	return cmd
}

func (s *session) log() *cobra.Command {
	var since int
	var follow bool
	cmd := s.verb("log", 1, 1, func(ctx context.Context, refs []string) error {
		var all strings.Builder
		var last string
		err := s.app.Log(ctx, refs[0], since, follow, func(t *api.Task, steps []api.Step, several bool) error {
			text := s.printer().Steps(t, steps)
			if several && t.TaskID != last {
				text, last = "# "+t.TaskID+"\n"+text, t.TaskID
			}
			if s.json {
				text, _ = jsonLines(steps) // steps hold no raw JSON, so they always encode
			}
			if follow || s.json {
				return s.print(text)
			}
			all.WriteString(text)
			return nil
		})
		if err != nil || follow || s.json {
			return err
		}
		return s.print(s.printer().BoundTail(cmp.Or(all.String(), s.words.T("view.no_steps")+"\n")))
	})
	cmd.Flags().IntVar(&since, "since", 0, "")
	cmd.Flags().BoolVar(&follow, "follow", false, "")
	return cmd
}
