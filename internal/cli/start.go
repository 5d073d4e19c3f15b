package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (s *session) start() *cobra.Command {
	var (
		batch    app.Batch
		w        waiting
		wait     bool
		sessions *int
	)
	cmd := s.verb("start", 0, 0, func(ctx context.Context, _ []string) error {
		if sessions != nil {
			return s.sessions(ctx, *sessions, batch.Flags.Engine)
		}
		if w.raw && !wait {
			return api.Usage("usage.needs", "verb", "start", "flag", "--raw", "other", "--wait")
		}
		receipt, err := s.app.Start(ctx, batch)
		if err != nil {
			return err
		}
		if !wait {
			s.warn(receipt.Warnings...)
			return s.showSnapshot(receipt, (*view.Printer).Started)
		}
		// The ID goes out first, in case the caller's shell is killed during the wait.
		_, _ = fmt.Fprintln(s.Err, s.words.T("view.started", "run", receipt.RunID))
		s.warn(receipt.Warnings...)
		return s.await(ctx, w, receipt.RunID)
	})
	cmd.Aliases = []string{"run"}
	flags, item := cmd.Flags(), &batch.Flags
	promptFlags(flags, &batch.Prompts)
	flags.StringArrayVar(&batch.Dirs, "dir", nil, "")
	flags.StringArrayVar(&batch.Sessions, "session", nil, "")
	flags.StringArrayVar(&batch.Names, "name", nil, "")
	flags.StringVar(&batch.TasksFile, "tasks", "", "")
	optionalInt(flags, "max-parallel", &batch.Parallel)
	flags.StringVar(&item.Engine, "engine", "", "")
	flags.StringVar(&item.Model, "model", "", "")
	flags.StringVar(&item.Agent, "agent", "", "")
	optionalInt(flags, "timeout", &item.Timeout)
	flags.BoolVar(&item.ReadOnly, "read-only", false, "")
	flags.BoolVar(&item.Worktree, "worktree", false, "")
	flags.StringVar(&item.Setup, "setup", "", "")
	flags.Func("check", "", func(command string) error {
		item.Check = command
		return notEmpty(command)
	})
	optionalInt(flags, "rounds", &item.Rounds)
	flags.Func("schema", "", func(path string) error {
		item.Schema, _ = json.Marshal(path) // a string always encodes
		return notEmpty(path)
	})
	flags.IntVar(&item.MaxSteps, "max-steps", 0, "")
	flags.IntVar(&item.MaxTokens, "max-tokens", 0, "")
	flags.BoolVar(&item.Ask, "ask", false, "")
	flags.BoolVar(&wait, "wait", false, "")
	flags.BoolVar(&w.raw, "raw", false, "")
	optionalInt(flags, "sessions", &sessions)
	flags.Lookup("sessions").NoOptDefVal = "15"
	return cmd
}

// notEmpty catches an unset shell variable, which would turn a checked task into an unchecked ok.
func notEmpty(value string) error {
	if strings.TrimSpace(value) == "" {
		return strconv.ErrSyntax
	}
	return nil
}

func (s *session) sessions(ctx context.Context, limit int, engine string) error {
	sessions, err := s.app.Sessions(ctx, limit, engine)
	if err != nil {
		return err
	}
	if s.json {
		return s.printJSON(sessions)
	}
	// Programs read these lines, so they are never cut.
	lines, err := jsonLines(sessions)
	if err != nil {
		return err
	}
	return s.print(lines)
}
