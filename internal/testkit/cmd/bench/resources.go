package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/testkit"
)

func (b *bench) idle() {
	const window = 30 * time.Second
	for _, writes := range []int{0, 6} {
		b.section(func() {
			u := b.newUser()
			var scripts []*testkit.Script
			var args []string
			for i := range 6 {
				write := testkit.Write(filepath.Join(u.Dir, fmt.Sprint(i)), strings.Repeat("0123456789", 50_000))
				scripts = append(scripts, b.model.Script(append(slices.Repeat([]testkit.Reply{write}, writes), testkit.Reply{Stall: true})...))
				args = append(args, "--prompt", scripts[i].Prompt)
			}
			waiter := u.command(b.binary, "wait", u.start(args...))
			check(waiter.Start())
			defer func() {
				check(waiter.Process.Kill())
				_ = waiter.Wait()
			}()
			waitUntil(func() bool {
				return !slices.ContainsFunc(scripts, func(s *testkit.Script) bool { return s.Calls() <= writes })
			})
			time.Sleep(10 * time.Second)

			supervisor := u.supervisor()
			wait := must(process.NewProcess(int32(waiter.Process.Pid)))
			guards, _ := guardsAndEngines(supervisor)
			ours := append(guards, supervisor)
			oursBefore := cpu(ours...)
			waitBefore := cpu(wait)
			time.Sleep(window)
			fmt.Printf("  6 tasks waiting on the model, with transcripts of %g MB, for %v\n", float64(writes)/2, window)
			atMost("supervisor and guard, of a core", (cpu(ours...)-oursBefore)/window.Seconds()*100, 0.5, "%")
			atMost("supervisor and guard, resident", megabytes("VmRSS", ours...), 60, " MB")
			atMost("a blocked wait, of a core", (cpu(wait)-waitBefore)/window.Seconds()*100, 1, "%")
		})
	}
}

func (b *bench) growth() {
	standIn := b.build("standin")
	call := testkit.Read("0.txt")
	oneCall := testkit.InlinePrompt(call, testkit.Say(answer))
	manyCalls := func(n int) string {
		return b.model.Script(append(slices.Repeat([]testkit.Reply{call}, n), testkit.Say(answer))...).Prompt
	}
	b.compareSizes(standIn, "tool calls in a round", 2000, func(n int) []string { return []string{"--prompt", manyCalls(n), "--max-repeats", "0"} })
	b.compareSizes(standIn, "tasks in a run", 1000, func(n int) []string { return slices.Repeat([]string{"--prompt", oneCall}, n) })
}

// compareSizes runs a job on a warm stand-in, at a tenth of its size and at its size.
func (b *bench) compareSizes(standIn, name string, size int, args func(n int) []string) {
	var costs [2][4]float64
	for i, n := range []int{size / 10, size} {
		u := b.newUser("DE_RUN_ENGINE=" + standIn)
		u.deRun("--prompt", testkit.InlinePrompt(testkit.Read("0.txt"), testkit.Say(answer)), "--wait")
		supervisor := u.supervisor()
		before := cpu(supervisor)
		began := time.Now()
		cmd := u.command(b.binary, append(args(n), "--wait")...)
		check(cmd.Run())
		costs[i] = [4]float64{
			time.Since(began).Seconds(), cpu(supervisor) - before + (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
			megabytes("VmHWM", supervisor),
		}
		u.deRun("shutdown")
		costs[i][3] = u.diskMegabytes()
		fmt.Printf("  %d %s: %.2f s, of which ours %.2f s of CPU; %.0f MB of memory at most; %.2f MB on disk\n",
			n, name, costs[i][0], costs[i][1], costs[i][2], costs[i][3])
	}
	// Ten times the work may cost ten times as much, and a fifth more for noise.
	for i, cost := range []string{"time", "our CPU", "memory", "disk"} {
		atMost(cost+" for ten times the "+name, costs[1][i]/costs[0][i], 12, "x")
	}
}

func (b *bench) directories() {
	u := b.newUser()
	prompt := b.instantPrompt()
	u.deRun(append(slices.Repeat([]string{"--prompt", prompt}, 30), "--wait")...)
	supervisor := u.supervisor()
	level := func(when string) [3]float64 {
		time.Sleep(10 * time.Second) // idle connections close
		now := [3]float64{megabytes("VmRSS", supervisor), float64(u.health().Goroutines), float64(must(supervisor.NumFDs()))}
		fmt.Printf("  the supervisor %s: %.0f MB, %.0f goroutines, %.0f open files\n", when, now[0], now[1], now[2])
		return now
	}
	before := level("before")

	args := []string{"--prompt", prompt, "--wait"}
	for range 100 {
		args = append(args, slices.Repeat([]string{"--dir", u.newProject()}, 3)...)
	}
	done := make(chan error)
	began := time.Now()
	go func() { done <- u.command(b.binary, args...).Run() }()
	var peak, largest float64
	for running := true; running; {
		select {
		case err := <-done:
			check(err)
			running = false
		case <-time.After(500 * time.Millisecond):
			_, engines := guardsAndEngines(supervisor)
			peak = max(peak, megabytes("VmRSS", engines...))
			for _, engine := range engines {
				largest = max(largest, megabytes("VmRSS", engine))
			}
		}
	}
	fmt.Printf("  300 tasks over 100 directories took %.0f s; one engine held at most %.0f MB\n", time.Since(began).Seconds(), largest)
	atMost("all engines together, at their peak", peak, 1500, " MB")
	after := level("after")
	for i, name := range []string{"memory", "goroutines", "open files"} {
		atMost("our "+name+", after over before", after[i]/before[i], 1.1, "x")
	}
}
