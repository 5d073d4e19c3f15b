package sched

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that a run proves the same each time. To search
// further: go test ./internal/sched -rapid.seed=0 -rapid.checks=100000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// world keeps its own account of who waits and who runs, and holds every grant against the limits.
type world struct {
	t         *rapid.T
	scheduler *Scheduler
	now       time.Time
	wakeAt    time.Time
	lastID    ID
	waiting   map[ID]Requested
	// running is in the order of the grants.
	running []Requested
	// held has the orphans' turns, which are among those that run.
	held map[ID]bool
}

func newWorld(t *rapid.T) *world {
	return &world{t: t, scheduler: New(), now: start, waiting: map[ID]Requested{}, held: map[ID]bool{}}
}

func (w *world) apply(event Event) {
	for _, effect := range w.scheduler.Apply(w.now, event) {
		switch e := effect.(type) {
		case WakeAt:
			w.wakeAt = e.Time
		case Grant:
			w.grant(e.ID)
		case GiveUp:
			w.giveUp(e.ID)
		}
	}
	for id, r := range w.waiting {
		isDelayed := r.NotBefore.After(w.now)
		if isDelayed && (w.wakeAt.After(r.NotBefore) || !w.wakeAt.After(w.now)) {
			w.t.Fatalf("nothing wakes the scheduler in time for %d", id)
		}
		onlyOrphansRun := len(w.running) == len(w.held)
		if !isDelayed && onlyOrphansRun && w.fitsAll(r, w.running) {
			w.t.Fatalf("%d waits while nothing runs, and no orphan shuts it out", id)
		}
	}
	w.checkNothingWasOverlooked()
}

// checkNothingWasOverlooked examines every line, which must grant nothing that the event's own few examinations left waiting.
func (w *world) checkNothingWasOverlooked() {
	s := w.scheduler
	for _, line := range s.lines {
		r := line.Front().Value.(*request)
		isBehindAnother := s.firstClaimWhere(r, func(c *counter, _ Claim) bool {
			return c.firstReserver() != nil && goesBefore(c.firstReserver(), r)
		}) >= 0
		if !isBehindAnother && w.fitsAll(r.Requested, w.running) {
			w.t.Fatalf("%d could run", r.ID)
		}
	}
}

func (w *world) giveUp(id ID) {
	r := w.waiting[id]
	above := slices.DeleteFunc(slices.Clone(w.running), func(other Requested) bool { return other.Depth >= r.Depth })
	r.Claims = slices.DeleteFunc(slices.Clone(r.Claims), func(claim Claim) bool { return !claim.IsLock })
	if w.fitsAll(r, above) {
		w.t.Fatalf("%d gives up though the turns above it leave room", id)
	}
	delete(w.waiting, id)
}

func (w *world) grant(id ID) {
	r, waits := w.waiting[id]
	if !waits || r.NotBefore.After(w.now) {
		w.t.Fatalf("%d is granted though it does not wait, or before its time", id)
	}
	if !w.fitsAll(r, w.running) {
		w.t.Fatalf("%+v is granted beside %+v", r, w.running)
	}
	delete(w.waiting, id)
	w.running = append(w.running, r)
}

// fitsAll holds each claim against its own limit, and against that of every other turn on its counter.
func (w *world) fitsAll(r Requested, others []Requested) bool {
	for _, claim := range r.Claims {
		total, limit := claim.units(), claim.Limit
		isFirstOfDepth := true
		for _, other := range others {
			for _, theirs := range other.Claims {
				if theirs.Counter == claim.Counter {
					total += theirs.units()
					limit = min(limit, theirs.Limit)
					isFirstOfDepth = isFirstOfDepth && other.Depth != r.Depth
				}
			}
		}
		mayPassLimit := claim.FirstOfDepthFits && isFirstOfDepth
		if total > limit && !mayPassLimit {
			return false
		}
	}
	return true
}

// orphan has a turn keep only its locks.
func (w *world) orphan(r Requested) {
	w.lastID++
	locks := slices.DeleteFunc(slices.Clone(r.Claims), func(claim Claim) bool { return !claim.IsLock })
	w.running = append(w.running, Requested{ID: w.lastID, Claims: locks})
	w.held[w.lastID] = true
	w.apply(Held{ID: w.lastID, Claims: locks})
	w.release(r.ID)
}

func (w *world) request(delay time.Duration, claims ...Claim) ID {
	return w.ask(Requested{Claims: claims, NotBefore: w.now.Add(delay)})
}

func (w *world) ask(r Requested) ID {
	w.lastID++
	r.ID = w.lastID
	w.waiting[r.ID] = r
	w.apply(r)
	return r.ID
}

func (w *world) release(id ID) {
	delete(w.held, id)
	delete(w.waiting, id)
	w.running = slices.DeleteFunc(w.running, func(r Requested) bool { return r.ID == id })
	w.apply(Released{ID: id})
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	if !w.wakeAt.After(w.now) {
		w.apply(Woken{})
	}
}

func (w *world) isWaiting(id ID) bool {
	_, waits := w.waiting[id]
	return waits
}

func drawClaims(t *rapid.T) (claims []Claim) {
	counter := rapid.SampledFrom([]Counter{"w", "x", "@y", "@z"})
	for _, name := range rapid.SliceOfNDistinct(counter, 0, 3, rapid.ID).Draw(t, "counters") {
		claims = append(claims, Claim{Counter: name, Limit: rapid.IntRange(1, 3).Draw(t, "limit"), IsLock: name[0] == '@'})
	}
	return claims
}

func drawRequest(t *rapid.T) Requested {
	return Requested{Claims: drawClaims(t), Group: rapid.SampledFrom([]string{"a", "b"}).Draw(t, "group")}
}

func TestNoLimitIsExceededAndNothingIsLeftBehind(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		durations := rapid.SampledFrom([]time.Duration{0, 0, time.Second, time.Minute})
		t.Repeat(map[string]func(*rapid.T){
			"request": func(t *rapid.T) { w.request(durations.Draw(t, "delay"), drawClaims(t)...) },
			"request of a run": func(t *rapid.T) {
				r := drawRequest(t)
				r.Depth = rapid.IntRange(0, 2).Draw(t, "depth")
				for range rapid.IntRange(1, 3).Draw(t, "tasks") {
					w.ask(r)
				}
			},
			"request memory": func(t *rapid.T) {
				memory := Claim{Counter: "memory", Limit: 5, Units: rapid.IntRange(1, 6).Draw(t, "units"), FirstOfDepthFits: true}
				w.ask(Requested{Claims: []Claim{memory}, Depth: rapid.IntRange(0, 1).Draw(t, "depth")})
			},
			"orphan": func(t *rapid.T) {
				if len(w.running) > 0 {
					w.orphan(rapid.SampledFrom(w.running).Draw(t, "turn"))
				}
			},
			"release": func(t *rapid.T) { w.release(ID(rapid.IntRange(0, int(w.lastID)).Draw(t, "id"))) },
			"pass":    func(t *rapid.T) { w.pass(durations.Draw(t, "time")) },
		})
		w.pass(time.Minute)
		for len(w.running) > 0 {
			w.release(w.running[0].ID)
		}
		s := w.scheduler
		if left := len(s.requests) + len(s.counters) + len(s.reservedLocks) + len(s.lines) + s.delayed.Len(); left > 0 {
			t.Fatalf("with every turn over, the scheduler still keeps %+v", s)
		}
	})
}

// Each rival asks again as soon as its turn ends, for ever. The one request must still get its turn.
func TestNoRequestStarves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		rivals := rapid.IntRange(1, 8).Draw(t, "rivals")
		for range rivals {
			w.ask(drawRequest(t))
		}
		patient := w.ask(drawRequest(t))
		// Each older request, and then this one, reserves at most three counters, and all turns end between two reservations.
		bound := (rivals + 1) * 4 * rivals
		for turns := 0; w.isWaiting(patient); turns++ {
			if turns > bound {
				t.Fatalf("%+v still waits after %d turns of others", w.waiting[patient], turns)
			}
			ending := w.running[0]
			w.release(ending.ID)
			w.ask(ending)
		}
	})
}

// nestedTask takes turns as the supervisor does: a slot, then room for an engine while it
// keeps the slot, then the turn to start that engine. With only its slot, it may then wait for a task one level deeper.
type nestedTask struct {
	stages [][]Claim
	turns  []ID
	child  *nestedTask

	keepsOnlySlot, ended bool
}

// advance takes the task's next step, and is false if the task has to wait.
func (task *nestedTask) advance(w *world) bool {
	taken := len(task.turns)
	switch {
	case task.ended, taken > 0 && w.isWaiting(task.turns[taken-1]):
		return false
	case taken < len(task.stages):
		task.turns = append(task.turns, w.request(0, task.stages[taken]...))
		return true
	case !task.keepsOnlySlot:
		w.release(task.turns[1])
		w.release(task.turns[2])
		task.keepsOnlySlot = true
		return true
	case task.child != nil && !task.child.ended:
		return task.child.advance(w)
	}
	w.release(task.turns[0])
	task.ended = true
	return true
}

func TestTurnsTakenInsideOtherTurnsNeverDeadlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		limit := rapid.IntRange(1, 3)
		slots, engines := limit.Draw(t, "slots"), limit.Draw(t, "engines")
		newTask := func(depth int) *nestedTask {
			run := limit.Draw(t, "run")
			return &nestedTask{stages: [][]Claim{
				{{Counter: Counter(fmt.Sprint("run ", depth, run)), Limit: run}, {Counter: Counter(fmt.Sprint("depth ", depth)), Limit: slots}},
				{{Counter: "engines", Limit: engines}},
				{{Counter: "starts", Limit: 1}},
			}}
		}
		live := map[int]*nestedTask{}
		for i := range rapid.IntRange(1, 10).Draw(t, "tasks") {
			live[i] = newTask(0)
			if rapid.Bool().Draw(t, "delegates") {
				live[i].child = newTask(1)
			}
		}
		for len(live) > 0 {
			order := rapid.Permutation(slices.Sorted(maps.Keys(live))).Draw(t, "order")
			moved := slices.ContainsFunc(order, func(i int) bool { return live[i].advance(w) })
			if !moved {
				t.Fatalf("no task can move: %+v", w.waiting)
			}
			maps.DeleteFunc(live, func(_ int, task *nestedTask) bool { return task.ended })
		}
	})
}
