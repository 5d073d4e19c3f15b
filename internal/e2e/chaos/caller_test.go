package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/harness"
)

// taskCaller is one task and the caller that handles it, who notes all that de-run says.
type taskCaller struct {
	fixture
	name        string
	disturbance disturbance
	// calm is closed when the batch's disturbance is over.
	calm   <-chan struct{}
	random *rand.Rand

	check, schema bool
	flags         []string
	// lock is the name of the task's lock, or empty.
	lock string
	// losesCopy means that the caller deletes the task's copy. It does so from deletingAt until deletedAt.
	losesCopy             bool
	deletingAt, deletedAt time.Time
	// unconfirmed is a task whose start was killed, so that it may or may not exist.
	unconfirmed *taskCaller
	// cancelling is set once a cancel was killed, which may still arrive after a later send.
	cancelling bool
	commandLog []string

	mu      sync.Mutex
	prompts []*prompt
}

func (b *batchRunner) newTask(n int, d disturbance, calm <-chan struct{}) *taskCaller {
	c := &taskCaller{fixture: b.fixture, name: fmt.Sprint("t", n), disturbance: d, calm: calm, random: rand.New(rand.NewPCG(*seed, uint64(n)))}
	b.Write(c.checkExitFile(), "0\n")
	c.flags = []string{"--max-steps", "4"}
	c.check = c.oneIn(4)
	if c.check {
		c.flags = append(c.flags, "--rounds", "2", "--check", fmt.Sprintf(`sleep 0.2; read v <%s; echo $v >>%s; exit $v`, c.checkExitFile(), c.checkLog()))
	}
	c.schema = c.oneIn(4)
	if c.schema {
		c.flags = append(c.flags, "--schema", b.Write(filepath.Join(b.notesDir, c.name+".json"), `{"type":"object","required":["answer"]}`))
	}
	if c.oneIn(5) {
		c.flags = append(c.flags, "--ask")
	}
	c.flags = append(c.flags, c.providerFlags()...)
	if c.oneIn(3) {
		c.lock = fmt.Sprint("batch", (n-1)/batchSize)
		c.flags = append(c.flags, "--lock", c.lock)
	}
	switch c.random.IntN(10) {
	case 0:
		c.flags = append(c.flags, "--worktree")
		c.losesCopy = c.oneIn(2)
	case 1:
		// It works in the repository itself.
	default:
		c.flags = append(c.flags, "--dir", c.plainDir)
	}
	return c
}

func (c *taskCaller) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// checkExitFile holds the exit code of the task's check, and checkLog those that it has given.
func (c *taskCaller) checkExitFile() string { return filepath.Join(c.notesDir, c.name+".verdict") }
func (c *taskCaller) checkLog() string      { return filepath.Join(c.notesDir, c.name+".checks") }

func (c *taskCaller) calls() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.prompts {
		n += p.Calls()
	}
	return n
}

func (c *taskCaller) record(words ...any) {
	c.commandLog = append(c.commandLog, time.Now().Format("15:04:05.000 ")+strings.TrimSpace(fmt.Sprintln(words...)))
}

// story is all that is known of a task that has not ended: its prompts, its commands, and de-run's own account.
func (c *taskCaller) story() string {
	lines := []string{fmt.Sprint(c.flags)}
	for _, p := range c.prompts {
		lines = append(lines, fmt.Sprint(p, ": ", p.Calls(), " model calls"))
	}
	lines = append(lines, c.commandLog...)
	lines = append(lines, c.Try("status", c.name, "--json").Stdout, c.Try("log", c.name).Stdout)
	return strings.Join(lines, "\n")
}

// anyDisturbance is for work that a killed command began, which may run on into a later batch.
var anyDisturbance = disturbance{name: "any disturbance", endsProcesses: true, freezes: true, fillsDisk: true}

var anyCourse = []course{answers, answers, answers, fails, neverEnds, neverEnds}

// run takes the task from its start to an end.
func (c *taskCaller) run() {
	c.tally.add("tasks", 1)
	time.Sleep(time.Duration(c.random.IntN(1000)) * time.Millisecond)
	if c.oneIn(6) {
		c.unconfirmed = &taskCaller{fixture: c.fixture, name: c.name + "s", disturbance: anyDisturbance, calm: c.calm, random: c.random}
		c.runAndKill("--name", c.unconfirmed.name, "--prompt", c.unconfirmed.newPrompt(answers).Prompt, "--dir", c.plainDir, "--wait")
	}
	task, started := c.start(c.newPrompt(anyCourse...))
	if !started {
		return
	}
	if c.losesCopy {
		c.pause()
		c.deleteCopy(*task.Worktree)
	}
	for range c.random.IntN(5) {
		c.pause()
		switch c.random.IntN(11) {
		case 0, 1, 2:
			c.send(c.newPrompt(anyCourse...), false)
		case 3, 4:
			c.send(c.newPrompt(anyCourse...), true)
		case 5, 6:
			c.cancel()
		case 7:
			// A killed send may arrive when its caller has left, and nobody would then free its lock from an ask or a crash.
			if c.lock == "" {
				c.runAndKill("send", c.name, c.newPrompt(answers, fails).Prompt)
			}
		case 9, 10:
			c.retry()
		case 8:
			c.cancelling = true
			c.markMaybeCancelled()
			c.runAndKill("cancel", c.name)
		}
	}
	c.stopEndlessWork()
	// Like a main agent, it follows the hint of a task that a crash or its provider has ended, and often retries any other.
	task = c.awaitEnd()
	kind := api.Value(task.ErrorKind)
	switch {
	case kind == api.KindCrash && c.oneIn(2):
		c.send(c.newPrompt(answers), false)
	case kind == api.KindCrash || kind == api.KindQuota || task.Status != api.OK && c.oneIn(2):
		c.retry()
		c.stopEndlessWork()
	default:
		return
	}
	c.awaitEnd()
}

func (c *taskCaller) stopEndlessWork() {
	for try := 0; try < 5 && slices.ContainsFunc(c.prompts, (*prompt).mayRunForEver); try++ {
		c.pause()
		if c.oneIn(2) {
			c.cancel()
		} else {
			c.send(c.newPrompt(answers), false)
		}
	}
}

// start does as the hint says when a frozen supervisor or a full disk refuses the task.
func (c *taskCaller) start(first *prompt) (task api.Task, started bool) {
	args := slices.Concat([]string{"--name", c.name, "--prompt", first.Prompt}, c.flags)
	out := c.tryTimed(args...)
	first.delivery = accepted
	wasFrozen := c.disturbance.freezes && strings.Contains(out.Stdout, "is frozen")
	// Git's own words for a full disk vary.
	diskWasFull := c.disturbance.fillsDisk && (strings.Contains(out.Stdout, "disk space") || slices.Contains(c.flags, "--worktree"))
	if out.Code != 0 && (wasFrozen || diskWasFull) {
		c.record("start:", out.Stdout)
		c.tally.add("starts refused with a cause", 1)
		<-c.calm
		task, started = c.status()
		if started && !strings.Contains(out.Stdout, "took the request") {
			c.breach(breachUnexplained, "%s was refused, and is stored: %s", c.name, out.Stdout)
		}
		if started {
			return task, true
		}
		out = c.tryTimed(args...)
	}
	if out.Code != 0 {
		c.breach(breachUnexplained, "the start of %s: %s%s", c.name, out.Stdout, out.Stderr)
		return task, false
	}
	return firstTask(out)
}

func (c *taskCaller) deleteCopy(path string) {
	c.deletingAt = time.Now()
	// The task may add a file meanwhile.
	if !await(func() bool { return os.RemoveAll(path) == nil }) {
		c.T.Errorf("%s cannot be deleted", path)
	}
	c.deletedAt = time.Now()
	c.record("deleted the copy")
	c.tally.add("disturbances: a deleted copy", 1)
}

func (p *prompt) mayRunForEver() bool {
	return p.course == neverEnds && p.delivery == accepted && p.stoppedAt.IsZero()
}

// pause lets the next command come at once, or at some moment of the round.
func (c *taskCaller) pause() {
	soon := c.oneIn(3)
	delay := time.Duration(c.random.IntN(600)) * time.Millisecond
	if soon {
		time.Sleep(delay / 6)
		return
	}
	newest := c.prompts[c.newestSent()]
	looked := time.Now()
	begun := await(func() bool {
		if newest.Calls() > 0 || !newest.stoppedAt.IsZero() {
			return true
		}
		if time.Since(looked) < time.Second {
			return false
		}
		task, _ := c.status()
		looked = time.Now()
		return task.Status.Ended() || task.Ask != nil || c.calls() > 0 && task.Status == api.Running
	})
	if !begun {
		c.breach(breachLost, "%s: %s neither runs nor ends", c.name, newest)
	}
	time.Sleep(delay)
}

func (c *taskCaller) tryTimed(args ...string) harness.Output {
	began := time.Now()
	out := c.Try(append(args, "--json")...)
	c.latency.Store(int64(min(time.Since(began), time.Second)))
	return out
}

// runAndKill runs a command and kills it, most often before it has heard back.
func (c *taskCaller) runAndKill(args ...string) {
	cmd := c.Command(args...)
	delay := time.Duration(c.random.Float64() * float64(c.latency.Load()))
	if err := cmd.Start(); err != nil {
		c.T.Error(err)
		return
	}
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Signal(os.Kill) }).Stop()
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() < 0 {
		c.tally.add("kills: kill -9 of the CLI", 1)
	}
	c.record("killed", args, "exit", cmd.ProcessState.ExitCode())
}

// giveCommand gives a command and, if the task turns out to be an orphan, recovers it.
// A stop that takes too long to confirm counts as a failure: nothing here gives it a reason to.
func (c *taskCaller) giveCommand(args ...string) (result delivery, at time.Time) {
	out := c.tryTimed(args...)
	var receipt api.Receipt
	_ = json.Unmarshal([]byte(out.Stdout), &receipt) // judge reports what is no receipt
	return c.judge(args, out, receipt)
}

// judge says what became of a command that has just returned.
func (c *taskCaller) judge(args []string, out harness.Output, receipt api.Receipt) (result delivery, at time.Time) {
	at = time.Now()
	c.record(args, out.Stdout)
	switch {
	case out.Code == 0:
		if receipt.Unstored {
			c.tally.add("cancels confirmed on a full disk", 1)
		}
		return accepted, at
	case c.disturbance.fillsDisk && args[0] != "cancel" && strings.Contains(out.Stdout, "disk space"):
		c.tally.add("sends and retries refused on a full disk", 1)
		<-c.calm
		return refused, at
	case receipt.Status == api.Orphaned && strings.Contains(out.Stdout, "waits in `pending`"):
		c.tally.add("sends kept after an unproven stop", 1)
		c.recover()
		return accepted, time.Now() // only the recovery has proven the stop
	case receipt.Status == api.Orphaned:
		c.tally.add("commands refused on an orphan", 1)
		c.recover()
		return refused, at
	}
	c.breach(breachUnexplained, "%v: exit %d: %s%s", args, out.Code, out.Stdout, out.Stderr)
	return unknown, at
}

func (c *taskCaller) send(p *prompt, queue bool) {
	args := []string{"send", c.name, p.Prompt}
	p.queued = queue
	if queue {
		args = append(args, "--queue")
	}
	var at time.Time
	p.delivery, at = c.giveCommand(args...)
	if p.delivery != accepted {
		return
	}
	c.tally.add("sends confirmed", 1)
	p.maybeCancelled = c.cancelling
	if !queue {
		c.markStopped(c.prompts[:len(c.prompts)-1], at)
	}
}

func (c *taskCaller) cancel() {
	c.markMaybeCancelled()
	if result, at := c.giveCommand("cancel", c.name); result == accepted {
		c.tally.add("cancels confirmed", 1)
		c.markStopped(c.prompts, at)
	}
}

func (c *taskCaller) markMaybeCancelled() {
	for _, p := range c.prompts {
		p.maybeCancelled = true
	}
}

// markStopped notes that de-run has said that the prompts' work is over.
func (c *taskCaller) markStopped(prompts []*prompt, at time.Time) {
	for _, p := range prompts {
		// The text of a killed command may be yet to arrive.
		if p.stoppedAt.IsZero() && p.delivery != unknown {
			p.stoppedAt = at
			p.traceSizeAtStop = p.traceSize()
		}
	}
}

func (c *taskCaller) recover() {
	out := c.Try("recover", c.name, "--json", "--brief")
	c.record("recover: exit", out.Code, out.Stderr)
	c.tally.add("recoveries", 1)
}

func firstTask(out harness.Output) (task api.Task, found bool) {
	var snapshot api.Snapshot
	if json.Unmarshal([]byte(out.Stdout), &snapshot) != nil || len(snapshot.Tasks) == 0 {
		return task, false
	}
	return snapshot.Tasks[0], true
}

func (c *taskCaller) status() (api.Task, bool) { return firstTask(c.Try("status", c.name, "--json")) }

// awaitEnd waits for the end, answering asks and recovering on the way.
func (c *taskCaller) awaitEnd() (task api.Task) {
	for range 20 {
		task, _ = firstTask(c.Try("wait", c.name, "--json"))
		c.record("wait:", task.Status, string(task.Error))
		switch {
		case task.Status == "":
			c.breach(breachLost, "%s: wait did not return\n%s", c.name, c.story())
			return task
		case task.Status == api.Orphaned:
			c.recover()
		case task.Ask != nil:
			if c.Try("answer", c.name, "--allow").Code == 0 {
				c.tally.add("asks answered", 1)
			} else if c.disturbance.fillsDisk {
				<-c.calm
			}
		default:
			return task
		}
	}
	return task
}

// awaitLateWork also ends what a killed command began after its caller had finished.
func (c *taskCaller) awaitLateWork() {
	for _, each := range []*taskCaller{c, c.unconfirmed} {
		if each == nil {
			continue
		}
		if task, found := each.status(); found && (!task.Status.Ended() || task.Status == api.Orphaned) {
			each.disturbance = anyDisturbance
			each.awaitEnd()
		}
	}
}
