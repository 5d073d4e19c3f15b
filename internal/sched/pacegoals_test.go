package sched

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

func perWindow(count int, window time.Duration) api.Ration {
	return api.Ration{Requests: api.Rate{Count: count, Window: window}}
}

var devEco = api.Ration{Requests: api.Rate{Count: 50, Window: time.Minute}, NewSessions: api.Rate{Count: 5, Window: time.Minute}}

// benchWorld is the batch of the benchmark: 24 tasks from 4 runs, 5 requests each, a second a reply.
func benchWorld(allowed api.Ration) paceWorld {
	return paceWorld{
		tasks: 24, runs: 4, allowed: allowed,
		requests:  func(*rand.Rand) int { return 5 },
		replyTime: func(*rand.Rand) time.Duration { return time.Second },
	}
}

// workWorld is like real work: most tasks need some tens of requests, and now and then a build takes minutes.
func workWorld(allowed api.Ration) paceWorld {
	return paceWorld{
		tasks: 80, runs: 4, allowed: allowed,
		requests: func(r *rand.Rand) int { return 3 + r.IntN(40) },
		replyTime: func(r *rand.Rand) time.Duration {
			if r.IntN(100) == 0 {
				return 2 * time.Minute
			}
			return time.Duration((2 + 5*r.ExpFloat64()) * float64(time.Second))
		},
	}
}

func (w paceWorld) with(changes ...func(*paceWorld)) paceWorld {
	for _, change := range changes {
		change(&w)
	}
	return w
}

func given(w *paceWorld)      { w.told = w.allowed }
func retryAfter(w *paceWorld) { w.sendsRetryAfter = true }
func bucket(w *paceWorld)     { w.isBucket = true }
func children(w *paceWorld)   { w.childAt = 2 }

// idealTime is requests ÷ rate, or sessions ÷ rate if that is longer.
func (w paceWorld) idealTime(served int) time.Duration {
	ideal := w.allowed.Requests.Window * time.Duration(served) / time.Duration(w.allowed.Requests.Count)
	if rate := w.allowed.NewSessions; rate.IsLimit() {
		sessions := w.tasks * (1 + min(w.childAt, 1))
		ideal = max(ideal, rate.Window*time.Duration(sessions)/time.Duration(rate.Count))
	}
	return ideal
}

func TestPacingReachesItsGoals(t *testing.T) {
	short, minute := perWindow(25, 15*time.Second), perWindow(50, time.Minute)
	goals := []struct {
		name  string
		world paceWorld
		// time is the most against the ideal, and refused the most against the requests served.
		time, refused float64
	}{
		{"given", benchWorld(short).with(given), 1.25, 0.1},
		{"given for a minute", benchWorld(minute).with(given), 1.25, 0.1},
		{"given and tight", benchWorld(perWindow(12, 10*time.Second)).with(given), 1.25, 0.1},
		{"given too high", benchWorld(short).with(func(w *paceWorld) { w.told = perWindow(50, 15*time.Second) }), 1.6, 0.3},
		{"unknown", benchWorld(short), 1.6, 0.3},
		{"unknown for a minute", benchWorld(minute), 1.6, 0.3},
		{"unknown and tight", benchWorld(perWindow(10, 10*time.Second)), 1.6, 0.3},
		{"unknown with an odd window", benchWorld(perWindow(30, 23*time.Second)), 1.6, 0.3},
		{"unknown with a brief window", benchWorld(perWindow(10, 4*time.Second)), 1.6, 0.3},
		{"unknown with Retry-After", benchWorld(short).with(retryAfter), 1.6, 0.3},
		{"unknown bucket", benchWorld(short).with(bucket), 1.6, 0.3},
		{"DevEco", benchWorld(devEco).with(given), 1.25, 0.1},
		{"DevEco with children", benchWorld(devEco).with(given, children), 1.25, 0.1},
		// Here the time includes the last long tasks, which alone cannot use the rate.
		{"work, given", workWorld(minute).with(given), 1.4, 0.1},
		{"work, unknown", workWorld(minute), 1.6, 0.3},
		{"work, unknown with Retry-After", workWorld(minute).with(retryAfter), 1.6, 0.3},
		{"work, unknown bucket", workWorld(minute).with(bucket), 1.6, 0.3},
		{"work, DevEco", workWorld(devEco).with(given), 1.4, 0.1},
	}
	for _, goal := range goals {
		t.Run(goal.name, func(t *testing.T) {
			var slowest, mostRefused, mostYields float64
			for seed := range uint64(4) {
				got := simulatePace(goal.world, seed)
				slowest = max(slowest, got.took.Seconds()/goal.world.idealTime(got.served).Seconds())
				mostRefused = max(mostRefused, float64(got.refused)/float64(got.served))
				mostYields = max(mostYields, float64(got.yields)/float64(goal.world.tasks))
			}
			t.Logf("%s: at worst %.2fx the ideal time, %.0f%% refused, %.1f yields a task", goal.name, slowest, 100*mostRefused, mostYields)
			if slowest > goal.time || mostRefused > goal.refused {
				t.Errorf("the goal is %.2fx and %.0f%%", goal.time, 100*goal.refused)
			}
		})
	}
}

// The queue is filled first, and then the same ten minutes are played: each round sends one request, and ends.
func TestThePacersWorkForAnEventDoesNotGrowWithTheQueue(t *testing.T) {
	stepsPerEvent := func(queued int) float64 {
		pacer := NewPacer(api.Rations{"p": perWindow(50, time.Minute)}, timing.Default().Pace)
		now, events := start, 0
		var running []ID
		apply := func(event PaceEvent) {
			events++
			for _, effect := range pacer.Apply(now, event) {
				if grant, ok := effect.(Grant); ok {
					running = append(running, grant.ID)
				}
			}
		}
		for n := range queued {
			apply(RoundRequested{ID: ID(n), Provider: "p", Group: strconv.Itoa(n)})
		}
		events, pacer.provider("p").steps = 0, 0
		for ; now.Sub(start) < 10*time.Minute; now = now.Add(time.Second) {
			apply(Woken{})
			if len(running) > 0 {
				apply(Sent{ID: running[0], Provider: "p", At: now})
				apply(Released{ID: running[0]})
				running = running[1:]
			}
		}
		return float64(pacer.provider("p").steps) / float64(events)
	}
	short, long := stepsPerEvent(1000), stepsPerEvent(10_000)
	if short == 0 || long > short {
		t.Errorf("an event takes %.1f steps with 1,000 rounds, and %.1f with 10,000", short, long)
	}
}

// slowdown compares a world with the same one whose provider is never paced.
func slowdown(world paceWorld, seed uint64) float64 {
	unpaced := world
	unpaced.told.IsOff = true
	return simulatePace(world, seed).took.Seconds() / simulatePace(unpaced, seed).took.Seconds()
}

func TestPacingCostsLittleWithoutALimit(t *testing.T) {
	many := func(w *paceWorld) { w.tasks = 1500 }
	goals := []struct {
		name  string
		world paceWorld
		most  float64
	}{
		{"no refusal", benchWorld(api.Ration{}), 1},
		{"stray refusals", workWorld(api.Ration{}).with(func(w *paceWorld) { w.strayRefusals = 0.03 }), 2.1},
		{"a limit that ends", benchWorld(perWindow(25, 15*time.Second)).with(many, func(w *paceWorld) { w.limitEnds = time.Minute }), 1.5},
	}
	for _, goal := range goals {
		t.Run(goal.name, func(t *testing.T) {
			worst := 0.0
			for seed := range uint64(4) {
				worst = max(worst, slowdown(goal.world, seed))
			}
			t.Logf("at worst %.2fx the time without pacing", worst)
			if worst > goal.most {
				t.Errorf("the goal is %.2fx", goal.most)
			}
		})
	}
}
