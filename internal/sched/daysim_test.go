package sched

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// The limits of the simulated day.
const (
	dayParallel = 6
	daySlots    = 24
	dayEngineMB = 600
	dayBudgetMB = 20 * dayEngineMB
	dayRequests = 50
)

// dayOutcome is what a simulated day came to.
type dayOutcome struct {
	took time.Duration
	// mostOvertakes is the most slots that equal tasks of one run got while another run, with room for such a task, got none.
	mostOvertakes                      int
	longestQueue                       int
	crashes, orphansWithLocks, skipped int
	served, refused                    int
	events, steps                      int
	waits                              map[string]int
}

type dayRun struct {
	name    string
	working int
	// queued counts the tasks that wait for a slot, by their locks.
	queued map[string]int
	// overtakenBy counts, by run and locks, the slots that others have got since this one last got one.
	overtakenBy map[string]int
}

type dayTask struct {
	run     *dayRun
	locks   []Claim
	askedAt time.Time
	// wants names the locks that the task has asked for with its slot.
	wants string
	// requests is how many are left to send.
	requests            int
	holdsLocks, hasSlot bool
	// turns are the task's requests to the Scheduler. They include an orphan's kept locks.
	turns  []ID
	isDone bool
}

// daySimulation takes tasks through a Scheduler, a Pacer and the marks of spent quotas, as the supervisor does.
// It keeps its own account of every limit. A crash replaces all three, and rebuilds what the tasks have stored.
type daySimulation struct {
	dayOutcome
	t      *testing.T
	random *rand.Rand
	now    time.Time
	agenda *ordered[*simulatedStep]
	order  int

	scheduler *Scheduler
	pacer     *Pacer
	spent     *Spent[string]
	lastID    ID
	onGrant   map[ID]func()

	runs                            []*dayRun
	tasks                           []*dayTask
	queued, working, engines, ended int
	holders                         map[Counter][]Claim
	requestTimes                    timeline
}

func simulateDay(t *testing.T, tasks int) *daySimulation {
	s := &daySimulation{t: t, random: rand.New(rand.NewPCG(1, 0)), now: start, holders: map[Counter][]Claim{}}
	s.waits = map[string]int{}
	s.agenda = newOrdered(func(a, b *simulatedStep) bool { return a.at.Before(b.at) || a.at.Equal(b.at) && a.order < b.order })
	s.startSupervisor()
	// Half of the tasks come at once, in five large runs, and the rest in small runs all day.
	for range 5 {
		s.after(0, func() { s.startRun(tasks / 10) })
	}
	for range tasks / 2 / 20 {
		s.after(s.upTo(22*time.Hour), func() { s.startRun(20) })
	}
	for range 20 {
		s.after(s.upTo(22*time.Hour), s.crash)
	}
	for s.ended < tasks {
		if s.agenda.Len() == 0 {
			t.Fatalf("%d tasks wait for ever", tasks-s.ended)
		}
		step := s.agenda.first()
		s.agenda.remove(step)
		s.now = step.at
		step.do()
	}
	s.took = s.now.Sub(start)
	if left := len(s.scheduler.requests) + len(s.scheduler.counters) + len(s.pacer.rounds); left > 0 {
		t.Errorf("%d requests, counters and rounds are left at the end", left)
	}
	return s
}

func (s *daySimulation) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(most)))
}

func (s *daySimulation) after(delay time.Duration, do func()) {
	s.order++
	s.agenda.add(&simulatedStep{at: s.now.Add(delay), order: s.order, do: do})
}

// afterUnlessCrashed plans a step of the present supervisor's.
func (s *daySimulation) afterUnlessCrashed(delay time.Duration, do func()) {
	crashesBefore := s.crashes
	s.after(delay, func() {
		if s.crashes == crashesBefore {
			do()
		}
	})
}

func (s *daySimulation) startSupervisor() {
	s.scheduler = New()
	s.pacer = NewPacer(api.Rations{"p": perWindow(dayRequests, time.Minute)}, timing.Default().Pace)
	s.spent = &Spent[string]{}
	s.onGrant = map[ID]func(){}
}

func (s *daySimulation) newID(onGrant func()) ID {
	s.lastID++
	s.onGrant[s.lastID] = onGrant
	return s.lastID
}

func (s *daySimulation) tellScheduler(event Event) {
	stepsBefore := s.scheduler.steps
	effects := s.scheduler.Apply(s.now, event)
	s.events++
	s.steps += s.scheduler.steps - stepsBefore + len(effects)
	for _, effect := range effects {
		switch e := effect.(type) {
		case Grant:
			s.runGrant(e.ID)
		case Wait:
			s.waits[e.Reason.Kind]++
		default:
			s.t.Fatalf("unexpected %#v", e)
		}
	}
}

func (s *daySimulation) tellPacer(event PaceEvent) {
	for _, effect := range s.pacer.Apply(s.now, event) {
		switch e := effect.(type) {
		case Grant:
			s.runGrant(e.ID)
		case Wait:
			s.waits["rate"]++
		case WakeAt:
			s.afterUnlessCrashed(e.Time.Sub(s.now), func() {
				if s.pacer.wakeAt.Equal(e.Time) {
					s.tellPacer(Woken{})
				}
			})
		}
	}
}

func (s *daySimulation) runGrant(id ID) {
	s.afterUnlessCrashed(0, s.onGrant[id])
	delete(s.onGrant, id)
}

func (s *daySimulation) startRun(size int) {
	run := &dayRun{name: fmt.Sprint("run ", len(s.tasks)), queued: map[string]int{}, overtakenBy: map[string]int{}}
	s.runs = append(s.runs, run)
	lock := func(name Counter, limit int) Claim {
		return Claim{Counter: name, Limit: limit, IsLock: true, Reason: Reason{Kind: "lock"}}
	}
	choices := [][]Claim{{lock("phone", 1)}, {lock("db", 3)}, {lock("db", 1)}, {lock("db", 3), lock("phone", 1)}, {lock("emulator", 2)}}
	for range size {
		task := &dayTask{run: run, requests: 2 + s.random.IntN(7)}
		if choice := s.random.IntN(20 * len(choices)); choice < len(choices) {
			task.locks = choices[choice]
		}
		s.tasks = append(s.tasks, task)
		s.requestSlot(task)
	}
}

func (s *daySimulation) request(task *dayTask, claims []Claim, group string, onGrant func()) {
	id := s.newID(onGrant)
	task.turns = append(task.turns, id)
	s.tellScheduler(Requested{ID: id, Claims: claims, Group: group})
}

func (s *daySimulation) requestSlot(task *dayTask) {
	task.askedAt = s.now
	task.wants = ""
	if !task.holdsLocks {
		for _, lock := range task.locks {
			task.wants += fmt.Sprint(lock.Counter, lock.Limit)
		}
	}
	task.run.queued[task.wants]++
	s.queued++
	s.longestQueue = max(s.longestQueue, s.queued)
	claims := []Claim{{Counter: Counter(task.run.name), Limit: dayParallel}}
	if !task.holdsLocks {
		claims = append(claims, task.locks...)
	}
	claims = append(claims, Claim{Counter: "slots", Limit: daySlots})
	s.request(task, claims, task.run.name, func() { s.takeSlot(task) })
}

func (s *daySimulation) takeSlot(task *dayTask) {
	run := task.run
	s.countOvertakes(task)
	task.hasSlot = true
	s.queued--
	run.working++
	s.working++
	if run.working > dayParallel || s.working > daySlots {
		s.t.Fatalf("%d tasks work, %d of them in %s", s.working, run.working, run.name)
	}
	s.takeLocks(task)
	memory := Claim{Counter: "memory", Limit: dayBudgetMB, Units: dayEngineMB, FirstOfDepthFits: true, Reason: Reason{Kind: "memory"}}
	s.request(task, []Claim{memory}, "", func() { s.startEngine(task) })
}

func (s *daySimulation) countOvertakes(task *dayTask) {
	task.run.queued[task.wants]--
	clear(task.run.overtakenBy)
	for _, other := range s.runs {
		if other != task.run && other.queued[task.wants] > 0 && other.working < dayParallel {
			line := task.run.name + " " + task.wants
			other.overtakenBy[line]++
			s.mostOvertakes = max(s.mostOvertakes, other.overtakenBy[line])
		}
	}
}

func (s *daySimulation) takeLocks(task *dayTask) {
	if task.holdsLocks {
		return
	}
	task.holdsLocks = true
	for _, lock := range task.locks {
		holders := append(s.holders[lock.Counter], lock)
		s.holders[lock.Counter] = holders
		if slices.ContainsFunc(holders, func(holder Claim) bool { return len(holders) > holder.Limit }) {
			s.t.Fatalf("%s is held as %+v", lock.Counter, holders)
		}
	}
}

func (s *daySimulation) startEngine(task *dayTask) {
	s.engines++
	if s.engines*dayEngineMB > dayBudgetMB {
		s.t.Fatalf("%d engines run", s.engines)
	}
	s.afterUnlessCrashed(2*time.Second, func() { s.requestRound(task) })
}

// quotaResetsAt is zero unless the first model's quota is spent, as it is in the last hour of every six.
func (s *daySimulation) quotaResetsAt() time.Time {
	const period = 6 * time.Hour
	left := period - s.now.Sub(start)%period
	if left > time.Hour {
		return time.Time{}
	}
	return s.now.Add(left)
}

func (s *daySimulation) requestRound(task *dayTask) {
	quota := Quota{Model: "p/first"}
	_, isMarked := s.spent.Find(s.now, quota, task.askedAt)
	resetsAt := s.quotaResetsAt()
	switch {
	case isMarked && resetsAt.IsZero():
		s.t.Fatalf("a quota that has reset is skipped at %v", s.now.Sub(start))
	case isMarked:
		s.skipped++
	case !resetsAt.IsZero():
		// The task finds that out with a request of its own, and goes on with a fallback.
		s.spent.Mark(s.now, quota, resetsAt, "spent")
		task.requests++
	}
	var round ID
	round = s.newID(func() { s.send(task, round, 1) })
	s.tellPacer(RoundRequested{ID: round, Provider: "p", Group: task.run.name})
}

func (s *daySimulation) send(task *dayTask, round ID, attempt int) {
	request := Sent{ID: round, Provider: "p", At: s.now}
	s.tellPacer(request)
	if untilRoom(s.now, s.requestTimes, api.Rate{Count: dayRequests, Window: time.Minute}) > 0 {
		s.refused++
		pause := min(time.Second<<min(attempt, 5), 30*time.Second)
		s.tellPacer(Refused{Sent: request, RetryAt: s.now.Add(pause), Attempt: attempt})
		s.afterUnlessCrashed(pause, func() { s.send(task, round, attempt+1) })
		return
	}
	s.served++
	s.requestTimes = append(s.requestTimes, s.now)
	s.tellPacer(Served{Sent: request})
	task.requests--
	s.afterUnlessCrashed(5*time.Second+s.upTo(20*time.Second), func() {
		if task.requests > 0 {
			s.send(task, round, 1)
			return
		}
		s.tellPacer(Released{ID: round})
		s.end(task)
	})
}

func (s *daySimulation) leaveSlot(task *dayTask) {
	task.hasSlot = false
	task.run.working--
	s.working--
}

func (s *daySimulation) end(task *dayTask) {
	task.isDone = true
	s.ended++
	s.engines--
	s.leaveSlot(task)
	for _, lock := range task.locks {
		i := slices.Index(s.holders[lock.Counter], lock)
		s.holders[lock.Counter] = slices.Delete(s.holders[lock.Counter], i, i+1)
	}
	for _, id := range task.turns {
		s.tellScheduler(Released{ID: id})
	}
}

// crash orphans every task. The caller recovers those that held no lock within a minute, and the holders within ten.
func (s *daySimulation) crash() {
	s.crashes++
	s.startSupervisor()
	s.engines = 0
	s.queued = 0
	for _, run := range s.runs {
		clear(run.queued)
		clear(run.overtakenBy)
	}
	for _, task := range s.tasks {
		if task.isDone {
			continue
		}
		if task.hasSlot {
			s.leaveSlot(task)
		}
		task.turns = nil
		task.requests = max(task.requests, 1)
		delay := time.Minute
		if task.holdsLocks && len(task.locks) > 0 {
			s.orphansWithLocks++
			s.lastID++
			task.turns = []ID{s.lastID}
			s.tellScheduler(Held{ID: s.lastID, Claims: task.locks})
			delay = 10 * time.Minute
		}
		s.afterUnlessCrashed(delay, func() { s.requestSlot(task) })
	}
}
