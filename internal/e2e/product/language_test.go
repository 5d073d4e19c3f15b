package product

import (
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestWordsFollowTheReadersLanguageAndTheRestOfJSONNeverVaries(t *testing.T) {
	t.Parallel()
	c := shared(t)
	id := c.RunToEnd(api.Failed, model.Script(kit.Reply{Status: 401, Text: "bad key"})).TaskID
	han := regexp.MustCompile(`\p{Han}`)
	words := regexp.MustCompile(`("error(?:_hint)?":\s*)"(?:[^"\\]|\\.)*"`)
	withoutWords := func(c harness.Caller) string {
		return words.ReplaceAllString(c.Run(1, "result", id, "--json").Stdout+c.Run(2, "cancel", "a", "b", "--json").Stdout, `$1""`)
	}
	english := withoutWords(c)
	assert.Contains(t, english, `"error_kind"`, `"auth"`, `"usage"`)

	// The task ran in English: it is the reader's environment that counts.
	for env, chinese := range map[string]bool{
		"LANG=zh_CN.UTF-8":                           true,
		"LANG=zh_CN.UTF-8 LC_MESSAGES=C":             false,
		"LC_MESSAGES=en_GB.UTF-8 LC_ALL=zh_CN.UTF-8": true,
		"LC_ALL=zh_CN.UTF-8 DE_RUN_LANG=en":          false,
		"LC_ALL=C DE_RUN_LANG=zh":                    true,
	} {
		c := c.WithEnv(strings.Fields(env)...)
		plain := c.Run(1, "result", id).Stdout
		hint := api.Value(c.Task(1, "result", id).ErrorHint)
		failure := harness.RunJSON[api.Failure](c, 2, "cancel", "a", "b")
		for _, text := range []string{c.Run(0, "help").Stdout, plain, hint, failure.Error, failure.ErrorHint} {
			if han.MatchString(text) != chinese {
				t.Errorf("with %s, want Chinese to be %v in:\n%s", env, chinese, text)
			}
		}
		assert.Contains(t, plain, "failed (auth) "+id, "de-run send "+id+" continue")
		assert.Equal(t, "JSON with "+env, withoutWords(c), english)
	}
}
