package shell

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestACommandIsSplitIntoWords(t *testing.T) {
	for _, test := range []struct {
		command   string
		isWindows bool
		want      []string
	}{
		{command: "  agent \t--acp ", want: []string{"agent", "--acp"}},
		{command: `"/my tools/agent" '' a\ b --x="1 2"`, want: []string{"/my tools/agent", "", "a b", "--x=1 2"}},
		{command: `sh -c 'a | b "$c"' "\"\$\n" 中文 k=v`, want: []string{"sh", "-c", `a | b "$c"`, `"$\n`, "中文", "k=v"}},
		{command: `"C:\Program Files\a.exe" "D:\x\" \\host\c$\y`, isWindows: true, want: []string{`C:\Program Files\a.exe`, `D:\x\`, `\\host\c$\y`}},
		{command: `C:\O'Brien\a.cmd '{"a": 1}'`, isWindows: true, want: []string{`C:\O'Brien\a.cmd`, `{"a": 1}`}},
	} {
		words, err := splitWords(test.command, test.isWindows)
		assert.NoError(t, err)
		assert.Equal(t, test.command, words, test.want)
		assert.Equal(t, "as arguments", api.NewArguments(words).List(), test.want)
	}
}

func TestWhatOnlyAShellCouldHonourIsRefused(t *testing.T) {
	for command, code := range map[string]string{
		" ": "choice.no_command", `"" x`: "choice.no_command", `a "b`: "choice.open_quote", "KEY=secret a": "choice.assignment",
		"a | b": "choice.needs_shell", "a 2>log": "choice.needs_shell", `a "$HOME"`: "choice.needs_shell", "a\x00": "choice.needs_shell",
	} {
		_, err := splitWords(command, false)
		assert.Equal(t, command, api.AsFault(err, api.KindUsage, "other").Code, code)
	}
}
