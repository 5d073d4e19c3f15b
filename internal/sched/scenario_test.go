package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"de-run/internal/testkit/assert"
)

// TestScenarios plays the events in testdata, a line each, and shows the effects of each:
//
//	request NAME [CLAIM]... [of GROUP] [depth N] [in DURATION]
//	hold NAME [CLAIM]...
//	release NAME
//	after DURATION
//
// A claim is COUNTER=LIMIT, @LOCK=LIMIT, or COUNTER=UNITS/LIMIT for one that the first of a depth may pass.
// Only a lock and a claim with units give a reason for a wait. `go test -rewrite` renews the traces.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "pace" {
				return playPace(t, d)
			}
			if d.Cmd == "plan" {
				return playPlan(t, d)
			}
			play := scenario{t: t, scheduler: New(), now: start}
			var trace strings.Builder
			for line := range strings.SplitSeq(d.Input, "\n") {
				event := play.parse(strings.Fields(line))
				effects := play.describe(play.scheduler.Apply(play.now, event))
				fmt.Fprintln(&trace, strings.TrimSpace(fmt.Sprintf("%-34s %s", line, effects)))
			}
			return trace.String()
		})
	})
}

var start = time.Unix(1e9, 0)

type scenario struct {
	t         *testing.T
	scheduler *Scheduler
	now       time.Time
	// names has each request's name at its ID.
	names []string
}

func (s *scenario) parse(words []string) Event {
	switch words[0] {
	case "after":
		s.now = s.now.Add(parseDuration(s.t, words[1]))
		return Woken{}
	case "release":
		return Released{ID: ID(slices.Index(s.names, words[1]))}
	}
	requested := Requested{ID: ID(len(s.names))}
	s.names = append(s.names, words[1])
	rest := words[2:]
	for len(rest) > 0 && strings.Contains(rest[0], "=") {
		requested.Claims = append(requested.Claims, s.claim(rest[0]))
		rest = rest[1:]
	}
	for pair := range slices.Chunk(rest, 2) {
		switch pair[0] {
		case "of":
			requested.Group = pair[1]
		case "depth":
			requested.Depth = parseNumber(s.t, pair[1])
		case "in":
			requested.NotBefore = s.now.Add(parseDuration(s.t, pair[1]))
		default:
			s.t.Fatalf("a request has no %s", pair[0])
		}
	}
	if words[0] == "hold" {
		return Held{ID: requested.ID, Claims: requested.Claims}
	}
	return requested
}

func (s *scenario) claim(text string) Claim {
	name, limit, _ := strings.Cut(text, "=")
	claim := Claim{Counter: Counter(name), IsLock: strings.HasPrefix(name, "@")}
	units, total, hasUnits := strings.Cut(limit, "/")
	if hasUnits {
		claim.Units = parseNumber(s.t, units)
		claim.FirstOfDepthFits = true
		limit = total
	}
	claim.Limit = parseNumber(s.t, limit)
	if claim.IsLock || hasUnits {
		claim.Reason = Reason{Name: name}
	}
	return claim
}

func parseNumber(t *testing.T, text string) int {
	n, err := strconv.Atoi(text)
	assert.NoError(t, err)
	return n
}

func parseDuration(t *testing.T, text string) time.Duration {
	d, err := time.ParseDuration(text)
	assert.NoError(t, err)
	return d
}

func (s *scenario) describe(effects []Effect) string {
	var words []string
	for _, effect := range effects {
		switch e := effect.(type) {
		case Grant:
			words = append(words, "grant "+s.names[e.ID])
		case Wait:
			words = append(words, s.names[e.ID]+" waits for "+cmp.Or(e.Reason.Name, "a slot"))
		case GiveUp:
			words = append(words, s.names[e.ID]+" gives up on "+e.Reason.Name)
		case WakeAt:
			words = append(words, fmt.Sprint("wake in ", e.Time.Sub(s.now)))
		}
	}
	return strings.Join(words, "; ")
}
