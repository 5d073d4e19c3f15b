package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
)

// These end a round soon. The engines would themselves try again after a 503, so the overload comes as a 400.
// OpenCode 1.19 goes by the text, and tries five more times: with no Retry-After, that would take it 70 s a round.
var (
	overloaded   = kit.Reply{Status: 400, Text: "The service is overloaded", RetryAfter: 1}
	loginRefused = kit.Reply{Status: 401, Text: "bad key"}
	spentQuotas  = []kit.Reply{{Status: 402, Text: "Insufficient balance"}, {Status: 429, Text: "later", RetryAfter: 3600}}
)

// providerFlags keep a task's pauses short: the first is seconds, and later ones are longer.
func (c *taskCaller) providerFlags() []string {
	flags := []string{"--retries", "1"}
	if c.oneIn(5) {
		flags = []string{"--retries", "0"}
	}
	if c.oneIn(2) {
		flags = append(flags, "--fallback-model", "mock/alt")
	}
	return flags
}

// retry gives the command whatever the task's status is, sometimes with another model.
func (c *taskCaller) retry() {
	// Work that a retry takes up again is no longer late, so its stop is audited now.
	revivable := c.prompts[c.newestSent():]
	for _, p := range revivable {
		c.auditStop(p, func(promise, format string, args ...any) {
			c.breach(promise, "%s: %s", c.name, fmt.Sprintf(format, args...))
		})
	}
	args := []string{"retry", c.name}
	if c.oneIn(2) {
		args = append(args, "--model", "mock/gpt-3.5")
	}
	out := c.tryTimed(args...)
	var retried api.Retried
	_ = json.Unmarshal([]byte(out.Stdout), &retried) // judge reports what is no receipt
	var receipt api.Receipt
	if len(retried.Tasks) > 0 {
		receipt = retried.Tasks[0]
	}
	result, _ := c.judge(args, out, receipt)
	if result != accepted {
		return
	}
	if len(retried.Tasks) == 0 {
		c.tally.add("retries that left the task", 1)
		return
	}
	c.tally.add("retries confirmed", 1)
	for _, p := range revivable {
		p.forgetStop()
	}
}

// newestSent is the index of the last prompt that has taken the place of all before it.
func (c *taskCaller) newestSent() (index int) {
	for i, p := range c.prompts {
		if p.delivery == accepted && !p.queued {
			index = i
		}
	}
	return index
}

// auditContinuations wants a provider's failure before each round that says it continues after one, and no fallback that was not given.
func (c *taskCaller) auditContinuations(task *api.Task, breach reportBreach) {
	for i, r := range task.History {
		if api.Value(r.ModelSource) == "fallback" {
			c.tally.add("rounds on a fallback", 1)
			if !slices.Contains(c.flags, "--fallback-model") {
				breach(breachUnexplained, "round %d ran on a fallback that was not given", r.Round)
			}
		}
		if !strings.Contains(r.Prompt, "a failure of the model's provider") {
			continue
		}
		c.tally.add("rounds continued after a provider's failure", 1)
		if i == 0 || task.History[i-1].ErrorKind == nil {
			breach(breachUnexplained, "round %d continues a round that did not fail", r.Round)
		}
	}
}

// quotaWasSpent reports whether the model has told any task in the home that a quota is spent.
func (f fixture) quotaWasSpent() (found bool) {
	f.quotaPrompts.Range(func(key, _ any) bool {
		found = key.(*prompt).Calls() > 0
		return !found
	})
	return found
}
