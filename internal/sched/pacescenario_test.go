package sched

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// playPace plays a scenario of the Pacer: `pace [requests=N/TIME] [sessions=N/TIME] [off]` gives the ration of the provider p.
//
//	round NAME [new] [run=RUN] [at=PROVIDER]   asks for a grant; with new, the round opens a session
//	calls NAME N [child] [at=PROVIDER]         sends N requests, 1 s apart, which are served
//	sent NAME, served NAME                     sends a request, and has it served later
//	refused NAME [retry=TIME] [busy] [session] sends a request that is refused
//	end NAME
//	after TIME                                 shows when, within that time, each effect came
func playPace(t *testing.T, d *datadriven.TestData) string {
	s := &paceScenario{t: t, now: start, opensSession: map[ID]bool{}}
	ration := api.Ration{Requests: s.rate(d, "requests"), NewSessions: s.rate(d, "sessions"), IsOff: d.HasArg("off")}
	s.pacer = NewPacer(api.Rations{"p": ration}, timing.Default().Pace)
	var trace strings.Builder
	for line := range strings.SplitSeq(d.Input, "\n") {
		s.lineBegan = s.now
		s.said = nil
		s.play(strings.Fields(line))
		fmt.Fprintln(&trace, strings.TrimSpace(fmt.Sprintf("%-30s %s", line, strings.Join(s.said, "; "))))
	}
	return trace.String()
}

type paceScenario struct {
	t                      *testing.T
	pacer                  *Pacer
	now, lineBegan, wakeAt time.Time
	// names has each round's name at its ID.
	names        []string
	opensSession map[ID]bool
	slowRequest  Sent
	said         []string
}

func (s *paceScenario) rate(d *datadriven.TestData, name string) api.Rate {
	var text string
	if !d.MaybeScanArgs(s.t, name, &text) {
		return api.Rate{}
	}
	count, window, _ := strings.Cut(text, "/")
	return api.Rate{Count: parseNumber(s.t, count), Window: parseDuration(s.t, window)}
}

func wordValue(words []string, key string) string {
	for _, word := range words {
		if value, found := strings.CutPrefix(word, key+"="); found {
			return value
		}
	}
	return ""
}

func (s *paceScenario) play(words []string) {
	id := ID(slices.Index(s.names, words[1]))
	provider := cmp.Or(wordValue(words, "at"), "p")
	has := func(word string) bool { return slices.Contains(words[2:], word) }
	switch words[0] {
	case "round":
		id = ID(len(s.names))
		s.names = append(s.names, words[1])
		s.opensSession[id] = has("new")
		s.apply(RoundRequested{ID: id, Provider: provider, Group: wordValue(words, "run"), OpensSession: has("new")})
	case "calls":
		for i := range parseNumber(s.t, words[2]) {
			request := Sent{ID: id, Provider: provider, At: s.now, OpensSession: i == 0 && (s.opensSession[id] || has("child"))}
			s.opensSession[id] = false
			s.apply(request)
			s.apply(Served{Sent: request})
			s.pass(time.Second)
		}
	case "sent":
		s.slowRequest = Sent{ID: id, Provider: provider, At: s.now}
		s.apply(s.slowRequest)
		s.pass(time.Millisecond)
	case "served":
		s.apply(Served{Sent: s.slowRequest})
	case "refused":
		request := Sent{ID: id, Provider: provider, At: s.now, OpensSession: s.opensSession[id]}
		retryAt := s.now.Add(parseDuration(s.t, cmp.Or(wordValue(words, "retry"), "2s")))
		s.apply(request)
		s.apply(Refused{Sent: request, RetryAt: retryAt, Attempt: 1, MayYield: !has("busy"), IsForSession: has("session")})
		s.pass(time.Millisecond)
	case "end":
		s.apply(Released{ID: id})
	case "after":
		s.pass(parseDuration(s.t, words[1]))
	default:
		s.t.Fatalf("no event is called %s", words[0])
	}
}

func (s *paceScenario) pass(duration time.Duration) {
	end := s.now.Add(duration)
	for s.wakeAt.After(s.now) && !s.wakeAt.After(end) {
		s.now = s.wakeAt
		s.apply(Woken{})
	}
	s.now = end
}

func (s *paceScenario) apply(event PaceEvent) {
	when := ""
	if passed := s.now.Sub(s.lineBegan).Round(time.Second); passed > 0 {
		when = fmt.Sprint(" after ", passed)
	}
	for _, effect := range s.pacer.Apply(s.now, event) {
		switch e := effect.(type) {
		case Grant:
			s.said = append(s.said, "grant "+s.names[e.ID]+when)
		case Yield:
			s.said = append(s.said, "yield "+s.names[e.ID]+when)
		case Wait:
			s.said = append(s.said, e.Reason.Code)
		case WakeAt:
			s.wakeAt = e.Time
		}
	}
}

func TestAPacerWithNoLimitInSightOnlyGrants(t *testing.T) {
	pacer := NewPacer(api.Rations{"other": devEco}, timing.Default().Pace)
	for id := range ID(1000) {
		now := start.Add(time.Duration(id) * time.Millisecond)
		request := Sent{ID: id, Provider: "p", At: now, OpensSession: true}
		effects := slices.Concat(
			pacer.Apply(now, RoundRequested{ID: id, Provider: "p", OpensSession: true}), pacer.Apply(now, request), pacer.Apply(now, Served{Sent: request}))
		assert.Equal(t, "effects", effects, []Effect{Grant{ID: id}})
	}
}
