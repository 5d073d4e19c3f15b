package e2e

import (
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestWordsFollowTheReadersLanguageAndTheRestOfJSONNeverVaries(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	id := c.finish(api.Failed, model.Script(kit.Reply{Status: 401, Text: "bad key"})).TaskID
	han := regexp.MustCompile(`\p{Han}`)
	words := regexp.MustCompile(`("error(?:_hint)?":\s*)"(?:[^"\\]|\\.)*"`)
	withoutWords := func(c caller) string {
		return words.ReplaceAllString(c.run(1, "result", id, "--json").stdout+c.run(2, "cancel", "a", "b", "--json").stdout, `$1""`)
	}
	english := withoutWords(c)
	contains(t, english, `"error_kind"`, `"auth"`, `"usage"`)

	// The task ran in English: it is the reader's environment that counts.
	for env, chinese := range map[string]bool{
		"LANG=zh_CN.UTF-8":                           true,
		"LANG=zh_CN.UTF-8 LC_MESSAGES=C":             false,
		"LC_MESSAGES=en_GB.UTF-8 LC_ALL=zh_CN.UTF-8": true,
		"LC_ALL=zh_CN.UTF-8 DE_RUN_LANG=en":          false,
		"LC_ALL=C DE_RUN_LANG=zh":                    true,
	} {
		c := c.with(strings.Fields(env)...)
		plain, hint := c.run(1, "result", id).stdout, api.Value(c.task(1, "result", id).ErrorHint)
		failure := parsed[api.Failure](c, 2, "cancel", "a", "b")
		for _, text := range []string{c.run(0, "help").stdout, plain, hint, failure.Error, failure.ErrorHint} {
			if han.MatchString(text) != chinese {
				t.Errorf("with %s, want Chinese to be %v in:\n%s", env, chinese, text)
			}
		}
		contains(t, plain, "failed (auth) "+id, "de-run send "+id+" continue")
		assert.Equal(t, "JSON with "+env, withoutWords(c), english)
	}
}
