package chaos

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// audit holds de-run's account of a task against the model's, the tools' and the check's.
func (c *taskCaller) audit() {
	if c.unconfirmed != nil {
		c.unconfirmed.audit()
	}
	task, found := c.status()
	failed := false
	breach := func(promise, format string, args ...any) {
		failed = true
		c.breach(promise, "%s: %s", c.name, fmt.Sprintf(format, args...))
	}
	first := c.prompts[0]
	switch {
	case !found && first.delivery == unknown && first.Calls() == 0:
		return
	case !found:
		breach(breachLost, "de-run does not know it")
	case !task.Status.Ended() || task.Status == api.Orphaned:
		breach(breachLost, "it is still %s", task.Status)
	}
	dropped := c.dropped(task.TaskID)
	for _, p := range c.prompts {
		c.tally.add("model calls", len(p.requests()))
		c.auditDelivery(p, &task, dropped, breach)
		c.auditOnce(p, &task, breach)
		c.auditStop(p, breach)
	}
	c.auditRounds(&task, breach)
	c.auditContinuations(&task, breach)
	if failed {
		c.T.Logf("%s is %s %q, in a batch with %s\n%s\n%s", c.name, task.TaskID, c.flags, c.disturbance.name, strings.Join(c.commandLog, "\n"), roundLines(&task))
	}
}

type reportBreach func(promise, format string, args ...any)

func roundLines(task *api.Task) string {
	var lines []string
	for _, r := range task.History {
		lines = append(lines, fmt.Sprintf("%s round %d %.200q: %s %.200s", api.Time(r.StartedAt).Format("15:04:05.000"), r.Round, r.Prompt, r.Status, r.Error))
	}
	return strings.Join(lines, "\n")
}

// dropped is read from the store, as a caller that was killed never saw its receipt.
func (c *taskCaller) dropped(taskID string) (texts string) {
	db, err := sql.Open("sqlite", "file:"+home.Dir(c.Home.State()).Database()+"?mode=ro")
	assert.NoError(c.T, err)
	defer db.Close()
	assert.NoError(c.T, db.QueryRow(`SELECT ifnull(group_concat(receipt ->> 'dropped'), '') FROM receipts WHERE task_id = ?`, taskID).Scan(&texts))
	return texts
}

// mostCopiesInACall is the most user messages that held the prompt in any one call to the model.
func (c *taskCaller) mostCopiesInACall(p *prompt) (most int) {
	for _, other := range c.prompts {
		for _, r := range other.Requests() {
			n := 0
			for _, m := range r.Messages {
				if m.Role == "user" {
					n += strings.Count(m.Text, p.Prompt)
				}
			}
			most = max(most, n)
		}
	}
	return most
}

// auditDelivery finds accepted text: with the model, still pending, or given up by a command.
func (c *taskCaller) auditDelivery(p *prompt, task *api.Task, dropped string, breach reportBreach) {
	holds := func(text string) bool { return strings.Contains(text, p.Prompt) }
	seen := c.mostCopiesInACall(p) > 0
	// A round that ended before its first call leaves its prompt in the session, for the next call to show.
	stored := slices.ContainsFunc(task.History, func(r api.Round) bool {
		return holds(r.Prompt) && r.MessageID != nil && !c.calledAfter(api.Time(r.EndedAt))
	})
	switch {
	case seen && p.delivery == refused:
		breach(breachUnexplained, "%s was refused, and reached the model", p)
	case seen || stored || p.delivery != accepted || holds(dropped) || slices.ContainsFunc(task.Pending, holds) || p.maybeCancelled && !p.queued:
	default:
		breach(breachLost, "%s was accepted, and is not with the model, pending or dropped", p)
	}
	if task.Status == api.OK && len(task.Pending) > 0 {
		breach(breachLost, "it is ok with %q pending", task.Pending)
	}
}

func (c *taskCaller) calledAfter(t time.Time) bool {
	return slices.ContainsFunc(c.prompts, func(p *prompt) bool {
		return slices.ContainsFunc(p.Requests(), func(r kit.Request) bool { return r.At.After(t) })
	})
}

func (c *taskCaller) auditOnce(p *prompt, task *api.Task, breach reportBreach) {
	// Only the engine's retry of a failed call may open with the same prompt again.
	openings := 0
	for n, r := range p.Requests() {
		last := r.Messages[len(r.Messages)-1]
		if last.Role == "user" && strings.Contains(last.Text, p.Prompt) && (n == 0 || p.reply(n-1).Status == 0 && p.reply(n-1).Finish != "cut") {
			openings++
		}
	}
	// An engine may die between storing a prompt and saying so. That one is pending again, and the caller's next send takes it along.
	allowed := 1
	for _, r := range task.History {
		if strings.Contains(r.Prompt, p.Prompt) && r.MessageID == nil {
			c.tally.add("prompts handed back after a crash", 1)
			allowed++
		}
	}
	if copies := c.mostCopiesInACall(p); openings > 1 || copies > allowed {
		breach(breachTwice, "%s opened %d rounds, and one call held it %d times", p, openings, copies)
	}
}

func (c *taskCaller) auditStop(p *prompt, breach reportBreach) {
	if p.stoppedAt.IsZero() {
		return
	}
	for _, r := range p.requests() {
		if r.At.After(p.stoppedAt) {
			breach(breachLateWork, "the model was called on %s %v after the receipt", p, r.At.Sub(p.stoppedAt))
			return
		}
	}
	if more := p.traceSize() - p.traceSizeAtStop; more > 0 {
		breach(breachLateWork, "the command of %s wrote %d more lines", p, more)
	}
}

// auditRounds wants, for each ok, the model's final reply and a pass of the check; and for each failure, a cause.
func (c *taskCaller) auditRounds(task *api.Task, breach reportBreach) {
	passes := strings.Count(c.Read(c.checkLog()), "0")
	var p *prompt
	var last kit.Reply
	var lastCalledAt time.Time
	for i, r := range task.History {
		c.tally.add("rounds "+string(r.Status), 1)
		// The last marker picks the script. A prompt of de-run's own has none, and continues the one before.
		at := -1
		for _, other := range c.prompts {
			if found := strings.Index(r.Prompt, other.Prompt); found > at {
				p = other
				at = found
			}
		}
		// A retry first runs the check again on the answer that lacked it, in a round that calls no model.
		isRecheck := i > 0 && task.History[i-1].Check != nil && r.MessageID != nil && *r.MessageID == api.Value(task.History[i-1].MessageID)
		if !isRecheck {
			last, lastCalledAt = c.lastReplyIn(&r, p, breach)
		}
		if r.Status != api.OK {
			if !c.explains(p, &r) {
				breach(breachUnexplained, "round %d on %s ended %s: %s", r.Round, p, r.Status, r.Error)
			}
			continue
		}
		passes--
		switch {
		case last.Text == "" || last.Tools != nil || last.Finish != "" || last.Status != 0 || last.Stall || slices.Contains(p.notAnswers, last.Text):
			breach(breachFalseOK, "round %d on %s: the model's last reply was no answer", r.Round, p)
		case r.Answer != last.Text:
			breach(breachFalseOK, "round %d on %s: the answer is %q, and the model said %q", r.Round, p, r.Answer, last.Text)
		case c.schema && (!strings.HasSuffix(last.Text, p.value) || strings.Join(strings.Fields(string(r.Output)), "") != p.value):
			breach(breachFalseOK, "round %d on %s: the output is %q, and the model said %q", r.Round, p, r.Output, last.Text)
		case !c.deletedAt.IsZero() && lastCalledAt.After(c.deletedAt):
			breach(breachFalseOK, "round %d on %s: its copy was gone", r.Round, p)
		case c.check && (passes < 0 || p.kind == "lie"):
			breach(breachFalseOK, "round %d on %s: the check did not pass", r.Round, p)
		}
	}
	if n := len(task.History); task.Status == api.OK && (n == 0 || task.History[n-1].Status != api.OK || task.History[n-1].Answer != task.Answer) {
		breach(breachFalseOK, "the task is ok, and its last round is not")
	}
	if len(task.History) > 0 && task.Status != task.History[len(task.History)-1].Status || len(task.History) == 0 {
		if task.Status == api.Failed && !c.explainsEarlyFailure(task) {
			breach(breachUnexplained, "it failed before a round: %s", task.Error)
		}
	}
}

// lastReplyIn is the model's last reply in a round. On the way it sees that the commands of a round which is ok ran to their ends.
func (c *taskCaller) lastReplyIn(r *api.Round, p *prompt, breach reportBreach) (last kit.Reply, calledAt time.Time) {
	mustFinish := r.Status == api.OK && !c.losesCopy && !c.disturbance.endsProcesses
	for n, call := range p.Requests() {
		if at := api.Seconds(call.At); at < r.StartedAt || at > r.EndedAt {
			continue
		}
		if mustFinish && ranBriefCommand(last) && !strings.Contains(call.Last("tool"), finishedMark) {
			breach(breachNeighbour, "round %d on %s: its command printed %q", r.Round, p, call.Last("tool"))
		}
		last = p.reply(n)
		calledAt = call.At
	}
	return last, calledAt
}

func ranBriefCommand(reply kit.Reply) bool {
	return len(reply.Tools) > 0 && strings.Contains(string(reply.Tools[0].Args), finishedMark)
}

func (c *taskCaller) explainsEarlyFailure(task *api.Task) bool {
	switch api.Value(task.ErrorKind) {
	case api.KindCrash, api.KindEngine:
		return c.disturbance.endsProcesses || c.metFullDisk(task.Error)
	case api.KindWorkspace:
		return c.losesCopy || c.disturbance.fillsDisk
	case api.KindQuota:
		return c.quotaWasSpent()
	}
	return false
}

func (c *taskCaller) metFullDisk(failure json.RawMessage) bool {
	return c.disturbance.fillsDisk && strings.Contains(string(failure), "de-run.db")
}

// explains reports whether the script, the options or the batch's disturbance gave a round cause to end as it did.
func (c *taskCaller) explains(p *prompt, r *api.Round) bool {
	switch api.Value(r.ErrorKind) {
	case "":
		return r.Status == api.Cancelled || r.Status == api.Interrupted
	case api.KindCrash:
		return c.disturbance.endsProcesses || c.metFullDisk(r.Error)
	case api.KindWorkspace:
		return c.disturbance.fillsDisk || c.losesCopy && r.EndedAt >= api.Seconds(c.deletingAt)
	case api.KindCheck:
		return strings.Contains(c.Read(c.checkLog()), "1") || c.metFullDisk(r.Error)
	case api.KindSchema:
		return slices.Contains([]string{"repair", "lie", "JSON in prose", "two values"}, p.kind)
	case api.KindNoAnswer:
		return p.course == fails || p.kind == "broken stream" || slices.Contains(p.notAnswers, r.FinalResult)
	case api.KindQuota:
		return p.kind == "spent quota"
	case api.KindRateLimit:
		// A round whose call was refused may be stopped to wait for its provider.
		return r.Status == api.Interrupted && (p.kind == "retry" || p.kind == "spent quota")
	case api.KindAuth:
		return p.kind == "refused login"
	case api.KindProvider:
		return p.course == fails || p.kind == "overload"
	}
	return p.course == fails
}
