package opencode

import (
	"slices"

	"de-run/internal/task"
)

// consumption sums the round's calls of each model. The engine keeps one assistant message for a call and all its retries.
func (t *transcript) consumption() *task.Consumption {
	sum := &task.Consumption{}
	for _, log := range t.logs {
		for _, m := range log.messages {
			sum.LastActive = max(sum.LastActive, float64(max(m.Time.Created, m.Time.Completed))/1000)
			if m.Role != roleAssistant {
				continue
			}
			use := useOf(sum, m.name())
			use.Requests += 1 + log.retries[m.ID]
			use.Tokens += m.tokens()
			use.Input += m.Tokens.Input + m.Tokens.Cache.Write
			use.Output += m.Tokens.Output + m.Tokens.Reasoning
			use.Cached += m.Tokens.Cache.Read
			use.Cost += m.Cost
		}
	}
	return sum
}

// useOf adds the model's entry if it is new.
func useOf(sum *task.Consumption, model string) *task.ModelUse {
	i := slices.IndexFunc(sum.Models, func(use task.ModelUse) bool { return use.Model == model })
	if i < 0 {
		i = len(sum.Models)
		sum.Models = append(sum.Models, task.ModelUse{Model: model})
	}
	return &sum.Models[i]
}

// countRetry is called before the session takes a new status. A retry is made only if its pause ends in more work.
func (log *sessionLog) countRetry(next sessionStatus) {
	if log.status.Type != statusRetry || next.Type == statusIdle {
		return
	}
	if log.retries == nil {
		log.retries = map[string]int{}
	}
	log.retries[log.lastReplyID()]++
}
