package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
)

// steeredTask is a task whose caller mostly steers it. Its model answers with the texts that it was shown, so an answer tells what it came after.
type steeredTask struct {
	*taskCaller
	script *kit.Script
	texts  []*steeredText
	// quiet has the times between a confirmed cancel and the next command.
	quiet []quietTime
}

type steeredText struct {
	words    string
	delivery delivery
	// steered is false for text that became a plain send. A cancel sets such text aside, where it drops the other kind.
	steered, maybeCancelled bool
	confirmedAt             time.Time
}

// quietTime has no end if no command followed.
type quietTime struct{ from, until time.Time }

var steeredWords = regexp.MustCompile(`\(steer \d+\)`)

// startSteeredTasks adds two tasks to a batch.
func (b *batchRunner) startSteeredTasks(batch int, d disturbance, calm <-chan struct{}, callers *sync.WaitGroup) {
	for i := range 2 {
		n := 2*batch + i + 1
		c := &taskCaller{fixture: b.fixture, name: fmt.Sprint("steered", n), disturbance: d, calm: calm, random: rand.New(rand.NewPCG(^*seed, uint64(n)))}
		c.flags = append([]string{"--dir", c.plainDir}, c.providerFlags()...)
		if c.oneIn(3) {
			c.flags = append(c.flags, "--check", "sleep 0.3")
		}
		task := &steeredTask{taskCaller: c, script: model.Script(kit.Reply{From: replyToSteering(n), Repeat: true})}
		b.steered = append(b.steered, task)
		callers.Go(task.run)
	}
}

// replyToSteering takes its time, so that text comes during a call as well as during a command.
func replyToSteering(task int) func(kit.Request) kit.Reply {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(^*seed, uint64(task)<<32))
	return func(request kit.Request) kit.Reply {
		answer := kit.Say("after " + strings.Join(steeredWords.FindAllString(shownIn(request), -1), ""))
		command := kit.Bash("sleep 0.2")
		failures := []kit.Reply{overloaded, loginRefused, {Status: 400, Text: "refused"}}
		replies := slices.Concat(slices.Repeat([]kit.Reply{answer, command, command}, 6), failures)
		mu.Lock()
		reply := replies[random.IntN(len(replies))]
		delay := time.Duration(random.IntN(200)) * time.Millisecond
		mu.Unlock()
		time.Sleep(delay)
		return reply
	}
}

func shownIn(request kit.Request) string {
	var shown strings.Builder
	for _, message := range request.Messages {
		if message.Role == "user" {
			shown.WriteString(message.Text)
		}
	}
	return shown.String()
}

func (s *steeredTask) run() {
	s.tally.add("steered tasks", 1)
	if _, started := s.start(&prompt{Script: s.script}); !started {
		return
	}
	for range 3 + s.random.IntN(5) {
		s.pause()
		switch s.random.IntN(8) {
		case 0:
			s.cancel()
		case 1:
			s.retry()
		default:
			s.steer()
		}
	}
	// A retry brings out what a failure has left pending.
	if s.awaitEnd().Status == api.Failed && s.oneIn(2) {
		s.retry()
		s.awaitEnd()
	}
}

// pause lets the next command come at some moment of a round, its end included.
func (s *steeredTask) pause() {
	await(func() bool {
		task, _ := s.status()
		return task.Status != api.Queued || s.oneIn(40)
	})
	time.Sleep(time.Duration(s.random.IntN(300)) * time.Millisecond)
}

func (s *steeredTask) steer() {
	s.endQuietTime()
	text := &steeredText{words: fmt.Sprintf("(steer %d)", len(s.texts))}
	s.texts = append(s.texts, text)
	args := []string{"send", s.name, text.words, "--steer"}
	out := s.tryTimed(args...)
	var receipt api.Receipt
	_ = json.Unmarshal([]byte(out.Stdout), &receipt) // judge reports what is no receipt
	text.delivery, text.confirmedAt = s.judge(args, out, receipt)
	text.steered = receipt.Steered
	if receipt.Steered {
		s.tally.add("steers of a running task", 1)
	}
	if receipt.Steered && receipt.Status != api.Running || receipt.Interrupted {
		s.breach(breachUnexplained, "%s: steering stopped the task: %s", s.name, out.Stdout)
	}
}

func (s *steeredTask) cancel() {
	for _, text := range s.texts {
		text.maybeCancelled = true
	}
	if result, at := s.giveCommand("cancel", s.name); result == accepted {
		s.quiet = append(s.quiet, quietTime{from: at})
	}
}

func (s *steeredTask) retry() {
	s.endQuietTime()
	out := s.Try("retry", s.name, "--json") // the other callers judge a retry's receipt
	s.record("retry:", out.Stdout)
}

func (s *steeredTask) endQuietTime() {
	for i := range s.quiet {
		if s.quiet[i].until.IsZero() {
			s.quiet[i].until = time.Now()
		}
	}
}

func (b *batchRunner) auditSteeredTasks() {
	for _, task := range b.steered {
		task.audit()
	}
}

func (s *steeredTask) audit() {
	task, _ := s.status()
	breach := func(promise, format string, args ...any) {
		s.breach(promise, "%s: %s\n%s\n%s", s.name, fmt.Sprintf(format, args...), strings.Join(s.commandLog, "\n"), roundLines(&task))
	}
	if !task.Status.Ended() || task.Status == api.Orphaned {
		breach(breachLost, "it is %q", task.Status)
		return
	}
	dropped := s.dropped(task.TaskID)
	for _, text := range s.texts {
		s.auditText(text, &task, strings.Contains(dropped, text.words), breach)
	}
	for _, request := range s.script.Requests() {
		isInQuietTime := func(q quietTime) bool {
			return request.At.After(q.from) && (q.until.IsZero() || request.At.Before(q.until))
		}
		isInRound := func(r api.Round) bool { return api.Seconds(request.At) <= r.EndedAt }
		if slices.ContainsFunc(s.quiet, isInQuietTime) || !slices.ContainsFunc(task.History, isInRound) {
			breach(breachLateWork, "the model was called at %s", request.At.Format("15:04:05.000"))
		}
	}
}

func (s *steeredTask) auditText(text *steeredText, task *api.Task, wasDropped bool, breach reportBreach) {
	holds := func(other string) bool { return strings.Contains(other, text.words) }
	copies := 0
	var lastCall time.Time
	for _, request := range s.script.Requests() {
		copies = max(copies, strings.Count(shownIn(request), text.words))
		lastCall = request.At
	}
	allowed := 1
	isStored := false
	for _, r := range task.History {
		// As a prompt the text is handed back if an engine dies before it says that it has it.
		if holds(r.Prompt) && r.MessageID == nil {
			allowed++
		}
		if holds(r.Prompt) && text.steered {
			s.tally.add("steers that missed their round, and went with a prompt", 1)
		}
		isStored = isStored || holds(r.Prompt) && r.MessageID != nil && api.Seconds(lastCall) <= r.EndedAt
	}
	isGivenUp := wasDropped || text.maybeCancelled && copies == 0
	switch {
	case copies > allowed:
		breach(breachTwice, "one call held %s %d times", text.words, copies)
	case text.delivery == refused && copies > 0:
		breach(breachUnexplained, "%s was refused, and reached the model", text.words)
	case text.delivery != accepted || isGivenUp:
	case copies == 0 && !isStored && !slices.ContainsFunc(task.Pending, holds):
		breach(breachLost, "%s was accepted, and is not with the model, pending or dropped", text.words)
	case task.Status == api.OK && !holds(task.Answer):
		breach(breachFalseOK, "the answer %q was given without %s", task.Answer, text.words)
	case text.steered:
		for _, r := range task.History {
			if r.Status == api.OK && r.EndedAt > api.Seconds(text.confirmedAt) && !holds(r.Answer) {
				breach(breachFalseOK, "round %d was answered without %s", r.Round, text.words)
			}
		}
	}
}
