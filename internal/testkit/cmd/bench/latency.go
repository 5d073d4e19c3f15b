package main

import (
	"slices"
	"sync"
	"time"

	"de-run/internal/testkit"
)

const (
	answer            = "the scripted answer"
	housekeepingPause = 300 * time.Millisecond
)

func (b *bench) instantPrompt() string {
	return b.model.Script(testkit.Reply{Text: answer, Repeat: true}).Prompt
}

func (b *bench) warm() {
	ours := b.newUser()
	floor := b.newFloor(b.newUser())
	plain := b.newUser()
	prompt := b.instantPrompt()
	deRun := func() *variant {
		return timed("de-run start --wait", func() { wantAnswer(ours.deRun("--prompt", prompt, "--wait")) })
	}
	besideFloor := deRun()
	raw := timed("floor", func() { wantAnswer(floor.task(prompt)) })
	compare(10, 61, housekeepingPause, besideFloor, raw)
	atMost("over the floor", ratio(besideFloor, raw), 1.25, "x")

	args := runArguments(prompt)
	besideCommands := deRun()
	run := timed("opencode run", func() { wantAnswer(plain.run(plain.Command(), args...)) })
	attach := timed("opencode run --attach", func() {
		wantAnswer(floor.user.run(floor.user.Command(), append(args, "--attach", floor.base, "--password", password, "--dir", floor.user.project)...))
	})
	compare(1, 9, housekeepingPause, besideCommands, run, attach)
	atLeast("faster than opencode run", ratio(run, besideCommands), 20, "x")
	atLeast("faster than opencode run --attach", ratio(attach, besideCommands), 4, "x")
}

func (b *bench) cold() {
	ours := b.newUser()
	theirs := b.newUser()
	prompt := b.instantPrompt()
	deRun := &variant{name: "de-run start --wait", run: func() time.Duration {
		defer ours.deRun("shutdown")
		began := time.Now()
		wantAnswer(ours.deRun("--prompt", prompt, "--wait"))
		return time.Since(began)
	}}
	raw := &variant{name: "floor", run: func() time.Duration {
		began := time.Now()
		floor := b.newFloor(theirs)
		defer floor.stop()
		wantAnswer(floor.task(prompt))
		return time.Since(began)
	}}
	compare(1, 9, housekeepingPause, deRun, raw)
	atMost("over the floor", ratio(deRun, raw), 1.1, "x")
}

func (b *bench) send() {
	ours := b.newUser()
	floor := b.newFloor(b.newUser())
	// Each way starts a task that waits on the model, and returns how to redirect it and how to end it.
	redirect := func(name string, begin func(prompt string) (send func(string), end func())) *variant {
		return &variant{name: name, run: func() time.Duration {
			old := b.model.Script(testkit.Reply{Stall: true})
			next := b.model.Script(testkit.Reply{Stall: true})
			send, end := begin(old.Prompt)
			defer end()
			waitUntil(func() bool { return old.Calls() > 0 })
			time.Sleep(housekeepingPause)
			began := time.Now()
			send(next.Prompt)
			waitUntil(func() bool { return next.Calls() > 0 })
			return next.Requests()[0].At.Sub(began)
		}}
	}
	deRun := redirect("de-run send", func(prompt string) (func(string), func()) {
		id := ours.start("--prompt", prompt)
		return func(text string) { ours.deRun("send", id, text) }, func() { ours.deRun("cancel", id) }
	})
	raw := redirect("abort and prompt", func(prompt string) (func(string), func()) {
		session := floor.newSession()
		floor.prompt(session, prompt)
		return func(text string) {
			floor.abort(session)
			floor.prompt(session, text)
		}, func() { floor.abort(session) }
	})
	compare(5, 41, 0, deRun, raw)
	atMost("over the raw calls", ratio(deRun, raw), 1.3, "x")
}

func (b *bench) burst() {
	ours := b.newUser()
	floor := b.newFloor(b.newUser())
	// Each task makes one tool call.
	prompt := func() string { return b.model.Script(testkit.Bash("true"), testkit.Say(answer)).Prompt }
	together := func(n int, job func()) {
		var jobs sync.WaitGroup
		for range n {
			jobs.Go(job)
		}
		jobs.Wait()
	}
	deRun := timed("de-run, 4 runs of 6", func() {
		together(4, func() {
			args := []string{"--wait"}
			for range 6 {
				args = slices.Concat(args, []string{"--prompt", prompt()})
			}
			wantAnswer(ours.deRun(args...))
		})
	})
	raw := timed("floor, 24 sessions", func() { together(24, func() { wantAnswer(floor.task(prompt())) }) })
	compare(2, 15, time.Second, deRun, raw)
	atMost("over the floor", ratio(deRun, raw), 1.15, "x")
	atMost("engines", float64(ours.health().Engines), 1, "")
}
