// Bench measures what de-run costs over the engine itself. It needs Linux, and a
// machine that is doing nothing else. Arguments choose sections by name.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"de-run/internal/testkit"
)

// engine is the build nearest to DevEco, under its own name so that `opencode run` is comparable.
var engine = testkit.Engine{Name: testkit.OpenCode.Name, Version: testkit.DevEco.Version}

type bench struct {
	scratch, binary string
	model           *testkit.Model
	// cleanUps end what the current section has started.
	cleanUps []func()
}

// check ends the benchmark by a panic, so that its processes are stopped on the way out.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	b := &bench{
		scratch: must(os.MkdirTemp("", "bench")), model: testkit.NewModel(),
		binary: filepath.Join(must(testkit.Root()), "bin", "de-run"),
	}
	defer func() { check(os.RemoveAll(b.scratch)) }()
	defer b.model.Close()
	fmt.Printf("OpenCode %s, an instant scripted model, %d cores, %s. Times are medians, with the quartiles.\n", engine.Version, runtime.NumCPU(), runtime.Version())
	for _, section := range []struct {
		name string
		run  func()
	}{
		{name: "warm", run: b.warm}, {name: "cold", run: b.cold}, {name: "send", run: b.send}, {name: "reads", run: b.reads}, {name: "stored", run: b.stored},
		{name: "idle", run: b.idle}, {name: "burst", run: b.burst}, {name: "growth", run: b.growth}, {name: "directories", run: b.directories},
		{name: "plans", run: b.plans}, {name: "ration", run: b.ration}, {name: "sandbox", run: b.sandbox},
		{name: "repository", run: b.repository}, {name: "acp", run: b.acp},
	} {
		if len(os.Args) == 1 || len(argumentsFor(section.name)) > 0 {
			fmt.Printf("\n== %s\n", section.name)
			b.timedSection(section.name, section.run)
		}
	}
}

// argumentsFor lists the arguments that name a section. Each is reduced to the words after the name, as in SECTION/WORD/WORD.
func argumentsFor(section string) (arguments [][]string) {
	for _, argument := range os.Args[1:] {
		words := strings.Split(argument, "/")
		if words[0] == section {
			arguments = append(arguments, words[1:])
		}
	}
	return arguments
}

// timedSection says how long the section took, for whoever plans a run.
func (b *bench) timedSection(name string, run func()) {
	began := time.Now()
	b.section(run)
	fmt.Printf("  (%s took %v)\n", name, time.Since(began).Round(time.Second))
}

func (b *bench) section(run func()) {
	defer func() {
		for _, cleanUp := range slices.Backward(b.cleanUps) {
			cleanUp()
		}
		b.cleanUps = nil
	}()
	run()
}

func (b *bench) build(name string) string {
	path := filepath.Join(b.scratch, name)
	check(exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "de-run/internal/testkit/cmd/"+name).Run())
	return path
}

// variant is one way to do a job. Its run function returns the time that counts.
type variant struct {
	name    string
	run     func() time.Duration
	samples []time.Duration
}

func timed(name string, run func()) *variant {
	return &variant{name: name, run: func() time.Duration {
		began := time.Now()
		run()
		return time.Since(began)
	}}
}

// compare runs the variants in turn, so that a slow spell of the machine hits them all.
// The pause lets one engine finish its housekeeping before the next is timed.
func compare(warmUps, rounds int, pause time.Duration, variants ...*variant) {
	for round := range warmUps + rounds {
		for i := range variants {
			c := variants[(i+round)%len(variants)]
			time.Sleep(pause)
			if took := c.run(); round >= warmUps {
				c.samples = append(c.samples, took)
			}
		}
	}
	for _, c := range variants {
		fmt.Printf("  %-36s %9.1f ms  (%.1f to %.1f, n=%d)\n", c.name, c.quartile(2), c.quartile(1), c.quartile(3), rounds)
	}
}

func (c *variant) quartile(q int) float64 {
	slices.Sort(c.samples)
	return c.samples[(len(c.samples)-1)*q/4].Seconds() * 1000
}

func ratio(a, b *variant) float64 { return a.quartile(2) / b.quartile(2) }

func atMost(what string, got, goal float64, unit string) {
	verdict(what, got, "at most", goal, unit, got <= goal)
}

func atLeast(what string, got, goal float64, unit string) {
	verdict(what, got, "at least", goal, unit, got >= goal)
}

func verdict(what string, got float64, bound string, goal float64, unit string, met bool) {
	fmt.Printf("  %-6s %s: %.2f%s (%s %g%s)\n", map[bool]string{true: "met", false: "MISSED"}[met], what, got, unit, bound, goal, unit)
}

func waitUntil(met func() bool) {
	for limit := time.Now().Add(5 * time.Minute); !met(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			log.Panic("gave up waiting")
		}
	}
}
