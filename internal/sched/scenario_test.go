package sched

import (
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
//	request NAME [COUNTER=LIMIT]... [in DURATION]
//	release NAME
//	after DURATION
//
// `go test -rewrite` renews the traces.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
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
		s.now = s.now.Add(s.duration(words[1]))
		return Woken{}
	case "release":
		return Released{ID: ID(slices.Index(s.names, words[1]))}
	}
	requested := Requested{ID: ID(len(s.names))}
	s.names = append(s.names, words[1])
	claims := words[2:]
	if i := slices.Index(claims, "in"); i >= 0 {
		requested.NotBefore = s.now.Add(s.duration(claims[i+1]))
		claims = claims[:i]
	}
	for _, claim := range claims {
		counter, number, _ := strings.Cut(claim, "=")
		limit, err := strconv.Atoi(number)
		assert.NoError(s.t, err)
		requested.Claims = append(requested.Claims, Claim{Counter: Counter(counter), Limit: limit})
	}
	return requested
}

func (s *scenario) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	assert.NoError(s.t, err)
	return d
}

func (s *scenario) describe(effects []Effect) string {
	var words []string
	for _, effect := range effects {
		switch e := effect.(type) {
		case Grant:
			words = append(words, "grant "+s.names[e.ID])
		case WakeAt:
			words = append(words, fmt.Sprint("wake in ", e.Time.Sub(s.now)))
		}
	}
	return strings.Join(words, "; ")
}
