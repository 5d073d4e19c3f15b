package product

import (
	"io"
	"os"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestBadInputExits2AndStoresNothing(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Write("file", "")
	c.Write("a%41/x", "")
	c.Write("bad.json", "[\n{\"prompt\": \"x\"},\n{\"prompt\": 'y'}]")
	c.Write("typo.json", `[{"prompt": "x"}, {"prompt": "y", "sesion": "ses_1"}]`)
	c.Write("lastbad.json", `[{"prompt": "x"}, {"prompt": "y", "dir": "missing"}]`)
	c.Write("gbk.json", "[{\"prompt\": \"\xc4\xe3\xba\xc3\"}]")
	c.Write("many.json", "["+strings.Repeat(`{"prompt":"x"},`, 1001)+"]")
	c.Write("type.json", `{"type": "strnig"}`)
	c.Write("remote.json", `{"$ref": "`+model.URL()+`/schema.json"}`)
	c.Write("long.txt", strings.Repeat("x", 1<<20+1))
	for args, cause := range map[string]string{
		"stauts x":                        `did you mean "status"`,
		"--verbose list":                  "must come before",
		"status":                          "needs the ID",
		"status nope":                     "no run, task or name",
		"status task_../../x":             "no run, task or name",
		"wait run_000000000000":           "no run, task or name",
		"wait x --timeout -1":             "--timeout cannot be",
		"send task_000000000000_1":        "prompt is missing",
		"cancel a b":                      "unexpected argument",
		"answer x --allow --deny":         "one of",
		"list --recent -1":                "0 or more",
		"list --r 1":                      "--recent, --run",
		"clean --older-than soon":         "duration",
		"--dir .":                         "prompt is missing",
		"--prompt":                        "needs a value",
		"--prompt --wait":                 "needs a value",
		"--promt x":                       "did you mean --prompt",
		"--prompt x --dir missing":        "not a directory",
		"--prompt x --dir file":           "not a directory",
		"--prompt x --dir a%41":           "decode the %",
		"--prompt x --timeout 0":          "--timeout must be",
		"--prompt x --timeout 1.5":        "--timeout cannot be",
		"--prompt x --max-parallel 0":     "above 0",
		"--prompt x --model m":            "provider/model",
		"--prompt x --session 12":         "not a session ID",
		"--prompt x --name run_1":         "cannot be a name",
		"--prompt x --check=":             "--check cannot be",
		"--prompt x --setup true":         "needs --worktree",
		"--prompt x --rounds 2":           "needs --check",
		"--prompt x --schema type.json":   "strnig",
		"--prompt x --schema remote.json": "cannot be used",
		"--prompt-file long.txt":          "1 MiB",
		"--prompt-file missing":           "cannot read missing",
		"--tasks bad.json":                "line 3",
		"--tasks typo.json":               `item 2: unknown key "sesion"; did you mean "session"`,
		"--tasks lastbad.json":            "lastbad.json, item 2",
		"--tasks gbk.json":                "not UTF-8",
		"--tasks many.json":               "1000",

		"--prompt x --session ses_1 --read-only":        "cannot be used with --session",
		"--prompt x --session ses_1 --worktree":         "cannot be used with --session",
		"--prompt a --prompt b --name n --name n":       "two tasks",
		"--prompt a --prompt b --dir . --dir . --dir .": "cannot be paired",
	} {
		out := c.Run(2, strings.Fields(args)...)
		assert.Contains(t, out.Stderr, cause, "next: ")
		assert.Equal(t, "stdout of "+args, out.Stdout, "")
		failure := harness.RunJSON[api.Failure](c, 2, strings.Fields(args)...)
		assert.Contains(t, failure.Error, cause)
		assert.Equal(t, "kind of "+args, failure.ErrorKind, api.KindUsage)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_LINGER=long").Run(2, "list").Stderr, "DE_RUN_LINGER")
	assert.Equal(t, "something was stored", c.Exists(c.Home.State()), false)
}

// endless would be read for ever by a reader without a limit.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestInputPastALimitIsNotReadWhole(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Stdin = endless{}
	assert.Contains(t, c.Run(2, "--tasks", "-").Stderr, "16 MiB")
	assert.Contains(t, c.Run(2, "--prompt", "-").Stderr, "1 MiB")
}

func TestAnOpenStandardInputIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := shared(t)
	r, w, err := os.Pipe()
	assert.NoError(t, err)
	defer r.Close()
	_, err = io.WriteString(w, "not for de-run")
	assert.NoError(t, err)
	c.Stdin = r
	c.RunToEnd(api.OK, model.Script(kit.Say("hi")))
	assert.NoError(t, w.Close())
	left, err := io.ReadAll(r)
	assert.NoError(t, err)
	assert.Equal(t, "standard input", string(left), "not for de-run")
}
