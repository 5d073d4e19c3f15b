package shell

import (
	"testing"

	"de-run/internal/testkit/assert"
)

func TestAnItemIsQuotedForCmd(t *testing.T) {
	for _, c := range []struct{ command, item, want string }{
		{`type {}`, `a b&c|d>e^f(!).txt`, `type "a b&c|d>e^f(!).txt"`},
		{`type "{}"`, `a & b`, `type "a & b"`},
		{`type '{}'`, `a & b`, `type "a & b"`},
		{`type "old {}" {}`, `a&b`, `type "old a&b" "a&b"`},
		{`echo ^" {}`, `a&b`, `echo ^" "a&b"`},
		{`echo "it's '{}'"`, `a&b`, `echo "it's 'a&b'"`},
		{`type {}`, `%PATH%`, `type ""%"PATH"%""`},
		{`type "dir\{}"`, `%a\%b`, `type "dir\\"%"a\\"%"b"`},
		{`tool {} "{}" "{}x"`, `dir\`, `tool "dir\\" "dir\\" "dir\x"`},
		{`tool out\{}`, `a b`, `tool out\\"a b"`},
		{`tool {} "{}" old_{}`, `-f.txt`, `tool ".\-f.txt" ".\-f.txt" old_"-f.txt"`},
		{`cmd /c "type {}"`, `src\a.ts`, `cmd /c "type src\a.ts"`},
		{`python -V && grep -c {} log`, `a b`, `python -V && grep -c "a b" log`},
	} {
		got, staysText := cmdWithItem(c.command, Item{Text: c.item, IsPath: true})
		assert.Equal(t, c.command, got, c.want)
		assert.Equal(t, c.command+" stays text", staysText, true)
	}
}

func TestAnItemThatCmdCannotKeepTextIsRefused(t *testing.T) {
	for command, item := range map[string]string{
		`echo {}`:                         `a" & calc & "`,
		`echo "{}"`:                       "a\nb",
		`cmd /c "type {}"`:                `a&b`,
		`powershell.exe -Command "gc {}"`: `a;b`,
	} {
		_, staysText := cmdWithItem(command, Item{Text: item})
		assert.Equal(t, command, staysText, false)
	}
	_, staysText := cmdWithItem(`npm test`, Item{Text: `a"b`})
	assert.Equal(t, "a command with no {}", staysText, true)
}

func TestOnlyAPlainItemGoesWhereQuotesDoNotProtect(t *testing.T) {
	for _, command := range []string{
		`sh -c 'cat {}'`, `env A=1 /bin/bash -ec "cat {}"`, `eval cat {}`, `python3 -c "open('{}')"`, `node -e 'require("{}")'`,
		"echo `cat {}`", "cat <<END\n{}\nEND", `echo ${A:-{}}`, `echo $'{}'`, "true # {}", `echo "{}`,
	} {
		_, staysText := posixWithItem(command, Item{Text: "a'b; c"})
		assert.Equal(t, command, staysText, false)
		filled, staysText := posixWithItem(command, Item{Text: "src/文件-1.ts"})
		assert.Equal(t, command+" with a plain item", staysText, true)
		assert.Contains(t, filled, "src/文件-1.ts")
	}
}

func TestOnlyAFileThatBeginsAWordLosesItsLeadingDash(t *testing.T) {
	const command = `cat {} "{}" old{} \{} ${}`
	filled, _ := posixWithItem(`cat {} "{}" old{} \{}`, Item{Text: "-n", IsPath: true})
	assert.Equal(t, "a file", filled, `cat './-n' "./-n" old'-n' \{}`)
	filled, _ = posixWithItem(`cat {} "{}"`, Item{Text: "-n"})
	assert.Equal(t, "other text", filled, `cat '-n' "-n"`)
	assert.Equal(t, "places", placeholderOffsets(command), []int{4, 8, 15})
}
