//go:build unix

package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

var verdicts = []struct {
	command string
	code    int
	output  string
}{
	{"false | tail -5", 1, ""},
	{"(echo a; exit 3) 2>&1 | head -1", 3, "a"},
	{"exit 4 | tee /dev/null", 4, ""},
	{"false | sort | LC_ALL=C /bin/cat", 1, ""},
	{"true && false | 'tail' >/dev/null && echo no", 1, ""},
	{"false |\n  tail # why", 1, ""},
	{"false | tail || exit 7", 7, ""},
	{"{ false | tail; } | cat", 1, ""},
	{"f() { false | tail; }; f", 1, ""},
	{"set -e; { false; echo no; } | cat", 1, ""},
	{"sh <<EOF | tail -1\necho 中文\nexit 5\nEOF", 5, "中文"},
	{"true | cat missing 2>/dev/null", 1, ""},
	{"exec 8>&1 7>&1; (echo a >&8; exit 2) | tail", 2, "a"},
	{"false | env A=1 nice -n 5 tail", 1, ""},
	{"(echo x; false) | env A=1 grep -v cat", 0, "x"},
	{"echo a | tail -1", 0, "a"},
	{"2>/dev/null echo a | cat", 0, "a"},
	{"yes | head -1", 0, "y"},
	{"yes | cat | head -1", 0, "y"},
	{"false | tail || true", 0, ""},
	{"! false | tail", 0, ""},
	{"! true | tail", 1, ""},
	{"false | tail; true", 0, ""},
	{"(echo x; false) | grep -q x", 0, ""},
	{"false | tail | wc -l >/dev/null", 0, ""},
	{`x=$(false | head -1)`, 0, ""},
	{`echo 'false | tail'`, 0, "false | tail"},
	{`false; echo $? | cat`, 0, "1"},

	{"false\ntrue", 1, ""},
	{"echo a\r\n(exit 3) # why\r\necho no\r\n", 3, "a"},
	{"false && true\ntrue", 1, ""},
	{"true; false;\ntrue", 1, ""},
	{"! true\ntrue", 1, ""},
	{"false | tail\ntrue", 1, ""},
	{"false\nexit 0", 1, ""},
	{"sh <<EOF\nexit 6\nEOF\ntrue", 6, ""},
	{"if true; then\n  false\n  echo no\nfi", 1, ""},
	{"(\n  false\n  echo no\n) | tee /dev/null", 1, ""},
	{"for n in 1 2; do\n  test $n = 2\ndone", 1, ""},
	{"set -e\nf() { false; echo no; }\nf\ntrue", 1, ""},
	{"false\ntrue && echo $?", 1, ""},
	{"false\necho exit $?", 1, ""},
	{"false\necho exit $? | tee /dev/null", 1, ""},
	{"set +e\nfalse\nset -eu\nfalse\ntrue", 1, ""},
	{"set -- +e\nfalse\ntrue", 1, ""},
	{"n=$(false)\ntest -z \"$n\"", 1, ""},
	{"n=$(grep a /dev/null)\necho \"$n\"", 1, ""},
	{"n=$(grep -c a /dev/null)\n[ \"$n\" = 1 ]\ntrue", 1, ""},
	{"n=$(grep -c a /dev/null)\n[ \"$n\" = 0 ]", 0, ""},
	{"n=\"$(echo b | grep a)\"\nif test -n \"$n\"; then exit 1; fi", 0, ""},
	{"set +eu\nfalse\ntrue", 0, ""},
	{"set +o errexit\nfalse\ntrue", 0, ""},
	{"false; true", 0, ""},
	{"false; true\ntrue", 0, ""},
	{"x=1\ncd /\n\n# why\necho $x $PWD\n", 0, "1 /"},
	{"false ||\n  true\necho \\\n  a", 0, "a"},
	{"false\ntest $? = 1", 0, ""},
	{"false\nif [ $? = 1 ]; then echo a; fi", 0, "a"},
	{"set +e\nfalse\ntrue", 0, ""},
	{"false && exit 1\nfalse && { echo no; exit 1; }\ntrue", 0, ""},
	{"for n in 1 2; do\n  test $n = 3 && exit 1\ndone\ntrue", 0, ""},
	{"false &\nwait", 0, ""},
	{"if false\nthen echo no\nfi\n{ false\n  false; } || echo a", 0, "a"},
	{"case a in\n  a) true\n    echo a;;\nesac\ncat <<EOF\nfalse\nEOF", 0, "a\nfalse"},
	{"echo 'a\nfalse\nb'", 0, "a\nfalse\nb"},
}

// bash plays /bin/sh on macOS and Fedora.
func TestScriptGivesTheVerdictThatWasMeant(t *testing.T) {
	for _, shell := range [][]string{{"/bin/sh"}, {"bash", "--posix"}} {
		for _, want := range verdicts {
			cmd := exec.Command(shell[0], append(shell[1:], "-c", Script(want.command))...)
			cmd.Dir = t.TempDir()
			output, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != want.code || strings.TrimSpace(string(output)) != want.output {
				t.Errorf("%s: %q exits %d and prints %q, want %d and %q\n%s",
					shell[0], want.command, cmd.ProcessState.ExitCode(), output, want.code, want.output, Script(want.command))
			}
		}
	}
}

func TestATimedPipeKeepsItsVerdict(t *testing.T) {
	// Not every system has the program that dash takes `time` for.
	tools := t.TempDir()
	assert.NoError(t, os.Symlink("/usr/bin/env", filepath.Join(tools, "time")))
	for _, shell := range []string{"/bin/sh", "bash"} {
		for command, want := range map[string]int{"time true | tail": 0, "true && time sh -c 'exit 3' 2>&1 | tail": 3} {
			cmd := exec.Command(shell, "-c", Script(command))
			cmd.Env = []string{"PATH=" + tools + ":" + os.Getenv("PATH")}
			output, _ := cmd.CombinedOutput()
			assert.Equal(t, shell+": "+command+": "+string(output), cmd.ProcessState.ExitCode(), want)
		}
	}
}

func TestAPlainOrBrokenCommandIsLeftAsItIs(t *testing.T) {
	for _, command := range []string{"make test", "a; b && c | grep x\n", "if (\nfalse | tail"} {
		if got := Script(command); got != command {
			t.Errorf("%q becomes %q", command, got)
		}
	}
}

func FuzzScriptKeepsTheLinesAndTheSyntax(f *testing.F) {
	for _, seed := range verdicts {
		f.Add(seed.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		FirstProgram(command) // must not panic
		script := Script(command)
		if strings.Count(script, "\n") != strings.Count(command, "\n") {
			t.Errorf("%q becomes %q", command, script)
		}
		_, errBefore := parse(strings.ReplaceAll(command, "\r\n", "\n"))
		if _, err := parse(script); err != nil && errBefore == nil {
			t.Errorf("%q becomes %q: %v", command, script, err)
		}
	})
}
