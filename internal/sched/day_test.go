package sched

import (
	"fmt"
	"testing"
	"time"
)

func TestADayOfTenThousandTasksKeepsEveryLimitAndStarvesNoRun(t *testing.T) {
	day := simulateDay(t, 10_000)
	t.Logf("%+v", day.dayOutcome)
	for what, count := range map[string]int{
		"crashes": day.crashes, "orphans with locks": day.orphansWithLocks, "tasks that met a spent quota": day.skipped,
		"waits for a lock": day.waits["lock"], "waits for memory": day.waits["memory"], "waits for the rate": day.waits["rate"],
	} {
		if count < 10 {
			t.Errorf("the day had only %d %s", count, what)
		}
	}
	if day.took < 20*time.Hour || day.took > 28*time.Hour || day.longestQueue < 1000 {
		t.Errorf("the work took %v, with at most %d in the queue", day.took, day.longestQueue)
	}
	// First come, first served would let a large run overtake a small one hundreds of times.
	// A run that arrives in the same instant as another can fill its own slots first, and its next task is the older too.
	if day.mostOvertakes > dayParallel+1 {
		t.Errorf("one run got %d slots while another waited", day.mostOvertakes)
	}
	// A round's requests are forecast, not granted, so pacing promises few refusals rather than none.
	if day.refused*10 > day.served {
		t.Errorf("the provider refused %d requests, and served %d", day.refused, day.served)
	}
	if day.steps > mostStepsForAnEvent*day.events {
		t.Errorf("%d events took %d steps", day.events, day.steps)
	}
}

// mostStepsForAnEvent bounds the mean. One event may move many lines from a slot to a lock, but each of them only once.
const mostStepsForAnEvent = 30

// Each request is a run of its own, so no two share a line.
func TestTheWorkForAnEventDoesNotGrowWithTheQueue(t *testing.T) {
	slots := Claim{Counter: "slots", Limit: 24}
	lock := func(name any) Claim {
		return Claim{Counter: Counter(fmt.Sprint("lock ", name)), Limit: 1, IsLock: true}
	}
	for name, requestFor := range map[string]func(n int) Requested{
		"slots":     func(int) Requested { return Requested{Claims: []Claim{slots}} },
		"one lock":  func(int) Requested { return Requested{Claims: []Claim{lock(0), slots}} },
		"own locks": func(n int) Requested { return Requested{Claims: []Claim{lock(n), slots}} },
		"two locks": func(n int) Requested { return Requested{Claims: []Claim{lock(n % 7), lock(7 + n%5), slots}} },
		"some locks": func(n int) Requested {
			return Requested{Claims: []Claim{lock(0), slots}[min(n%3, 1):]}
		},
		"pauses": func(n int) Requested { return Requested{NotBefore: start.Add(time.Duration(n+1) * time.Second)} },
	} {
		short, long := stepsPerEvent(t, 200, requestFor), stepsPerEvent(t, 10_000, requestFor)
		t.Logf("%s: %.1f steps for an event with 200 requests, and %.1f with 10,000", name, short, long)
		if long > 1.2*short {
			t.Errorf("%s: the steps for an event grow from %.1f to %.1f", name, short, long)
		}
	}
}

// stepsPerEvent queues all the requests, and then ends each turn as it comes. An effect counts as a step too.
func stepsPerEvent(t *testing.T, requests int, requestFor func(n int) Requested) float64 {
	s := New()
	now, wakeAt := start, start
	var running []ID
	events, effects := 0, 0
	apply := func(event Event) {
		events++
		for _, effect := range s.Apply(now, event) {
			effects++
			switch e := effect.(type) {
			case Grant:
				running = append(running, e.ID)
			case WakeAt:
				wakeAt = e.Time
			}
		}
	}
	for n := range requests {
		r := requestFor(n)
		r.ID = ID(n)
		r.Group = fmt.Sprint(n)
		apply(r)
	}
	for range requests {
		if len(running) == 0 {
			now = wakeAt
			apply(Woken{})
		}
		if len(running) == 0 {
			t.Fatalf("%d requests wait while nothing runs", len(s.requests))
		}
		ending := running[0]
		running = running[1:]
		apply(Released{ID: ending})
	}
	return float64(s.steps+effects) / float64(events)
}
