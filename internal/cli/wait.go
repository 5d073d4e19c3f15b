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
	// timeoutFlag is the name under which the limit was given.
	timeoutFlag string
	// warnings go into the JSON. Plain output has had them already.
	warnings []string
}

// addWaitFlags gives the wait's limit the name --timeout too, unless the verb has another use for that.
func addWaitFlags(flags *pflag.FlagSet) *waitFlags {
	wait := &waitFlags{}
	flags.BoolVar(&wait.raw, "raw", false, "")
	for _, name := range []string{"timeout", "wait-timeout"} {
		if flags.Lookup(name) != nil {
			continue
		}
		flags.Func(name, "", func(text string) error {
			seconds, err := strconv.ParseFloat(text, 64)
			if err != nil || seconds < 0 || math.IsNaN(seconds) {
				return strconv.ErrRange
			}
			isOverridden := name == "timeout" && wait.timeoutFlag == "wait-timeout"
			if !isOverridden {
				wait.SetTimeoutSeconds(seconds)
				wait.timeoutFlag = name
			}
			return nil
		})
	}
	return wait
}

// refuseWithoutWait refuses the flags that a verb takes only with --wait.
func (w *waitFlags) refuseWithoutWait(verbName string) error {
	switch {
	case w.Timeout != nil:
		return api.Usage("input.timeout_needs_wait", "verb", verbName, "flag", "--"+w.timeoutFlag)
	case w.raw:
		return api.Usage("usage.needs", "verb", verbName, "flag", "--raw", "other", "--wait")
	}
	return nil
}

func (c *invocation) waitAndReport(ctx context.Context, wait waitFlags, refs ...string) error {
	wait.Refs = refs
	snapshot, expired, err := c.waitWithProgress(ctx, wait.WaitOptions)
	if err != nil {
		return err
	}
	if c.json {
		snapshot.Warnings = append(snapshot.Warnings, wait.warnings...)
	}
	leavesLiveTasks := !snapshot.Ended() || api.Value(snapshot.Remaining) > 0
	if leavesLiveTasks && c.app.TasksEndWithCommand(ctx) {
		return c.reportDoomedTasks(snapshot, wait, expired)
	}
	if !expired {
		return c.printReports(snapshot, wait.raw, exitAsk)
	}
	asText := func(p *view.Printer, snapshot *api.Snapshot) string { return p.Expired(snapshot, wait.CommandLine()) }
	return c.printExpired(snapshot, wait, asText)
}

// reportDoomedTasks ends a wait whose unfinished tasks the caller's sandbox is about to kill.
func (c *invocation) reportDoomedTasks(snapshot *api.Snapshot, wait waitFlags, expired bool) error {
	recoverCommand := "de-run recover --wait"
	if len(wait.Refs) == 1 {
		recoverCommand = "de-run recover " + wait.Refs[0] + " --wait"
	}
	fate := c.messages.Text("sandbox.left_unfinished", "command", recoverCommand)
	if c.json {
		snapshot.Warnings = append(snapshot.Warnings, fate)
	}
	if expired {
		return c.printExpired(snapshot, wait, func(p *view.Printer, _ *api.Snapshot) string { return p.Line("sandbox.expired", "fate", fate) })
	}
	defer c.warn(fate)
	return c.printReports(snapshot, wait.raw, exitAsk)
}

func (c *invocation) printExpired(snapshot *api.Snapshot, wait waitFlags, asText func(*view.Printer, *api.Snapshot) string) error {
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

// printReports marks as read the tasks whose answers it prints. It exits with ifNotEnded if a task has not ended.
func (c *invocation) printReports(snapshot *api.Snapshot, raw bool, ifNotEnded exitCode) (err error) {
	printed := snapshot
	if raw && !c.json {
		err = c.printRawAnswers(snapshot)
	} else {
		err = c.printSnapshot(snapshot, func(p *view.Printer, snapshot *api.Snapshot) (text string) {
			text, printed = p.Reports(snapshot)
			return text
		})
	}
	if err != nil {
		return err
	}
	c.warn(c.app.MarkRead(printed))
	if !snapshot.Ended() {
		return ifNotEnded
	}
	return exitCodeFor(!snapshot.HasFailure())
}

// printRawAnswers keeps standard output for the answers, and says on standard error which tasks are not ok, and any warnings.
func (c *invocation) printRawAnswers(snapshot *api.Snapshot) error {
	p := c.printer()
	p.Colour = false
	snapshot = snapshot.WithoutLosers()
	for i := range snapshot.Tasks {
		t := &snapshot.Tasks[i]
		if t.Status != api.OK {
			c.printStderr(p.Progress(&api.Snapshot{Tasks: snapshot.Tasks[i : i+1]}))
		} else {
			c.warn(t.Warnings...)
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
