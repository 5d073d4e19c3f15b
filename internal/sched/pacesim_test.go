package sched

import (
	"fmt"
	"math/rand/v2"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// paceWorld is a provider and a batch of tasks, for paceSimulation.
type paceWorld struct {
	tasks, runs int
	// told is what the Pacer is told, and allowed what the provider enforces.
	told, allowed api.Ration
	// requests and replyTime draw the length of a task, and the time from one request to the next.
	requests  func(*rand.Rand) int
	replyTime func(*rand.Rand) time.Duration
	// childAt is the request of each task that a child session sends, or 0.
	childAt int
	// isBucket makes the provider refill a bucket, in place of sliding a window.
	isBucket bool
	// sendsRetryAfter makes the provider say when it will have room.
	sendsRetryAfter bool
	// strayRefusals is the share of requests that the provider refuses for no reason.
	strayRefusals float64
	// limitEnds is when the provider drops its limit, or 0.
	limitEnds time.Duration
}

// paceOutcome is what the provider saw.
type paceOutcome struct {
	took                    time.Duration
	served, refused, yields int
}

// simulatedSlots is how many tasks are at work at once, as by default.
const simulatedSlots = 24

// paceSimulation plays a paceWorld. Its engine retries after 2, 4, 8, 16 and then 30 seconds, as the real one does.
type paceSimulation struct {
	paceWorld
	paceOutcome
	random *rand.Rand
	pacer  *Pacer
	now    time.Time
	agenda *ordered[*simulatedStep]
	steps  int

	rounds          map[ID]*simulatedTask
	lastID          ID
	begun, finished int

	requestTimes, sessionTimes timeline
	bucketEmptyAt              time.Time
}

type simulatedStep struct {
	at    time.Time
	order int
	do    func()
}

type simulatedTask struct {
	run string
	// round is 0 between two rounds.
	round                    ID
	length, served, attempts int
}

func simulatePace(world paceWorld, seed uint64) paceOutcome {
	s := &paceSimulation{
		paceWorld: world,
		random:    rand.New(rand.NewPCG(seed, 0)),
		pacer:     NewPacer(api.Rations{"p": world.told}, timing.Default().Pace),
		now:       start,
		rounds:    map[ID]*simulatedTask{},
		agenda: newOrdered(func(a, b *simulatedStep) bool {
			return a.at.Before(b.at) || a.at.Equal(b.at) && a.order < b.order
		}),
	}
	for range min(world.tasks, simulatedSlots) {
		s.after(s.upTo(500*time.Millisecond), s.beginTask)
	}
	for s.finished < world.tasks {
		step := s.agenda.first() // an empty agenda is a task that waits for ever, and panics
		s.agenda.remove(step)
		s.now = step.at
		step.do()
	}
	s.took = s.now.Sub(start)
	return s.paceOutcome
}

func (s *paceSimulation) upTo(most time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(most)))
}

func (s *paceSimulation) after(delay time.Duration, do func()) {
	s.steps++
	s.agenda.add(&simulatedStep{at: s.now.Add(delay), order: s.steps, do: do})
}

func (s *paceSimulation) tell(event PaceEvent) {
	for _, effect := range s.pacer.Apply(s.now, event) {
		switch e := effect.(type) {
		case Grant:
			task := s.rounds[e.ID]
			s.after(50*time.Millisecond+s.upTo(100*time.Millisecond), func() { s.send(task) })
		case Yield:
			s.yields++
			task := s.rounds[e.ID]
			s.after(300*time.Millisecond, func() { s.continueAfter(task, 0) })
		case WakeAt:
			s.after(e.Time.Sub(s.now), func() { s.wakeUp(e.Time) })
		}
	}
}

// wakeUp drops a wake-up that another has replaced.
func (s *paceSimulation) wakeUp(at time.Time) {
	if s.pacer.wakeAt.Equal(at) {
		s.tell(Woken{})
	}
}

func (s *paceSimulation) beginTask() {
	if s.begun < s.tasks {
		s.begun++
		s.requestRound(&simulatedTask{run: fmt.Sprint(s.begun % s.runs), length: s.requests(s.random)})
	}
}

func (s *paceSimulation) requestRound(task *simulatedTask) {
	s.lastID++
	task.round = s.lastID
	task.attempts = 0
	s.rounds[task.round] = task
	s.tell(RoundRequested{ID: task.round, Provider: "p", Group: task.run, OpensSession: task.served == 0})
}

func (s *paceSimulation) endRound(task *simulatedTask) {
	ended := task.round
	task.round = 0
	s.tell(Released{ID: ended})
}

func (s *paceSimulation) continueAfter(task *simulatedTask, pause time.Duration) {
	s.endRound(task)
	s.after(pause, func() { s.requestRound(task) })
}

func (s *paceSimulation) send(task *simulatedTask) {
	request := Sent{ID: task.round, Provider: "p", At: s.now, OpensSession: task.attempts == 0 && task.served == s.childAt || task.served == 0}
	s.tell(request)
	s.after(20*time.Millisecond+s.upTo(150*time.Millisecond), func() { s.arrive(task, request) })
}

func (s *paceSimulation) arrive(task *simulatedTask, request Sent) {
	if request.OpensSession && untilRoom(s.now, s.sessionTimes, s.allowed.NewSessions) > 0 {
		s.refused++
		s.tell(Refused{Sent: request, Attempt: 1, IsForSession: true})
		if task.served == 0 {
			s.continueAfter(task, time.Minute)
			return
		}
		task.served++ // the parent goes on without its child's work
		s.goOn(task)
		return
	}
	wait := s.untilRoomForRequest()
	if wait > 0 || s.random.Float64() < s.strayRefusals {
		s.refuse(task, request, wait)
		return
	}
	s.countServed(request)
	task.served++
	task.attempts = 0
	replyTime := s.replyTime(s.random)
	s.after(min(replyTime, 2*time.Second), func() { s.tell(Served{Sent: request}) })
	s.after(replyTime, func() { s.goOn(task) })
}

func (s *paceSimulation) refuse(task *simulatedTask, request Sent, untilRoom time.Duration) {
	s.refused++
	task.attempts++
	pause := min(time.Second<<min(task.attempts, 5), 30*time.Second)
	if s.sendsRetryAfter {
		pause = untilRoom.Truncate(time.Second) + time.Second
	}
	s.tell(Refused{Sent: request, RetryAt: s.now.Add(pause), Attempt: task.attempts, MayYield: true})
	s.after(pause, func() {
		if task.round == request.ID {
			s.send(task)
		}
	})
}

func (s *paceSimulation) goOn(task *simulatedTask) {
	if task.served < task.length {
		s.send(task)
		return
	}
	s.finished++
	s.endRound(task)
	s.beginTask()
}

func (s *paceSimulation) untilRoomForRequest() time.Duration {
	rate := s.allowed.Requests
	switch {
	case s.limitEnds > 0 && s.now.Sub(start) > s.limitEnds:
		return 0
	case s.isBucket:
		return s.bucketEmptyAt.Add(rate.Window / time.Duration(rate.Count)).Sub(s.now)
	}
	return untilRoom(s.now, s.requestTimes, rate)
}

func untilRoom(now time.Time, times timeline, rate api.Rate) time.Duration {
	if !rate.IsLimit() || len(times) < rate.Count {
		return 0
	}
	return times[len(times)-rate.Count].Add(rate.Window).Sub(now)
}

func (s *paceSimulation) countServed(request Sent) {
	s.served++
	s.requestTimes = append(s.requestTimes, s.now)
	if request.OpensSession {
		s.sessionTimes = append(s.sessionTimes, s.now)
	}
	if s.isBucket {
		rate := s.allowed.Requests
		sinceEmpty := min(s.now.Sub(s.bucketEmptyAt), rate.Window)
		s.bucketEmptyAt = s.now.Add(rate.Window/time.Duration(rate.Count) - sinceEmpty)
	}
}
