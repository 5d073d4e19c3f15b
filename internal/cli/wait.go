package cli

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/view"
)

func (c *invocation) wait(flags *pflag.FlagSet) runFunc {
	wait := addWaitFlags(flags)
	flags.BoolVar(&wait.Any, "any", false, "")
	return func(ctx context.Context, refs []string) error { return c.waitAndReport(ctx, *wait, refs...) }
}

func (c *invocation) result(flags *pflag.FlagSet) runFunc {
	raw := flags.Bool("raw", false, "")
	var round *int
	addOptionalInt(flags, "round", &round)
	return func(_ context.Context, refs []string) error {
		snapshot, err := c.app.Result(round, refs...)
		if err != nil {
			return err
		}
		err = c.printReports(snapshot, *raw, exitUsage)
		if !snapshot.Ended() && !c.json {
			c.printStderr(c.printer().Line("view.not_ended", "id", strings.Join(refs, " ")))
		}
		return err
	}
}

// waitFlags holds the flags of the verbs that end in a wait.
type waitFlags struct {
	app.WaitOptions
	raw bool
}

func addWaitFlags(flags *pflag.FlagSet) *waitFlags {
	wait := &waitFlags{}
	flags.BoolVar(&wait.raw, "raw", false, "")
	flags.Func("timeout", "", func(text string) error {
		seconds, err := strconv.ParseFloat(text, 64)
		if err != nil || seconds < 0 || math.IsNaN(seconds) {
			return strconv.ErrRange
		}
		wait.SetTimeoutSeconds(seconds)
		return nil
	})
	return wait
}

func (c *invocation) waitAndReport(ctx context.Context, wait waitFlags, refs ...string) error {
	wait.Refs = refs
	snapshot, expired, err := c.waitWithProgress(ctx, wait.WaitOptions)
	if err != nil {
		return err
	}
	if !expired {
		return c.printReports(snapshot, wait.raw, exitAsk)
	}
	asText := func(p *view.Printer, snapshot *api.Snapshot) string { return p.Expired(snapshot, wait.CommandLine()) }
	if wait.raw && !c.json {
		c.printStderr(asText(c.printer(), snapshot))
		return exitExpired
	}
	return exitAfter(c.printSnapshot(snapshot, asText), exitExpired)
}

// waitWithProgress keeps one line of progress on standard error, if that is a terminal.
func (c *invocation) waitWithProgress(ctx context.Context, options app.WaitOptions) (snapshot *api.Snapshot, expired bool, err error) {
	const clearLine = "\r\x1b[K"
	if c.ErrColumns > 1 && !c.isDumbTerminal() {
		options.OnProgress = func(now *api.Snapshot) { c.printStderr(clearLine + c.printer().ProgressLine(now, c.ErrColumns-1)) }
		defer c.printStderr(clearLine)
	}
	return c.app.Wait(ctx, options)
}

// printReports prints the tasks' answers and marks them read. It exits with ifNotEnded if a task has not ended.
func (c *invocation) printReports(snapshot *api.Snapshot, raw bool, ifNotEnded exitCode) (err error) {
	if raw && !c.json {
		err = c.printRawAnswers(snapshot)
	} else {
		err = c.printSnapshot(snapshot, (*view.Printer).Reports)
	}
	if err != nil {
		return err
	}
	c.warn(c.app.MarkRead(snapshot))
	if !snapshot.Ended() {
		return ifNotEnded
	}
	return exitCodeFor(snapshot.Summary.OK == snapshot.Summary.Total)
}

// printRawAnswers keeps standard output for the answers, and says on standard error which tasks are not ok.
func (c *invocation) printRawAnswers(snapshot *api.Snapshot) error {
	p := c.printer()
	p.Colour = false
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		if t.Status != api.OK {
			c.printStderr(p.Progress(&api.Snapshot{Tasks: snapshot.Tasks[i : i+1]}))
		}
		answer := view.AnswerText(t)
		// A program that expects the schema's JSON must not get prose.
		lacksExpectedJSON := t.HasSchema && t.Output == nil
		if answer == "" || lacksExpectedJSON {
			continue
		}
		if err := c.printExact(answer + "\n"); err != nil {
			return err
		}
	}
	return nil
}
