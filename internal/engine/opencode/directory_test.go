package opencode

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestALoadThatNeverEndsNamesPlugins(t *testing.T) {
	s := handledBy(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.timing.SlowCall = time.Millisecond
	_, err := s.Load(t.TempDir())
	assert.Equal(t, "a load that hangs", api.AsFault(err, "", "").Code, "engine.slow_load")
	_, err = serving(t, nil).Load(t.TempDir())
	assert.Equal(t, "a load that is refused", api.AsFault(err, "", "").Code, "engine.call")
}

func TestOnlyTheEnginesOwnEditOfAConfigIsTakenBack(t *testing.T) {
	const original = "{ \"model\": \"a/b\" }\n"
	const schema = "{\n  \"$schema\": \"https://example.org/config.json\","
	for written, want := range map[string]string{
		schema + original[1:]:       original,
		schema + `"model": "a/c" }`: schema + `"model": "a/c" }`,
		`{"model": "a/b"}`:          `{"model": "a/b"}`,
	} {
		path := filepath.Join(t.TempDir(), "opencode.json")
		assert.NoError(t, os.WriteFile(path, []byte(original), 0o600))
		var keeper configKeeper
		endFirstLoad := keeper.keep([]string{path})
		assert.NoError(t, os.WriteFile(path, []byte(written), 0o600))
		endSecondLoad := keeper.keep([]string{path})
		endFirstLoad()
		endSecondLoad()
		text, err := os.ReadFile(path)
		assert.NoError(t, err)
		assert.Equal(t, "the file", string(text), want)
	}
}

func TestANamedModelThatIsMissingIsReported(t *testing.T) {
	const (
		anonymous = `{"id":"opencode","options":{"apiKey":"public"},"models":{"free":{}}}`
		loggedIn  = `{"id":"opencode","key":"sk-1","models":{"free":{}}}`
		other     = `{"id":"zeta","models":{"m":{}}}`
	)
	for name, test := range map[string]struct {
		providers, configured string
		wishes                modelWishes
		want                  modelChoice
	}{
		"none is named":               {anonymous, "", modelWishes{}, modelChoice{"opencode/free", "first_available", ""}},
		"the anonymous one is":        {anonymous, "opencode/free", modelWishes{}, modelChoice{"opencode/free", "config", ""}},
		"only the anonymous is left":  {anonymous, "a/b", modelWishes{}, modelChoice{"", "", "a/b"}},
		"another is left":             {anonymous + "," + other, "a/b", modelWishes{}, modelChoice{"zeta/m", "first_available", "a/b"}},
		"it has a login":              {loggedIn, "a/b", modelWishes{}, modelChoice{"opencode/free", "first_available", "a/b"}},
		"the session's is gone":       {anonymous, "", modelWishes{sessionModel: "a/b"}, modelChoice{"", "", "a/b"}},
		"the session's comes first":   {other, "a/b", modelWishes{sessionModel: "zeta/m"}, modelChoice{"zeta/m", "session", ""}},
		"the config's takes its turn": {other, "zeta/m", modelWishes{sessionModel: "a/b"}, modelChoice{"zeta/m", "config", "a/b"}},
	} {
		loaded, err := serving(t, map[string]string{
			"/config/providers": `{"providers":[` + test.providers + `]}`,
			"/config":           fmt.Sprintf(`{"model":%q}`, test.configured),
			"/agent":            "[]",
		}).Load(t.TempDir())
		assert.NoError(t, err)
		assert.Equal(t, name, fmt.Sprint(loaded.(*directory).chooseModel(test.wishes)), fmt.Sprint(test.want))
	}
}
