package cli

import (
	"context"
	"math"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

// verb is one command. Its help is the entry "help.NAME" in view/messages.
type verb struct {
	name, alias      string
	minArgs, maxArgs int
	// takesTasks has the shell complete the arguments with the names and IDs of tasks.
	takesTasks bool
	// sendsRequest means that the verb has the supervisor start, change or stop tasks, so Ctrl-C has to say whether that happened.
	sendsRequest bool
	// define adds the verb's own flags, and returns what to run once they are set. Only the chosen verb is defined.
	define func(*invocation, *pflag.FlagSet) runFunc
}

// runFunc carries out a verb. Its args are the words that are not flags.
type runFunc func(ctx context.Context, args []string) error

const unlimited = math.MaxInt32

func allVerbs() []*verb {
	return []*verb{
		{name: "start", alias: "run", sendsRequest: true, define: (*invocation).start},
		{name: "status", minArgs: 1, maxArgs: unlimited, takesTasks: true, define: (*invocation).status},
		{name: "wait", maxArgs: unlimited, takesTasks: true, define: (*invocation).wait},
		{name: "result", minArgs: 1, maxArgs: unlimited, takesTasks: true, define: (*invocation).result},
		{name: "send", minArgs: 1, maxArgs: 2, takesTasks: true, sendsRequest: true, define: (*invocation).send},
		{name: "retry", minArgs: 1, maxArgs: unlimited, takesTasks: true, sendsRequest: true, define: (*invocation).retry},
		{name: "cancel", minArgs: 1, maxArgs: 1, takesTasks: true, sendsRequest: true, define: (*invocation).cancel},
		{name: "answer", minArgs: 1, maxArgs: 2, takesTasks: true, sendsRequest: true, define: (*invocation).answer},
		{name: "list", define: (*invocation).list},
		{name: "log", minArgs: 1, maxArgs: 1, takesTasks: true, define: (*invocation).log},
		{name: "diff", minArgs: 1, maxArgs: unlimited, takesTasks: true, define: (*invocation).diff},
		{name: "apply", minArgs: 1, maxArgs: unlimited, takesTasks: true, define: (*invocation).apply},
		{name: "undo", minArgs: 1, maxArgs: 1, takesTasks: true, define: (*invocation).undo},
		{name: "discard", minArgs: 1, maxArgs: unlimited, takesTasks: true, sendsRequest: true, define: (*invocation).discard},
		{name: "models", define: (*invocation).models},
		{name: "usage", define: (*invocation).usage},
		{name: "recover", maxArgs: 1, takesTasks: true, sendsRequest: true, define: (*invocation).recover},
		{name: "clean", define: (*invocation).clean},
		{name: "doctor", define: (*invocation).doctor},
		{name: "shutdown", sendsRequest: true, define: (*invocation).shutdown},
		{name: "watch", maxArgs: 1, takesTasks: true, define: (*invocation).watch},
		{name: "mcp", define: (*invocation).mcp},
		{name: "skill", maxArgs: 1, define: (*invocation).skill},
	}
}

// findVerb returns nil for a word that is neither a verb's name nor its alias.
func findVerb(word string) *verb {
	if word == "" {
		return nil
	}
	for _, v := range allVerbs() {
		if word == v.name || word == v.alias {
			return v
		}
	}
	return nil
}

func unknownVerbError(word string) error {
	names := []string{"help", "run"}
	for _, v := range allVerbs() {
		names = append(names, v.name)
	}
	if meant := api.Closest(word, names); meant != "" {
		return api.Usage("usage.verb_like", "value", word, "meant", meant)
	}
	return api.Usage("usage.verb", "value", api.Clip(word, 80))
}

// extraArgumentError advises quotes only where the verb takes text.
func extraArgumentError(v *verb, extra string) error {
	code := "input.extra_argument"
	switch {
	case v.name == "start":
		code = "input.start_argument"
	case v.name == "send" || v.name == "answer":
		code = "usage.extra_argument"
	case v.takesTasks:
		code = "input.extra_id"
	}
	return api.Usage(code, "verb", v.name, "value", api.Clip(extra, 80))
}

// optionalArg returns the argument at an index, or "" if it was left out.
func optionalArg(args []string, index int) string {
	if index < len(args) {
		return args[index]
	}
	return ""
}
