package main

import (
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/testkit"
)

const (
	batchSize = 30
	// batchParallel is given to de-run too, so that all contestants have as many tasks at once.
	batchParallel = 6
	// floorEngines share the floor's batch. One stock engine stalls after 18 directories of this size, at over 3 GB.
	floorEngines = 2
)

// contest is one row of the section, on one engine.
type contest struct {
	*bench
	engine testkit.Engine
	// tree is the repository of which each contestant gets a clone.
	tree string
	// isNamed says that an argument asks for this very row.
	isNamed bool
}

type repositoryRow struct {
	name string
	run  func(*contest)
}

// repository times tasks of five tool calls in a large repository. repository/WORD chooses a row or an engine's version.
func (b *bench) repository() {
	rows := []repositoryRow{
		{name: "inplace", run: (*contest).inPlace}, {name: "worktree", run: (*contest).worktree},
		{name: "batch", run: (*contest).batch}, {name: "cold", run: (*contest).coldStart},
	}
	engines := []testkit.Engine{engine, testkit.OpenCode}
	arguments := argumentsFor("repository")
	known := []string{engines[0].Version, engines[1].Version}
	for _, row := range rows {
		known = append(known, row.name)
	}
	for _, word := range slices.Concat(arguments...) {
		if !slices.Contains(known, word) {
			log.Panicf("repository has no part %q. It has %q", word, known)
		}
	}
	tree := b.newLargeTree()
	for _, e := range engines {
		for _, row := range rows {
			chosen, named := choose(arguments, row.name, e.Version)
			if chosen {
				fmt.Printf("  -- %s, on OpenCode %s\n", row.name, e.Version)
				b.timedSection(row.name, func() { row.run(&contest{bench: b, engine: e, tree: tree, isNamed: named}) })
			}
		}
	}
}

// choose reports whether the arguments take in a row on an engine, and whether one that does so names the row.
func choose(arguments [][]string, row, version string) (chosen, named bool) {
	isOther := func(word string) bool { return word != row && word != version }
	for _, words := range arguments {
		if !slices.ContainsFunc(words, isOther) {
			chosen = true
			named = named || slices.Contains(words, row)
		}
	}
	return chosen || len(arguments) == 0, named
}

// faster prints how de-run did. Only the engine nearest to DevEco has goals.
func (c *contest) faster(deRun, floor *variant, goal float64) {
	if c.engine == engine {
		atLeast("faster than the stock floor", ratio(floor, deRun), goal, "x")
	} else {
		report("faster than the stock floor", ratio(floor, deRun), "x")
	}
}

func report(what string, got float64, unit string) {
	fmt.Printf("  %-6s %s: %.2f%s\n", "", what, got, unit)
}

// besideRun times `opencode run`, which is too slow for as many rounds as the others get.
func (c *contest) besideRun(warmUps, rounds int, deRun, run *variant) {
	compare(warmUps, rounds, housekeepingPause, run)
	report("faster than opencode run", ratio(run, deRun), "x")
}

func (c *contest) inPlace() {
	ours := c.newOwner()
	floor := c.newFloor(c.newOwner())
	plain := c.newOwner()
	deRun := timed("de-run start --wait", func() {
		work := c.newWork()
		work.wantReported(ours.deRun("--prompt", work.prompt, "--wait"))
		work.wantIn(ours.project)
	})
	raw := timed("stock floor", func() { floor.do(c.newWork()) })
	compare(2, 7, housekeepingPause, deRun, raw)
	c.faster(deRun, raw, 2.5)
	c.besideRun(1, 1, deRun, timed("opencode run", func() { plain.runEngine(plain.project, c.newWork()) }))
}

// worktree removes each copy before the next is made, and does not time that.
func (c *contest) worktree() {
	ours := c.newOwner()
	floor := c.newFloor(c.newOwner())
	plain := c.newOwner()
	deRun := &variant{name: "de-run start --worktree --wait", run: func() time.Duration {
		work := c.newWork()
		began := time.Now()
		out := ours.deRun("--prompt", work.prompt, "--worktree", "--wait")
		took := time.Since(began)
		work.wantReported(out)
		ours.deRun("discard", runID.FindString(out))
		return took
	}}
	raw := floor.user.inWorktree("git worktree add, stock floor", func(dir string) { floor.in(dir).do(c.newWork()) })
	compare(1, 5, housekeepingPause, deRun, raw)
	c.faster(deRun, raw, 2.5)
	plain.run(plain.Command(), runArguments(c.instantPrompt())...) // the first start makes the engine's database
	c.besideRun(0, 1, deRun, plain.inWorktree("git worktree add, opencode run", func(dir string) { plain.runEngine(dir, c.newWork()) }))
}

func (c *contest) coldStart() {
	ours := c.newOwner()
	theirs := c.newOwner()
	deRun := &variant{name: "de-run start --wait", run: func() time.Duration {
		defer ours.deRun("shutdown")
		work := c.newWork()
		began := time.Now()
		work.wantReported(ours.deRun("--prompt", work.prompt, "--wait"))
		return time.Since(began)
	}}
	raw := &variant{name: "stock floor", run: func() time.Duration {
		began := time.Now()
		floor := c.newFloor(theirs)
		defer floor.stop()
		floor.do(c.newWork())
		return time.Since(began)
	}}
	compare(1, 3, housekeepingPause, deRun, raw)
	c.faster(deRun, raw, 1)
	c.besideRun(0, 1, deRun, timed("opencode run", func() { theirs.runEngine(theirs.project, c.newWork()) }))
}

// batch runs each contestant once, on an engine that is warm, and ends that engine before the next contestant begins.
func (c *contest) batch() {
	var ourPeak, floorPeak float64
	deRun := &variant{name: "de-run start --wait, apply", run: func() (took time.Duration) {
		c.section(func() { took, ourPeak = c.batchOnDeRun() })
		return took
	}}
	raw := &variant{name: "git worktree add, stock floor, merge", run: func() (took time.Duration) {
		c.section(func() { took, floorPeak = c.batchOnFloor() })
		return took
	}}
	compare(0, 1, housekeepingPause, deRun, raw)
	c.faster(deRun, raw, 2)
	if c.engine == engine {
		atMost("de-run's engines, at their peak", ourPeak, 2000, " MB")
	} else {
		report("de-run's engines, at their peak", ourPeak, " MB")
	}
	report("the floor's engines, at their peaks", floorPeak, " MB")
	if !c.isNamed {
		fmt.Println("  opencode run takes minutes here, so only repository/batch times it")
		return
	}
	plain := c.newOwner()
	plain.run(plain.Command(), runArguments(c.instantPrompt())...)
	c.besideRun(0, 1, deRun, timed("git worktree add, opencode run, merge", func() { plain.mergeBatch(c.newBatch(), plain.runEngine) }))
}

func (c *contest) batchOnDeRun() (took time.Duration, peakMegabytes float64) {
	u := c.newOwner()
	wantAnswer(u.deRun("--prompt", c.instantPrompt(), "--wait"))
	supervisor := u.supervisor()
	batch := c.newBatch()
	args := []string{"--worktree", "--max-parallel", fmt.Sprint(batchParallel)}
	for _, work := range batch {
		args = append(args, "--prompt", work.prompt)
	}
	peak := watchMemory(func() []*process.Process {
		_, engines := guardsAndEngines(supervisor)
		return engines
	})
	began := time.Now()
	id := u.start(args...)
	u.deRun("wait", id)
	ended := time.Now()
	u.deRun("apply", id)
	applied := time.Now()
	for _, work := range batch {
		work.wantIn(u.project)
	}
	u.deRun("discard", id)
	fmt.Printf("  de-run: %.1f s for the tasks and %.1f s for apply; then %.1f s for discard, which is not counted\n",
		ended.Sub(began).Seconds(), applied.Sub(ended).Seconds(), time.Since(applied).Seconds())
	return applied.Sub(began), peak()
}

func (c *contest) batchOnFloor() (took time.Duration, peakMegabytes float64) {
	owner := c.newOwner()
	var engines []*process.Process
	floorForEachTask := make(chan *floor, batchSize)
	for range floorEngines {
		floor := c.newFloor(owner)
		wantAnswer(floor.task(c.instantPrompt()))
		engines = append(engines, must(process.NewProcess(int32(floor.pid))))
		for range batchSize / floorEngines {
			floorForEachTask <- floor
		}
	}
	batch := c.newBatch()
	began := time.Now()
	owner.mergeBatch(batch, func(dir string, w work) { (<-floorForEachTask).in(dir).do(w) })
	return time.Since(began), megabytes("VmHWM", engines...)
}

// watchMemory samples the sum of some processes' resident memory, until the function that it returns is asked for the peak.
func watchMemory(processes func() []*process.Process) func() float64 {
	result := make(chan float64)
	go func() {
		var peak float64
		for {
			select {
			case result <- peak:
				return
			case <-time.After(500 * time.Millisecond):
				peak = max(peak, megabytes("VmRSS", processes()...))
			}
		}
	}()
	return func() float64 { return <-result }
}
