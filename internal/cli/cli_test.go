package cli

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/engine/opencode"
	"de-run/internal/skill"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// These tests run commands in process, in an empty home with no engine, so none of them reaches a supervisor.

type outcome struct {
	stdout, stderr string
	code           exitCode
}

func newProcess(t *testing.T, commandLine string) Process {
	dir := t.TempDir()
	return Process{
		Args:    strings.Fields(commandLine),
		Env:     api.Env{"HOME=" + dir, "USERPROFILE=" + dir, "DE_RUN_LANG=en"},
		Cwd:     dir,
		Streams: Streams{In: strings.NewReader("")},
		Build:   api.Build{Version: "v1.2.3"},
		Timing:  timing.Default(),
		Drivers: opencode.Drivers(timing.Default().Engine),
	}
}

func runProcess(ctx context.Context, process Process) outcome {
	var stdout, stderr strings.Builder
	process.Streams.Out = &stdout
	process.Streams.Err = &stderr
	code := Run(ctx, process)
	return outcome{stdout: stdout.String(), stderr: stderr.String(), code: exitCode(code)}
}

func runCommand(t *testing.T, commandLine string) outcome {
	return runProcess(t.Context(), newProcess(t, commandLine))
}

func (o outcome) assertSucceeded(t *testing.T, wantInStdout string) {
	t.Helper()
	if o.code != exitOK || o.stderr != "" || !strings.Contains(o.stdout, wantInStdout) {
		t.Errorf("want exit 0 and %q, got %+v", wantInStdout, o)
	}
}

func (o outcome) assertRefused(t *testing.T, wantInStderr string) {
	t.Helper()
	if o.code != exitUsage || o.stdout != "" || !strings.Contains(o.stderr, wantInStderr) {
		t.Errorf("want exit 2 and %q, got %+v", wantInStderr, o)
	}
}

func TestCommandsThatNeedNoState(t *testing.T) {
	for commandLine, want := range map[string]string{
		"--version":       "de-run v1.2.3\n",
		"help":            "Exit codes:",
		"help run":        "  --timeout SEC         the limit for each round (900); also --round-timeout\n",
		"wait -h":         "de-run wait ID...",
		"list --json":     `"active": []`,
		"list --brief":    `"active": []`,
		"recover --json":  `"tasks": []`,
		"skill":           skill.Text(),
		"skill install":   filepath.Join(".claude", "skills", "de-run", "SKILL.md"),
		"completion bash": "__start_de-run",
		"help completion": "de-run completion bash|zsh|fish|powershell",
	} {
		t.Run(commandLine, func(t *testing.T) { runCommand(t, commandLine).assertSucceeded(t, want) })
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for commandLine, want := range map[string]string{
		"stauts":                                `did you mean "status"?`,
		"help nonsense":                         `unknown command "nonsense"`,
		"completion tcsh":                       `no completion for "tcsh", only for bash, zsh, fish, powershell`,
		"--verbose list":                        "must come before its flags",
		"wait":                                  "wait needs the ID",
		"cancel a b":                            `unexpected argument "b"`,
		"list --truncate -1":                    "--truncate must be 0 or more",
		"status nobody":                         `no run, task or name matches "nobody"`,
		"wait a --timeout NaN":                  `--timeout cannot be "NaN"`,
		"send a":                                "the prompt is missing",
		"send a b --prompt c":                   "send takes one text",
		"send a b --raw":                        "needs --wait",
		"answer a --allow --deny":               "answer needs one of",
		"answer a":                              "answer needs one of",
		"watch":                                 "terminal",
		"send a b --timeout 60":                 "error: --timeout is the limit of a wait",
		"send a b --wait-timeout 60":            "error: --wait-timeout is the limit of a wait",
		"wait a --round-timeout 60":             "use --wait-timeout",
		"log a b":                               "run de-run log once for each",
		"start fix":                             "a prompt goes after --prompt",
		"clean --dir=":                          `--dir cannot be ""`,
		"--tasks [{}]":                          "de-run --tasks -",
		"--prompt a --wait-timeout 5":           "needs --wait",
		"--prompt a --round-timeout 0":          `--round-timeout cannot be "0"`,
		`--prompt a --schema {"file":"string"}`: "no keyword",
		`--prompt a --schema {type:object}`:     "schema is not valid JSON",
		"--prompt a --prompt b --prompt c --check x --check y": "--check was given 2 times for 3 tasks",
		"--prompt a --name x --name y":                         "--name was given 2 times for 1 tasks",
		"--prompt a --timeout 0":                               "--timeout must be from 1 to 31536000 seconds, not 0",
		"--prompt a --max-steps -1":                            "--max-steps must be a whole number above 0",
		"--prompt a --rounds 2":                                "--rounds needs --check",
		"--prompt a --setup b":                                 "--setup needs --worktree",
		"--prompt a --check=":                                  `--check cannot be ""`,
		"--prompt a --title b":                                 "unknown flag --title",
		"--prompt a --prompt b --name x":                       "--name was given 1 times for 2 tasks",
		"--prompt a --prompt b --model bad":                    "task 1: --model must be provider/model",
	} {
		t.Run(commandLine, func(t *testing.T) { runCommand(t, commandLine).assertRefused(t, want) })
	}
}

func TestATasksFileOnStandardInputOverridesTheFlags(t *testing.T) {
	process := newProcess(t, "--tasks - --prompt a --timeout 0")
	process.Streams.In = strings.NewReader(`[{"timeout": 5}, {}]`)
	runProcess(t.Context(), process).assertRefused(t, "-, item 2: --timeout must be")
}

func TestAnErrorIsJSONIfThatWasAskedFor(t *testing.T) {
	for _, commandLine := range []string{"status nobody --json", "status nobody --brief", "status nobody --js", "list --bogus --json", "bogus --json"} {
		got := runCommand(t, commandLine)
		var failure api.Failure
		assert.NoError(t, json.Unmarshal([]byte(got.stdout), &failure))
		if got.code != exitUsage || failure.ErrorKind != api.KindUsage || got.stderr != "" {
			t.Errorf("%s: %+v", commandLine, got)
		}
	}
}

func TestAnInterruptedReadExits130(t *testing.T) {
	neverWritten, writer := io.Pipe()
	t.Cleanup(func() { assert.NoError(t, writer.Close()) })
	process := newProcess(t, "--prompt -")
	process.Streams.In = neverWritten
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	got := runProcess(ctx, process)
	assert.Equal(t, "exit code", got.code, exitInterrupted)
	assert.Contains(t, got.stderr, "no task was started")
}

func TestAnEditedSkillExits1(t *testing.T) {
	process := newProcess(t, "skill install --dir .")
	path := filepath.Join(process.Cwd, ".agents", "skills", "de-run", "SKILL.md")
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte("mine"), 0o600))
	assert.Equal(t, "exit code", runProcess(t.Context(), process).code, exitNotOK)
}

func TestTheWorstReceiptSetsTheExitCode(t *testing.T) {
	confirmed := api.Receipt{Status: api.Cancelled}
	failed := api.Receipt{Status: api.Failed, Failure: &api.Failure{ErrorKind: api.KindEngine}}
	unconfirmed := api.Receipt{Status: api.Pending, Failure: &api.Failure{ErrorKind: api.KindTimeout}}
	for want, receipts := range map[exitCode][]api.Receipt{
		exitOK:    {confirmed},
		exitNotOK: {failed, confirmed},
		exitUsage: {unconfirmed, failed},
	} {
		c := newInvocation(newProcess(t, ""))
		c.Out = io.Discard
		assert.Equal(t, "exit code", c.finish(t.Context(), c.printReceipts(nil, receipts)), want)
	}
}

func TestEveryVerbHasHelpInBothLanguages(t *testing.T) {
	for _, language := range []string{"en", "zh"} {
		helpOf := func(topic string) string {
			process := newProcess(t, "help "+topic)
			process.Env = process.Env.With("DE_RUN_LANG", language)
			return runProcess(t.Context(), process).stdout
		}
		overview := helpOf("")
		for _, v := range allVerbs() {
			help := helpOf(v.name)
			if !strings.Contains(help, "\n  de-run ") {
				t.Errorf(`add "== help.%s", with a usage line, to internal/view/messages/help.%s.txt`, v.name, language)
			}
			if !strings.Contains(overview, v.name) {
				t.Errorf("name %s under help.root in internal/view/messages/help.%s.txt", v.name, language)
			}
			common := flagsOf(t, &verb{define: (*invocation).status})
			for _, name := range flagNames(flagsOf(t, v)) {
				if common.Lookup(name) == nil && !strings.Contains(help, "--"+name) {
					t.Errorf("help %s does not describe --%s in %s", v.name, name, language)
				}
			}
		}
	}
}

func TestCompletionOffersVerbsAndFlags(t *testing.T) {
	for commandLine, want := range map[string]string{
		"__complete dis":              "discard\tRemove a finished task's worktree",
		"__complete --read":           "--read-only\n",
		"__complete run --dir . --di": "--dir\n",
		"__complete wait --an":        "--any\n",
	} {
		if got := runCommand(t, commandLine); !strings.HasPrefix(got.stdout, want) {
			t.Errorf("%s: got %q, want %q", commandLine, got.stdout, want)
		}
	}
}
