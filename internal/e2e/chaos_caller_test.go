package e2e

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
)

// chaosTask is one task and the caller that handles it, who notes all that de-run says.
type chaosTask struct {
	*chaosLane
	name string
	blow blow
	dice *rand.Rand

	check, schema bool
	flags         []string
	// stray is a task whose start was killed, so that it may or may not exist.
	stray *chaosTask
	// cancelling is set once a cancel was killed, which may still arrive after a later send.
	cancelling bool
	diary      []string

	mu      sync.Mutex
	prompts []*chaosPrompt
}

func (l *chaosLane) newTask(n int, b blow) *chaosTask {
	c := &chaosTask{chaosLane: l, name: fmt.Sprint("t", n), blow: b, dice: rand.New(rand.NewPCG(*chaosSeed, uint64(n)))}
	l.write(c.verdict(), "0\n")
	c.flags = []string{"--max-steps", "4"}
	if c.check = c.oneIn(4); c.check {
		c.flags = append(c.flags, "--rounds", "2", "--check", fmt.Sprintf(`sleep 0.2; read v <%s; echo $v >>%s; exit $v`, c.verdict(), c.checkLog()))
	}
	if c.schema = c.oneIn(4); c.schema {
		c.flags = append(c.flags, "--schema", l.write(filepath.Join(l.notes, c.name+".json"), `{"type":"object","required":["answer"]}`))
	}
	if c.oneIn(5) {
		c.flags = append(c.flags, "--ask")
	}
	if c.oneIn(10) {
		c.flags = append(c.flags, "--worktree")
	}
	return c
}

func (c *chaosTask) oneIn(n int) bool { return c.dice.IntN(n) == 0 }

// verdict holds the exit code of the task's check, and checkLog those that it has given.
func (c *chaosTask) verdict() string  { return filepath.Join(c.notes, c.name+".verdict") }
func (c *chaosTask) checkLog() string { return filepath.Join(c.notes, c.name+".checks") }

func (c *chaosTask) calls() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.prompts {
		n += p.Calls()
	}
	return n
}

func (c *chaosTask) note(words ...any) {
	c.diary = append(c.diary, time.Now().Format("15:04:05.000 ")+strings.TrimSpace(fmt.Sprintln(words...)))
}

var anyTemper = []temper{answers, answers, answers, fails, neverEnds, neverEnds}

// live takes the task from its start to an end.
func (c *chaosTask) live() {
	c.score.add("tasks", 1)
	time.Sleep(time.Duration(c.dice.IntN(1000)) * time.Millisecond)
	if c.oneIn(6) {
		c.stray = &chaosTask{chaosLane: c.chaosLane, name: c.name + "s", blow: blows[0], dice: c.dice}
		c.killed("--name", c.stray.name, "--prompt", c.stray.prompt(answers).Prompt, "--wait")
	}
	first := c.prompt(anyTemper...)
	out := c.call(slices.Concat([]string{"--name", c.name, "--prompt", first.Prompt}, c.flags)...)
	if first.fate = accepted; out.code != 0 {
		c.breach(breachUnexplained, "the start of %s: %s%s", c.name, out.stdout, out.stderr)
		return
	}
	for range c.dice.IntN(5) {
		c.pause()
		switch c.dice.IntN(9) {
		case 0, 1, 2:
			c.send(c.prompt(anyTemper...), false)
		case 3, 4:
			c.send(c.prompt(anyTemper...), true)
		case 5, 6:
			c.cancel()
		case 7:
			c.killed("send", c.name, c.prompt(answers, fails).Prompt)
		case 8:
			c.cancelling = true
			c.waive()
			c.killed("cancel", c.name)
		}
	}
	for try := 0; try < 5 && slices.ContainsFunc(c.prompts, (*chaosPrompt).mayRunForEver); try++ {
		if c.pause(); c.oneIn(2) {
			c.cancel()
		} else {
			c.send(c.prompt(answers), false)
		}
	}
	// Like a main agent, it follows the hint of a task that a crash has ended.
	if task := c.settle(); api.Value(task.ErrorKind) == api.KindCrash {
		c.send(c.prompt(answers), false)
		c.settle()
	}
}

func (p *chaosPrompt) mayRunForEver() bool {
	return p.temper == neverEnds && p.fate == accepted && p.stoppedAt.IsZero()
}

// pause lets the next command come at once, or at some moment of the round.
func (c *chaosTask) pause() {
	soon, delay := c.oneIn(3), time.Duration(c.dice.IntN(600))*time.Millisecond
	if soon {
		time.Sleep(delay / 6)
		return
	}
	var newest *chaosPrompt
	for _, p := range c.prompts {
		if p.fate == accepted && !p.queued {
			newest = p
		}
	}
	looked := time.Now()
	begun := c.await(func() bool {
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

func (c *chaosTask) call(args ...string) output {
	began := time.Now()
	out := c.try(append(args, "--json")...)
	c.latency.Store(int64(min(time.Since(began), time.Second)))
	return out
}

// killed runs a command and kills it, most often before it has heard back.
func (c *chaosTask) killed(args ...string) {
	cmd, delay := c.command(args...), time.Duration(c.dice.Float64()*float64(c.latency.Load()))
	if err := cmd.Start(); err != nil {
		c.t.Error(err)
		return
	}
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Signal(os.Kill) }).Stop()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() < 0 {
		c.score.add("blows: kill -9 of the CLI", 1)
	}
	c.note("killed", args, "exit", cmd.ProcessState.ExitCode())
}

// order gives a command and, if the task turns out to be an orphan, recovers it.
// A stop that takes too long to confirm counts as a failure: nothing here gives it a reason to.
func (c *chaosTask) order(args ...string) (result fate, at time.Time) {
	out := c.call(args...)
	at = time.Now()
	c.note(args, out.stdout)
	var receipt api.Receipt
	_ = json.Unmarshal([]byte(out.stdout), &receipt) // what is no receipt is reported below
	switch {
	case out.code == 0:
		return accepted, at
	case receipt.Status == api.Orphaned:
		c.score.add("commands refused on an orphan", 1)
		c.recover()
		return refused, at
	}
	c.breach(breachUnexplained, "%v: exit %d: %s%s", args, out.code, out.stdout, out.stderr)
	return unknown, at
}

func (c *chaosTask) send(p *chaosPrompt, queue bool) {
	args := []string{"send", c.name, p.Prompt}
	if p.queued = queue; queue {
		args = append(args, "--queue")
	}
	var at time.Time
	if p.fate, at = c.order(args...); p.fate != accepted {
		return
	}
	c.score.add("sends confirmed", 1)
	if p.waived = c.cancelling; !queue {
		c.stopped(c.prompts[:len(c.prompts)-1], at)
	}
}

func (c *chaosTask) cancel() {
	c.waive()
	if result, at := c.order("cancel", c.name); result == accepted {
		c.score.add("cancels confirmed", 1)
		c.stopped(c.prompts, at)
	}
}

func (c *chaosTask) waive() {
	for _, p := range c.prompts {
		p.waived = true
	}
}

// stopped notes that de-run has said that the prompts' work is over.
func (c *chaosTask) stopped(prompts []*chaosPrompt, at time.Time) {
	for _, p := range prompts {
		// The text of a killed command may be yet to arrive.
		if p.stoppedAt.IsZero() && p.fate != unknown {
			p.stoppedAt, p.traced = at, p.traceSize()
		}
	}
}

func (c *chaosTask) recover() {
	out := c.try("recover", c.name, "--json", "--brief")
	c.note("recover: exit", out.code, out.stderr)
	c.score.add("recoveries", 1)
}

func firstTask(out output) (task api.Task, found bool) {
	var snapshot api.Snapshot
	if json.Unmarshal([]byte(out.stdout), &snapshot) != nil || len(snapshot.Tasks) == 0 {
		return task, false
	}
	return snapshot.Tasks[0], true
}

func (c *chaosTask) status() (api.Task, bool) { return firstTask(c.try("status", c.name, "--json")) }

// settle waits for the end, answering asks and recovering on the way.
func (c *chaosTask) settle() (task api.Task) {
	for range 20 {
		task, _ = firstTask(c.try("wait", c.name, "--json"))
		c.note("wait:", task.Status, string(task.Error))
		switch {
		case task.Status == "":
			c.breach(breachLost, "%s: wait did not return\n%s", c.name, strings.Join(c.diary, "\n"))
			return task
		case task.Status == api.Orphaned:
			c.recover()
		case task.Ask != nil:
			if c.try("answer", c.name, "--allow").code == 0 {
				c.score.add("asks answered", 1)
			}
		default:
			return task
		}
	}
	return task
}

// settleStray also ends what a killed command began after its caller had finished.
func (c *chaosTask) settleStray() {
	for _, each := range []*chaosTask{c, c.stray} {
		if each == nil {
			continue
		}
		if task, found := each.status(); found && (!task.Status.Ended() || task.Status == api.Orphaned) {
			each.blow = blows[0]
			each.settle()
		}
	}
}
