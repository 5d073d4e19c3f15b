package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

// waiting holds the flags of the commands that end in a wait.
type waiting struct {
	app.Waiting
	raw bool
}

func (w *waiting) flags(flags *pflag.FlagSet) {
	flags.BoolVar(&w.raw, "raw", false, "")
	flags.Func("timeout", "", func(text string) error {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || !(seconds >= 0) {
			return strconv.ErrRange
		}
		w.Limit = new(time.Duration(min(seconds, 1e9) * float64(time.Second)))
		return nil
	})
}

func (s *session) wait() *cobra.Command {
	var w waiting
	cmd := s.verb("wait", 1, many, func(ctx context.Context, refs []string) error { return s.await(ctx, w, refs...) })
	w.flags(cmd.Flags())
	cmd.Flags().BoolVar(&w.Any, "any", false, "")
	return cmd
}

func (s *session) await(ctx context.Context, w waiting, refs ...string) error {
	const wipe = "\r\x1b[K"
	w.Refs = refs
	width, _, err := term.GetSize(int(s.Err.Fd()))
	live := err == nil && width > 1 && s.caller.Env.Get("TERM") != "dumb"
	if live {
		w.Progress = func(now *api.Snapshot) { _, _ = io.WriteString(s.Err, wipe+s.printer().Ticker(now, width-1)) }
	}
	snapshot, expired, err := s.app.Wait(ctx, w.Waiting)
	if live {
		_, _ = io.WriteString(s.Err, wipe)
	}
	if err != nil {
		return err
	}
	if !expired {
		return s.report(snapshot, w.raw, exitAsk)
	}
	plain := func(p *view.Printer, snapshot *api.Snapshot) string { return p.Expired(snapshot, w.Command()) }
	if w.raw && !s.json {
		_, _ = io.WriteString(s.Err, plain(s.printer(), snapshot))
		return exitExpired
	}
	return orExit(s.showSnapshot(snapshot, plain), exitExpired)
}

// report prints the tasks' answers and marks them read. It exits with unended if a task has not ended.
func (s *session) report(snapshot *api.Snapshot, raw bool, unended exit) (err error) {
	if raw && !s.json {
		err = s.printRaw(snapshot)
	} else {
		err = s.showSnapshot(snapshot, (*view.Printer).Reports)
	}
	if err != nil {
		return err
	}
	s.warn(s.app.MarkRead(snapshot))
	if !snapshot.Ended() {
		return unended
	}
	return orExit(nil, exitUnless(snapshot.Summary.OK == snapshot.Summary.Total))
}

// printRaw keeps standard output for the answers, and says on standard error what is not ok.
func (s *session) printRaw(snapshot *api.Snapshot) error {
	p := s.printer()
	p.Colour = false
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		if t.Status != api.OK {
			_, _ = io.WriteString(s.Err, p.Progress(&api.Snapshot{Tasks: snapshot.Tasks[i : i+1]}))
		}
		// A program that expects the schema's JSON must not get prose.
		if answer := view.Answer(t); answer != "" && (t.Output != nil || !t.HasSchema) {
			if err := s.printExact(answer + "\n"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) result() *cobra.Command {
	var raw bool
	var round *int
	cmd := s.verb("result", 1, many, func(_ context.Context, refs []string) error {
		snapshot, err := s.app.Result(round, refs...)
		if err != nil {
			return err
		}
		if err = s.report(snapshot, raw, exitUsage); !snapshot.Ended() && !s.json {
			_, _ = fmt.Fprintln(s.Err, s.words.T("view.not_ended", "id", strings.Join(refs, " ")))
		}
		return err
	})
	cmd.Flags().BoolVar(&raw, "raw", false, "")
	optionalInt(cmd.Flags(), "round", &round)
	return cmd
}
