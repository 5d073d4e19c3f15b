package contract

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestSessionIsContinuedOnlyWhereThatIsSafe(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeConfig, func(t *testing.T, c harness.Caller) {
		first := c.RunToEnd(api.OK, model.Script(kit.Say("remember 42")), "--model", "mock/alt")
		session := *first.SessionID

		script := model.Script(kit.Say("it was 42"))
		again := c.RunToEnd(api.OK, script, "--session", session)
		assert.Equal(t, "session, model", []string{*again.SessionID, *again.Model, *again.ModelSource}, []string{session, "mock/alt", "session"})
		assert.Equal(t, "the model's context", script.Requests()[0].Last("assistant"), "remember 42")
		assert.Equal(t, "only the new round", *again.FinalResult, "it was 42")

		never := model.Script()
		elsewhere := c.RunToEnd(api.Failed, never, "--session", session, "--dir", c.Home.Dir)
		harness.FailedWith(t, elsewhere, api.KindSession)
		assert.Equal(t, "the prompt is kept", elsewhere.Pending, []string{never.Prompt})
		harness.FailedWith(t, c.RunToEnd(api.Failed, never, "--session", "ses_nope"), api.KindSession)

		// The Python tool takes this same lock.
		lock := flock.New(filepath.Join(c.Home.State(), "sessions", fmt.Sprintf("%x.lock", sha256.Sum256([]byte(session)))))
		assert.NoError(t, lock.Lock())
		harness.FailedWith(t, c.RunToEnd(api.Failed, never, "--session", session), api.KindSession)
		assert.NoError(t, lock.Unlock())

		busy := model.Script(kit.Reply{Stall: true})
		id := c.Start(busy, "--session", session)
		harness.AwaitCalls(t, busy, 1)
		harness.FailedWith(t, c.RunToEnd(api.Failed, never, "--session", session), api.KindSession)
		c.Run(0, "cancel", id)
		assert.Equal(t, "prompts sent to a session that was not ours", never.Calls(), 0)
	})
}

func TestSessionsComeFromTheEnginesDatabase(t *testing.T) {
	onEnginesWith(t, kit.OpenCodeServer, func(t *testing.T, c harness.Caller) {
		task := c.RunToEnd(api.OK, model.Script(kit.Say("hi")), "--name", "listed")
		found := false
		for _, session := range harness.RunJSON[[]api.Session](c, 0, "--sessions", "5000") {
			if session.SessionID == *task.SessionID && session.UpdatedAt > 1e12 {
				found = true
				assert.Equal(t, "title and dir", []string{session.Title, session.Dir}, []string{"listed", c.Dir})
				assert.Contains(t, *session.Model, `"providerID":"mock"`)
			}
		}
		assert.Equal(t, "found", found, true)
		line := c.Run(0, "--sessions", "1").Stdout
		assert.Equal(t, "one line of JSON", json.Valid([]byte(line)) && strings.Count(line, "\n") == 1, true)
	})
}
