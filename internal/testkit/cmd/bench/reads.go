package main

import (
	"fmt"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/store"
	"de-run/internal/task"
	"de-run/internal/testkit"
)

func (u *user) timedRead(label string, args ...string) *variant {
	return timed(label, func() { u.deRun(args...) })
}

func (b *bench) reads() {
	// One task holds the only slot, so the timed starts are stored and run nothing beside the clock.
	u := b.newUser("DE_RUN_MAX_ACTIVE=1")
	empty := b.build("empty")
	prompt := b.instantPrompt()
	var id string
	for range 10 {
		id = api.TaskID(u.start("--prompt", prompt, "--wait"), 1)
	}
	holder := b.model.Script(testkit.Reply{Stall: true})
	u.start("--prompt", holder.Prompt)
	waitUntil(func() bool { return holder.Calls() > 0 })
	for _, reads := range [][]*variant{
		{u.timedRead("status", "status", id), u.timedRead("list", "list"), u.timedRead("result", "result", id)},
		{u.timedRead("start", "--prompt", prompt)},
	} {
		nothing := timed("an empty Go program", func() { u.run(empty) })
		compare(50, 301, 0, append(reads, nothing)...)
		for _, read := range reads {
			atMost(read.name+" over the empty program", ratio(read, nothing), 7, "x")
		}
	}
}

func (b *bench) stored() {
	first := b.newUser()
	id := first.start("--prompt", b.instantPrompt(), "--wait")
	first.deRun("shutdown")
	db := must(store.Read(home.Dir(first.State())))
	sample := must(db.Get(id, true))[0]
	db.Close()

	sizes := []int{10, 10_000, 100_000}
	var lists, statuses []*variant
	for _, n := range sizes {
		u := b.newUser()
		id := u.fill(&sample, n)
		lists = append(lists, u.timedRead(fmt.Sprint("list at ", n), "list"))
		statuses = append(statuses, u.timedRead(fmt.Sprint("status at ", n), "status", id))
	}
	for _, reads := range [][]*variant{lists, statuses} {
		compare(20, 201, 0, reads...)
		for _, read := range reads[1:] {
			atMost(read.name+" over 10", ratio(read, reads[0]), 1.5, "x")
		}
	}
}

// fill stores n copies of a real finished task, and returns the ID of one.
func (u *user) fill(sample *store.Record, n int) (id string) {
	u.run("mkdir", "-p", u.State())
	db := must(store.Open(home.Dir(u.State())))
	defer db.Close()
	for done := 0; done < n; done += 1000 {
		states := make([]task.State, min(n-done, 1000))
		changes := make([]store.Change, len(states))
		for i := range states {
			id = api.TaskID(api.NewID("run_"), 1)
			states[i] = sample.State
			states[i].ID = id
			states[i].UpdatedAt = sample.State.UpdatedAt - float64(done+i)
			changes[i] = store.Change{State: &states[i], Effects: []task.Effect{task.Record{Round: sample.History[0]}}}
		}
		check(db.Create(states))
		check(db.Save(changes...))
	}
	return id
}
