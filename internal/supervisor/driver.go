package supervisor

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/store"
	"de-run/internal/task"
)

const (
	// saveDelay batches progress, which may be lost in a crash without harm.
	saveDelay = 250 * time.Millisecond
	tickEvery = time.Second
	// A longer gap between two ticks is the machine's sleep.
	maxTick = 5 * time.Second
)

// driver owns one task. It feeds events to the lifecycle, stores each new
// state, and only then carries out the effects.
type driver struct {
	*supervisor
	state task.State
	env   api.Env
	// live is the stored status, for other goroutines.
	live atomic.Bool

	// orders is guarded by the supervisor's mutex.
	orders []order
	posted chan struct{}
	news   chan news
	// waiters are the callers of the commands in state, by ID.
	waiters map[string][]chan<- api.Receipt

	// due and steps wait for the state to be stored, and flush fires when that is next tried.
	due      []task.Effect
	steps    []api.Step
	flush    <-chan time.Time
	saveTook time.Duration
	logged   api.Status

	ticket *ticket
	seat   *seat
	round  *engine.Round
	halt   context.CancelFunc
	tick   <-chan time.Time
	ticked time.Time
}

type order struct {
	api.Command
	env   api.Env
	reply chan<- api.Receipt
}

// news comes from the task's job.
type news struct {
	event task.Event
	steps []api.Step
	seat  *seat
}

// drive needs s.mu.
func (s *supervisor) drive(d *driver) {
	d.supervisor, d.waiters, d.logged = s, map[string][]chan<- api.Receipt{}, d.state.Status()
	d.posted, d.news = make(chan struct{}, 1), make(chan news)
	d.live.Store(d.state.Stage != task.Ended)
	s.drivers[d.state.ID] = d
	s.holds++
	s.working.Go(d.run)
}

// post needs the supervisor's mutex.
func (d *driver) post(o order) {
	d.orders = append(d.orders, o)
	select {
	case d.posted <- struct{}{}:
	default:
	}
}

func (d *driver) run() {
	for d.act(); !d.retire(); {
		select {
		case <-d.posted:
			d.mu.Lock()
			orders := d.orders
			d.orders = nil
			d.mu.Unlock()
			for _, o := range orders {
				d.obey(o)
			}
		case n := <-d.news:
			d.steps = append(d.steps, n.steps...)
			if n.seat != nil {
				d.seat = n.seat
			}
			d.apply(n.event)
		case now := <-d.tick:
			by := min(now.Sub(d.ticked), maxTick)
			d.ticked, d.tick = now, time.After(tickEvery)
			d.apply(task.Ticked{By: by})
		case <-d.flush:
			d.commit()
		}
	}
}

// retire ends the driver of a task that has ended, unless an order has just arrived.
func (d *driver) retire() bool {
	// At exit, a state that cannot be stored is left for the next supervisor to mark.
	if unsaved := d.flush != nil; unsaved && !closed(d.closing) || d.state.Stage != task.Ended && !d.stuck() {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.orders) > 0 {
		return false
	}
	if delete(d.drivers, d.state.ID); len(d.drivers) == 0 {
		d.rest.Reset(restAfter)
	}
	d.letGo()
	return true
}

// stuck is true at exit when the next job cannot start, because the state before it cannot be stored.
func (d *driver) stuck() bool {
	return closed(d.closing) && slices.ContainsFunc(d.due, startsJob)
}

func startsJob(e task.Effect) bool {
	switch e.(type) {
	case task.Prepare, task.Submit, task.RunCheck, task.Recover:
		return true
	}
	return false
}

// obey takes a command once, however often it arrives. One that cannot be stored is refused and changes nothing.
func (d *driver) obey(o order) {
	if o.reply == nil {
		d.apply(task.Commanded{Command: o.Command})
		return
	}
	receipt, err := d.store.Receipt(o.Command)
	if receipt != nil {
		o.reply <- *receipt
		return
	}
	// It has waiters from when it is taken until its receipt is stored.
	if err == nil && d.waiters[o.ID] == nil {
		next, effects := task.Apply(d.state, time.Now(), task.Commanded{Command: o.Command}, d.timing.Task)
		if err = d.save(&next, slices.Concat(d.due, effects)); err == nil {
			if d.state.Stage == task.Ended {
				d.env = o.env
			}
			d.state, d.due = next, append(d.due, effects...)
		}
	}
	if err != nil {
		o.reply <- api.Receipt{
			TaskID: o.TaskID, CommandID: o.ID, Status: d.logged, Fault: api.AsFault(err, api.KindCrash, "supervisor.failed"),
		}
		return
	}
	d.waiters[o.ID] = append(d.waiters[o.ID], o.reply)
	if d.flush == nil {
		d.act()
	}
}

func (d *driver) apply(e task.Event) {
	before := d.state.UpdatedAt
	var effects []task.Effect
	d.state, effects = task.Apply(d.state, time.Now(), e, d.timing.Task)
	_, finished := e.(task.Finished)
	if passedOn := finished && d.state.Stage == task.Preparing; !passedOn && d.state.Stage != task.Running {
		// No round follows at once, or the task was stopped just as it got its session.
		d.seat.release()
		d.seat = nil
	}
	// Stopping needs no record, so a full disk cannot keep a round running.
	if slices.Contains(effects, task.Effect(task.StopJob{})) && d.halt != nil {
		d.halt()
	}
	if d.due = append(d.due, effects...); len(effects) > 0 {
		d.commit()
	} else if d.flush == nil && d.state.UpdatedAt != before {
		// A large state is stored less often.
		d.flush = time.After(saveDelay + 20*d.saveTook)
	}
}

func (d *driver) commit() {
	if err := d.save(&d.state, d.due); err != nil {
		log.Printf("%s: %v", d.state.ID, err)
		d.flush = time.After(time.Second)
		return
	}
	d.act()
}

func (d *driver) save(state *task.State, effects []task.Effect) error {
	began := time.Now()
	err := d.store.Save(store.Change{State: state, Effects: effects, Steps: slices.Concat(d.steps, milestones(state, effects))})
	if err == nil {
		d.steps, d.flush, d.saveTook = nil, nil, min(time.Since(began), saveDelay/2)
		d.live.Store(state.Stage != task.Ended)
	}
	return err
}

// milestones are the log steps that the lifecycle makes, around the engine's own.
func milestones(s *task.State, effects []task.Effect) (steps []api.Step) {
	add := func(r *task.Round, step api.Step) {
		step.Key, step.Round, step.At = fmt.Sprint(step.Kind, r.N), r.N, s.UpdatedAt
		steps = append(steps, step)
	}
	for _, effect := range effects {
		switch e := effect.(type) {
		case task.Submit:
			add(&s.Round, api.Step{Kind: "prompt", Text: api.Clip(s.Round.Prompt.Text, 1000)})
		case task.Record:
			if check := e.Round.Check; check != nil {
				add(&e.Round, api.Step{Kind: "check", Text: check.Command, ExitCode: &check.ExitCode})
			}
			add(&e.Round, api.Step{Kind: "end", State: string(e.Round.Status)})
		}
	}
	return steps
}

// act carries out the effects of a state that is now stored.
func (d *driver) act() {
	if d.state.Stage == task.Ended && d.ticket != nil {
		d.slots.release(d.ticket)
		d.ticket = nil
	}
	for _, effect := range d.due {
		switch e := effect.(type) {
		case task.Prepare:
			if d.ticket == nil {
				d.ticket = d.slots.request(&d.state, d.env)
			}
			d.launch(job.prepare)
			d.seat = nil
		case task.Submit:
			d.round = d.seat.session.NewRound(d.observer())
			d.launch(job.submit)
			d.seat = nil
		case task.RunCheck:
			d.launch(job.check)
		case task.Recover:
			d.launch(job.settle)
		case task.StopJob:
			d.halt()
		case task.Respond:
			d.round.Respond(e)
		case task.Confirm:
			for _, waiter := range d.waiters[e.Receipt.CommandID] {
				waiter <- e.Receipt
			}
			delete(d.waiters, e.Receipt.CommandID)
		}
	}
	d.due = nil
	if status := d.state.Status(); status != d.logged {
		d.logged = status
		d.note(d.state.ID, status, "round", d.state.Round.N, api.Value(d.state.Fault).Code)
	}
}

func (d *driver) observer() engine.Observer {
	round := d.state.Round.N
	return func(e task.Event, steps []api.Step) { d.news <- news{event: e, steps: numbered(steps, round)} }
}

func numbered(steps []api.Step, round int) []api.Step {
	for i := range steps {
		steps[i].Round = round
	}
	return steps
}

// launch runs a job on a copy of what it needs, so that the driver stays free for commands.
func (d *driver) launch(work func(job, context.Context) news) {
	ctx, halt := context.WithCancel(context.Background())
	d.halt, d.tick = halt, nil
	// A run may have a thousand tasks waiting, and they need no clock. A hold goes on with its round's.
	if d.state.Stage == task.Running || d.state.Stage == task.Checking {
		d.ticked, d.tick = time.Now(), time.After(tickEvery)
	}
	j := job{d.supervisor, d.state, d.env, d.ticket, d.seat, d.round, d.news}
	go func() {
		defer halt()
		d.news <- work(j, ctx)
	}()
}
