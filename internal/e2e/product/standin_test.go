package product

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// standIn is a caller for the tests of what a real engine cannot be made to do.
// Whatever -engine says, its engine is the stand-in, which plays DevEco.
type standIn struct{ harness.Caller }

func onStandIn(t *testing.T, switches ...kit.StandInSwitch) standIn {
	t.Helper()
	c := suite.Private(t, suite.StandIn.Playing(kit.DevEco))
	// Otherwise a test's sixth task would wait a minute for DevEco's limit on new sessions.
	c = c.WithEnv("DE_RUN_RATE=deveco=off")
	s := standIn{c.WithEnv(kit.StandInDirVar+"="+c.Home.Dir, c.Home.Var("CONFIG_CONTENT", devEcoConfig()))}
	for _, name := range switches {
		s.set(name, "")
	}
	return s
}

// devEcoConfig has DevEco's own provider, and one that the user pays for.
func devEcoConfig() string {
	return fmt.Sprintf(`{"provider": {"acme": {"options": {"baseURL": %[1]q}, "models": {"m": {}}},
		"deveco": {"options": {"baseURL": %[1]q}, "models": {"GLM": {"limit": {"context": 90000}}}}}}`, model.URL())
}

// withShortWaits cuts the back-off from 60 s to 5, and polls 25 times as often.
func (s standIn) withShortWaits() standIn {
	return standIn{s.Retimed(harness.Durations{"Task.BackOff": 5 * time.Second, "Engine.Poll": 200 * time.Millisecond})}
}

func (s standIn) set(name kit.StandInSwitch, content string) {
	s.Write(filepath.Join(s.Home.Dir, string(name)), content)
}

func (s standIn) unset(name kit.StandInSwitch) {
	assert.NoError(s.T, os.Remove(filepath.Join(s.Home.Dir, string(name))))
}

// requests counts the engine's requests whose path ends so.
func (s standIn) requests(end string) int {
	return strings.Count(s.Read(filepath.Join(s.Home.Dir, kit.StandInRequestLog)), end+"\n")
}

func says(text string) *kit.Script { return model.Script(kit.Say(text)) }
