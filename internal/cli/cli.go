// Package cli is the command line: each verb parses its flags, calls the app and prints the result.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
	"de-run/internal/timing"
	"de-run/internal/view"
)

// Streams are the process's own.
type Streams struct{ In, Out, Err *os.File }

// session is one run of the command line.
type session struct {
	Streams
	caller app.Caller
	words  *view.Words
	app    *app.App

	json, brief, verbose bool
	// truncate is negative unless it was given.
	truncate int
}

// exit ends a command that has already said all it has to say.
type exit int

func (e exit) Error() string { return "exit " + strconv.Itoa(int(e)) }

const (
	exitNotOK       exit = 1
	exitUsage       exit = 2
	exitAsk         exit = 3
	exitExpired     exit = 124
	exitInterrupted exit = 130
)

// Run carries out one command and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams, env api.Env, build api.Build, limits timing.Timing) int {
	cwd, _ := os.Getwd() // without one, only absolute paths work
	s := &session{Streams: streams, words: view.NewWords(env), caller: app.Caller{Env: env, Cwd: cwd, Build: build, Timing: limits, Stdin: streams.In}}
	err := s.dispatch(ctx, args)
	if s.app != nil {
		s.app.Close()
	}
	code, said := errors.AsType[exit](err)
	switch {
	case err == nil || said:
		return int(code)
	case ctx.Err() != nil:
		s.warn(s.words.T("view.interrupted"))
		return int(exitInterrupted)
	}
	failure := s.words.Explain(api.AsFault(err, api.KindUsage, "usage.other"))
	if !s.json || s.printJSON(failure) != nil {
		_, _ = io.WriteString(s.Err, s.printer().Failure(failure))
	}
	return int(exitUsage)
}

func (s *session) verbs() []*cobra.Command {
	return []*cobra.Command{
		s.start(), s.status(), s.wait(), s.result(), s.send(), s.cancel(), s.answer(), s.list(), s.log(),
		s.diff(), s.apply(), s.discard(), s.models(), s.recover(), s.clean(), s.doctor(), s.shutdown(),
		s.watch(), s.mcp(), s.skill(),
	}
}

// verb makes a command that takes from least to most arguments, and runs with the app open.
func (s *session) verb(name string, least, most int, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd := &cobra.Command{Use: name, RunE: func(cmd *cobra.Command, args []string) (err error) {
		switch {
		case len(args) < least:
			return api.Usage("usage.too_few_arguments", "verb", name)
		case len(args) > most:
			return api.Usage("usage.extra_argument", "verb", name, "value", api.Clip(args[most], 80))
		case s.truncate < 0 && cmd.Flags().Changed("truncate"):
			return api.Usage("usage.not_negative", "name", "--truncate", "value", s.truncate)
		}
		if s.app, err = app.New(s.caller, s.words); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}}
	flags := cmd.Flags()
	flags.BoolVar(&s.json, "json", false, "")
	flags.BoolVar(&s.brief, "brief", false, "")
	flags.BoolVar(&s.verbose, "verbose", false, "")
	flags.IntVar(&s.truncate, "truncate", -1, "")
	flags.BoolP("help", "h", false, "")
	return cmd
}

// many stands for no limit on a verb's arguments.
const many = 1 << 20

func find(verbs []*cobra.Command, name string) *cobra.Command {
	if i := slices.IndexFunc(verbs, func(cmd *cobra.Command) bool { return cmd.Name() == name || cmd.HasAlias(name) }); i >= 0 {
		return verbs[i]
	}
	return nil
}

func (s *session) dispatch(ctx context.Context, args []string) error {
	verbs := s.verbs()
	// Even an error in the flags must be JSON for a caller who asked for that.
	s.json = slices.Contains(args, "--json")
	first := "--help"
	if len(args) > 0 {
		first = args[0]
	}
	cmd := find(verbs, first)
	switch {
	case cmd != nil:
		args = args[1:]
	case first == "--help" || first == "-h":
		return s.overview(ctx)
	case first == "--version":
		return s.print("de-run " + s.caller.Build.Version + "\n")
	case first == "help":
		return s.help(verbs, args[1:])
	case first == "completion" || strings.HasPrefix(first, cobra.ShellCompRequestCmd):
		return s.complete(verbs, args)
	case !strings.HasPrefix(first, "-"):
		return unknownVerb(verbs, first)
	default:
		cmd = find(verbs, "start")
	}
	asJSON := s.json
	s.json = false
	rest, err := parse(cmd, args)
	switch {
	case err != nil:
		s.json = asJSON
		return err
	case cmd.Flags().Changed("help"):
		return s.help(verbs, []string{cmd.Name()})
	case cmd.Name() == "start" && len(rest) > 0 && find(verbs, rest[0]) != nil:
		return api.Usage("usage.verb_first", "value", rest[0])
	}
	// Brief output is a form of JSON.
	s.json = s.json || s.brief
	cmd.SetContext(ctx)
	return cmd.RunE(cmd, rest)
}

func unknownVerb(verbs []*cobra.Command, word string) error {
	names := []string{"help", "run"}
	for _, cmd := range verbs {
		names = append(names, cmd.Name())
	}
	if meant := app.Closest(word, names); meant != "" {
		return api.Usage("usage.verb_like", "value", word, "meant", meant)
	}
	return api.Usage("usage.verb", "value", api.Clip(word, 80))
}

func (s *session) help(verbs []*cobra.Command, args []string) error {
	topic := "root"
	if len(args) > 0 && args[0] != "help" && !strings.HasPrefix(args[0], "-") {
		cmd := find(verbs, args[0])
		if cmd == nil {
			return unknownVerb(verbs, args[0])
		}
		topic = cmd.Name()
	}
	return s.print(s.words.T("help."+topic) + "\n")
}

// overview prints the help at once, then the models, which may take an engine's start.
func (s *session) overview(ctx context.Context) (err error) {
	help := s.words.T("help.root") + "\n\n"
	if err := s.print(help); err != nil {
		return err
	}
	if s.app, err = app.New(s.caller, s.words); err != nil {
		return err
	}
	models, err := s.app.Models(ctx, ".", "")
	if err != nil {
		return err
	}
	p := s.printer()
	p.Limit = max(p.Limit-len([]rune(help)), 0)
	return s.print(p.Bound(p.Models(models)))
}
