package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/proc"
	kit "de-run/internal/testkit"
)

var (
	chaosTasks = flag.Int("chaos.tasks", 32, "how many tasks TestChaos runs")
	chaosSeed  = flag.Uint64("chaos.seed", 1, "decides what TestChaos does; the timing is the machine's")
)

// The promises that TestChaos counts breaches of.
const (
	breachLost        = "tasks lost"
	breachTwice       = "prompts submitted twice"
	breachFalseOK     = "false ok"
	breachLateWork    = "work after a confirmed cancel or send"
	breachLeft        = "processes left"
	breachUnexplained = "failures without a cause"
)

// A wave is tasks that run together, and one blow to the processes that run them.
const waveSize = 8

type blow struct {
	name, victim string
	signal       syscall.Signal
}

var blows = []blow{
	{"kill -9 of the supervisor", proc.RoleSupervisor, syscall.SIGKILL},
	{"kill -9 of the engine", "serve", syscall.SIGKILL},
	{"SIGTERM of the supervisor", proc.RoleSupervisor, syscall.SIGTERM},
	{name: "no blow"},
}

// TestChaos has callers start, redirect and cancel tasks at random while their
// processes are killed, then holds what de-run said against what the model saw.
func TestChaos(t *testing.T) {
	t.Parallel()
	score := &chaosScore{counts: map[string]int{}}
	// The last wave is filled up, and the blows go round so that four waves have them all.
	waves := (*chaosTasks + waveSize - 1) / waveSize
	plan := make([]blow, waves)
	dice := rand.New(rand.NewPCG(*chaosSeed, 0))
	for round := range slices.Chunk(plan, len(blows)) {
		for i, pick := range dice.Perm(len(blows))[:len(round)] {
			round[i] = blows[pick]
		}
	}
	var lanes sync.WaitGroup
	for n, engine := range kit.Engines {
		lanes.Go(func() {
			t.Run(engine.Name, func(t *testing.T) {
				lane := &chaosLane{caller: private(t, engine).repo("README", "chaos"), score: score, notes: t.TempDir()}
				for wave := n; wave < waves; wave += len(kit.Engines) {
					lane.wave(wave, plan[wave])
				}
				lane.finish()
			})
		})
	}
	lanes.Wait()
	t.Logf("seed %d\n%s", *chaosSeed, score)
}

// chaosScore counts what was done and what went wrong.
type chaosScore struct {
	mu     sync.Mutex
	counts map[string]int
	// slowest is the longest that processes outlived a blow.
	slowest time.Duration
}

func (s *chaosScore) add(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func (s *chaosScore) String() string {
	breaches := []string{breachLost, breachTwice, breachFalseOK, breachLateWork, breachLeft, breachUnexplained}
	var names, lines []string
	for name := range s.counts {
		if !slices.Contains(breaches, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range append(names, breaches...) {
		lines = append(lines, fmt.Sprintf("%5d %s", s.counts[name], name))
	}
	return fmt.Sprintf("%s\nprocesses outlived a blow by at most %.1f s", strings.Join(lines, "\n"), s.slowest.Seconds())
}

// chaosLane is one home, with one kind of engine.
type chaosLane struct {
	caller
	score *chaosScore
	// notes is where tools and checks leave their own record.
	notes string
	tasks []*chaosTask
	// latency is how long the last command took: the time within which to kill one.
	latency atomic.Int64
}

func (l *chaosLane) wave(n int, b blow) {
	dice := rand.New(rand.NewPCG(*chaosSeed, uint64(n+1)<<32))
	var tasks []*chaosTask
	var callers sync.WaitGroup
	for i := n * waveSize; i < (n+1)*waveSize; i++ {
		task := l.newTask(i+1, b)
		tasks = append(tasks, task)
		callers.Go(task.live)
	}
	l.tasks = append(l.tasks, tasks...)
	var over atomic.Bool
	go func() {
		callers.Wait()
		over.Store(true)
	}()
	defer callers.Wait()
	if b.victim == "" {
		return
	}
	// Most blows fall among running rounds, and some while the tasks are getting ready.
	calls := dice.IntN(2 * waveSize)
	l.await(func() bool {
		made := 0
		for _, task := range tasks {
			made += task.calls()
		}
		return over.Load() || made >= calls && len(l.processes(b.victim)) > 0
	})
	time.Sleep(time.Duration(dice.IntN(300)) * time.Millisecond)
	l.strike(b)
}

// strike deals a blow, and sees that all that ran under its victim ends without help.
func (l *chaosLane) strike(b blow) {
	// A supervisor that lost the race for the lock looks like the real one until it leaves.
	for _, victim := range l.processes(b.victim) {
		doomed := l.descendants(victim)
		began := time.Now()
		if syscall.Kill(victim, b.signal) != nil {
			continue
		}
		l.score.add("blows: "+b.name, 1)
		if !l.await(func() bool { return !slices.ContainsFunc(doomed, proc.Identity.Alive) }) {
			l.breach(breachLeft, "after %s: %v", b.name, slices.DeleteFunc(doomed, func(p proc.Identity) bool { return !p.Alive() }))
		}
		l.score.mu.Lock()
		l.score.slowest = max(l.score.slowest, time.Since(began))
		l.score.mu.Unlock()
	}
}

// finish audits last, which gives work that should have stopped the most time to show.
func (l *chaosLane) finish() {
	for _, task := range l.tasks {
		task.settleStray()
	}
	l.run(0, "shutdown")
	if !l.await(func() bool { return len(l.processes("")) == 0 }) {
		l.breach(breachLeft, "after shutdown: %v", l.processes(""))
	}
	for _, task := range l.tasks {
		task.audit()
	}
}

func (l *chaosLane) breach(promise, format string, args ...any) {
	l.score.add(promise, 1)
	l.t.Errorf("%s: %s", promise, fmt.Sprintf(format, args...))
}

// await is eventually, for any goroutine.
func (l *chaosLane) await(met func() bool) bool {
	for limit := time.Now().Add(patience); !met(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(limit) {
			return false
		}
	}
	return true
}

// processes lists the lane's own, known by their scratch home: those with the first argument, or all.
func (l *chaosLane) processes(argument string) (pids []int) {
	all, err := process.Pids()
	if err != nil {
		l.t.Error(err)
	}
	for _, pid := range all {
		p := &process.Process{Pid: pid}
		// An error means that it has ended.
		if args, _ := p.CmdlineSlice(); argument != "" && (len(args) < 2 || args[1] != argument) {
			continue
		}
		if env, _ := p.Environ(); int(pid) != os.Getpid() && slices.Contains(env, "HOME="+l.Dir) {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// descendants includes the process itself.
func (l *chaosLane) descendants(root int) (found []proc.Identity) {
	children := map[int][]int{}
	for _, pid := range l.processes("") {
		parent, _ := (&process.Process{Pid: int32(pid)}).Ppid()
		children[int(parent)] = append(children[int(parent)], pid)
	}
	for next := []int{root}; len(next) > 0; next = append(next[1:], children[next[0]]...) {
		created, _ := (&process.Process{Pid: int32(next[0])}).CreateTime()
		found = append(found, proc.Identity{PID: next[0], Created: created})
	}
	return found
}
