//go:build unix

package shell

import (
	"os/exec"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func FuzzAnItemReachesItsProgramAsItIs(f *testing.F) {
	for _, item := range []string{"plain.ts", "a  b", `it's "x"`, "$(echo no) `echo no` $HOME", `back\slash\`, "a; echo no | cat &", "*", "~", "#", "{} %%", "a\nb", "-n", "文件 !"} {
		f.Add(item)
	}
	f.Fuzz(func(t *testing.T, item string) {
		// Script makes CRLF of any command into LF, and no command can hold a NUL.
		item = strings.ToValidUTF8(strings.NewReplacer("\r", "", "\x00", "").Replace(item), "")
		for command, want := range map[string]string{
			`printf '[%s]' {}`:                   "[{}]",
			`printf '[%s]' "{}" '{}'`:            "[{}][{}]",
			`printf '[%s]' "a {}.bak" 'it{}'x{}`: "[a {}.bak][it{}x{}]",
			`V=v; printf '[%s]' "$V{}" $V{}`:     "[v{}][v{}]",
			`V={}; printf '[%s]' "$V" \"{}`:      `[{}]["{}]`,
			`printf '[%s]' "$(printf %s. {})"`:   "[{}.]",
			`printf '[%s]' "it's" {} | cat`:      "[it's][{}]",
			`sh -c 'printf "[%s]" "$1"' sh {}`:   "[{}]",
		} {
			filled, staysText := WithItem(command, Item{Text: item})
			assert.Equal(t, command+" stays text", staysText, true)
			out, err := exec.Command("/bin/sh", "-c", Script(filled)).CombinedOutput()
			assert.NoError(t, err)
			assert.Equal(t, filled, string(out), strings.ReplaceAll(want, "{}", item))
		}
	})
}
