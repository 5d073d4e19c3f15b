package cli

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestAFlagWithNoEffectDrawsAWarning(t *testing.T) {
	for commandLine, want := range map[string]string{
		"list --recent 1 --recent 2":          `--recent was given 2 times, and only the last counts: "2"`,
		"list --run=":                         "--run is empty",
		"list --active --recent 3":            "--recent has no effect with --active",
		"result a --raw --json":               "--raw has no effect with --json",
		"wait a --wait-timeout 1 --timeout 2": "--timeout has no effect with --wait-timeout",
		"--sessions --prompt a":               "--prompt has no effect with --sessions",

		"list --recent 1 --recent 1 --dir .": "",
		"list --active --active":             "",
		"result a --raw":                     "",
		"--sessions 3 --engine opencode":     "",
	} {
		stderr := runCommand(t, commandLine).stderr
		if strings.Contains(stderr, "note: ") != (want != "") || !strings.Contains(stderr, want) {
			t.Errorf("%s: got %q, want %q", commandLine, stderr, want)
		}
	}
}

func TestAnUnknownLanguageDrawsAWarning(t *testing.T) {
	process := newProcess(t, "list")
	process.Env = process.Env.With("DE_RUN_LANG", "cn")
	assert.Contains(t, runProcess(t.Context(), process).stderr, `DE_RUN_LANG is "cn"`)
}

func TestAnEmptyIDIsNotTakenForAllTasks(t *testing.T) {
	process := newProcess(t, "")
	process.Args = []string{"recover", ""}
	runProcess(t.Context(), process).assertRefused(t, `matches ""`)
}

// FuzzFlags parses words that are separated by "|" as the flags of every verb, and runs none.
func FuzzFlags(f *testing.F) {
	for _, words := range []string{
		"--prompt|a|--check|x|--prompt=b|--che|y|--model|p/m|--model|p/n", "--round-timeout|0x10|--timeout=1_0|--wait-t|1e400|--wait",
		"a|--|--json", "--sessions|--ask=false|-h|-5|--=|--|", "--schema|{}|--dir|a|--dir|b|--name|\xff", "--truncate|-1|--recent|1|--recent|2",
	} {
		f.Add(words, uint8(2))
	}
	c := newInvocation(Process{Env: api.Env{"DE_RUN_LANG=en"}})
	f.Fuzz(func(t *testing.T, words string, extraTasks uint8) {
		for _, v := range allVerbs() {
			flags, _ := c.defineVerb(v)
			line, err := parseFlags(flags, strings.Split(words, "|"))
			if err != nil {
				assertUsageError(t, c, err)
				continue
			}
			c.ignoredInputWarnings(flags, line)
			if option, isStart := valueOf(flags, "timeout").(optionFlag); isStart {
				assertNoCheckIsLost(t, c, *option.values, int(extraTasks%4)+1)
			}
		}
	})
}

func assertUsageError(t *testing.T, c *invocation, err error) {
	fault, isFault := errors.AsType[*api.Fault](err)
	if !isFault || fault.Kind != api.KindUsage || c.messages.Explain(fault).ErrorHint == "" {
		t.Fatalf("not a usage error with a hint: %v", err)
	}
}

func assertNoCheckIsLost(t *testing.T, c *invocation, values api.FlagValues, taskCount int) {
	inputs, _, err := values.Inputs(taskCount)
	if err != nil {
		assertUsageError(t, c, err)
		return
	}
	for _, check := range values.Texts("check") {
		if !slices.ContainsFunc(inputs, func(input api.TaskInput) bool { return slices.Contains(input.Checks(), check) }) {
			t.Fatalf("no task has the check %q", check)
		}
	}
}
