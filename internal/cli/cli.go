// Package cli is the command line: each verb parses its flags, calls the app and prints the result.
package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/engine"
	"de-run/internal/timing"
	"de-run/internal/view"
)

// Process is all that a command knows of the process that runs it.
type Process struct {
	// Args does not have the program's name.
	Args    []string
	Env     api.Env
	Cwd     string
	Streams Streams
	Build   api.Build
	Timing  timing.Timing
	Drivers engine.Drivers
}

// invocation is one use of the command line.
type invocation struct {
	Streams
	caller   app.Caller
	messages *view.Messages
	// app and verb are nil until a verb is about to run.
	app  *app.App
	verb *verb
	// warnings are about the command line, and have yet to be printed.
	warnings []api.Message

	// The flags that every verb has. truncate is negative unless it was given.
	json, brief, verbose bool
	truncate             int
}

// Run carries out one command and returns its exit code.
func Run(ctx context.Context, process Process) int {
	c := newInvocation(process)
	err := c.dispatch(ctx, process.Args)
	if c.app != nil {
		c.app.Close()
	}
	return int(c.finish(ctx, err))
}

func newInvocation(process Process) *invocation {
	return &invocation{
		Streams:  process.Streams,
		caller:   app.Caller{Env: process.Env, Cwd: process.Cwd, Build: process.Build, Timing: process.Timing, Drivers: process.Drivers, Stdin: process.Streams.In},
		messages: view.NewMessages(process.Env),
	}
}

// finish prints a command's error, unless the command has printed its own outcome, and chooses the exit code.
func (c *invocation) finish(ctx context.Context, err error) exitCode {
	if err == nil {
		return exitOK
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}
	if ctx.Err() != nil {
		c.warn(c.interruptedText(context.WithoutCancel(ctx)))
		return exitInterrupted
	}
	failure := c.messages.ExplainError(err)
	if !c.json || c.printJSON(failure) != nil {
		c.printStderr(c.printer().Failure(failure))
	}
	return exitUsage
}

func (c *invocation) interruptedText(ctx context.Context) string {
	sendsRequest := c.verb != nil && c.verb.sendsRequest
	switch {
	case sendsRequest && c.app.Delivery() == app.NotSent:
		return c.messages.Text("view.interrupted_unsent")
	case sendsRequest && c.app.Delivery() == app.Unanswered:
		return c.messages.Text("view.interrupted_unanswered")
	case c.app != nil && c.app.TasksEndWithCommand(ctx):
		return c.messages.Text("sandbox.interrupted")
	}
	return c.messages.Text("view.interrupted")
}

func (c *invocation) dispatch(ctx context.Context, args []string) error {
	// Even an error in the command line must be JSON for a caller who asked for that.
	c.json = slices.Contains(args, "--json")
	first := "--help"
	if len(args) > 0 {
		first = args[0]
	}
	if v := findVerb(first); v != nil {
		return c.runVerb(ctx, v, args[1:])
	}
	switch {
	case first == "--help" || first == "-h":
		return c.printHelpAndModels(ctx)
	case first == "--version":
		return c.print("de-run " + c.caller.Build.Version + "\n")
	case first == "help":
		return c.printHelp(args[1:])
	case first == "completion" || strings.HasPrefix(first, cobra.ShellCompRequestCmd):
		return c.complete(args)
	case strings.HasPrefix(first, "-"):
		return c.runVerb(ctx, findVerb("start"), args)
	}
	return unknownVerbError(first)
}

func (c *invocation) runVerb(ctx context.Context, v *verb, words []string) error {
	errorsAsJSON := c.json
	flags, run := c.defineVerb(v)
	line, err := parseFlags(flags, words)
	args := line.args
	switch {
	case err != nil:
		c.json = errorsAsJSON
		return err
	case flags.Changed("help"):
		return c.printHelp([]string{v.name})
	case v.name == "start" && len(args) > 0 && findVerb(args[0]) != nil:
		return api.Usage("usage.verb_first", "value", args[0])
	}
	// Brief output is a form of JSON.
	c.json = c.json || c.brief
	switch {
	case len(args) < v.minArgs:
		return api.Usage("usage.too_few_arguments", "verb", v.name)
	case len(args) > v.maxArgs:
		return extraArgumentError(v, args[v.maxArgs])
	case v.takesTasks && len(args) > 0 && args[0] == "":
		// An unset shell variable must not turn a command for one task into one for all.
		return api.Usage("usage.unknown_id", "id", "")
	case c.truncate < 0 && flags.Changed("truncate"):
		return api.Usage("usage.not_negative", "name", "--truncate", "value", c.truncate)
	}
	// A verb that has no such flag does not wait.
	c.caller.StaysForWork, _ = flags.GetBool("wait")
	if err := c.openApp(); err != nil {
		return err
	}
	c.verb = v
	c.warnings = c.ignoredInputWarnings(flags, line)
	// Those of start go into its receipt.
	if v.name != "start" {
		c.printWarnings()
	}
	return run(ctx, args)
}

// defineVerb returns a verb's flags, and what to run once they are set. It resets the flags that every verb has.
func (c *invocation) defineVerb(v *verb) (*pflag.FlagSet, runFunc) {
	flags := pflag.NewFlagSet(v.name, pflag.ContinueOnError)
	flags.BoolVar(&c.json, "json", false, "")
	flags.BoolVar(&c.brief, "brief", false, "")
	flags.BoolVar(&c.verbose, "verbose", false, "")
	flags.IntVar(&c.truncate, "truncate", -1, "")
	flags.BoolP("help", "h", false, "")
	return flags, v.define(c, flags)
}

func (c *invocation) openApp() (err error) {
	c.app, err = app.New(c.caller, c.messages)
	return err
}
