package chaos

import (
	"fmt"
	"os"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// holder is a task with a lock: the rounds in which de-run says that it held it, and the moments at which it was seen at work.
type holder struct {
	name   string
	rounds []api.Round
	seenAt []time.Time
}

// fileTimeSlack allows for the coarse clock that files get their times from.
const fileTimeSlack = 50 * time.Millisecond

func (c *taskCaller) asHolder() holder {
	task, _ := c.status()
	h := holder{name: c.name, rounds: task.History}
	files := []string{c.checkLog()}
	for _, p := range c.prompts {
		files = append(files, p.trace)
		for _, request := range p.requests() {
			h.seenAt = append(h.seenAt, request.At)
		}
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			h.seenAt = append(h.seenAt, info.ModTime())
		}
	}
	return h
}

// auditLocks compares each task that has a lock with the others that have the same.
func (b *batchRunner) auditLocks() {
	byLock := map[string][]holder{}
	for _, task := range b.tasks {
		if task.lock != "" {
			b.tally.add("tasks with a lock", 1)
			byLock[task.lock] = append(byLock[task.lock], task.asHolder())
		}
	}
	for lock, holders := range byLock {
		for _, clash := range clashes(holders) {
			b.breach(breachLock, "%s: %s", lock, clash)
		}
	}
}

// clashes names each round during which another holder began a round, called the model, or ran a command or its check.
func clashes(holders []holder) (found []string) {
	for _, h := range holders {
		for _, other := range holders {
			for _, r := range h.rounds {
				if other.name != h.name && other.workedDuring(&r) {
					found = append(found, fmt.Sprintf("%s worked during round %d of %s", other.name, r.Round, h.name))
				}
			}
		}
	}
	return found
}

func (h holder) workedDuring(r *api.Round) bool {
	for _, own := range h.rounds {
		if own.StartedAt >= r.StartedAt && own.StartedAt < r.EndedAt {
			return true
		}
	}
	for _, at := range h.seenAt {
		if at.After(api.Time(r.StartedAt)) && at.Add(fileTimeSlack).Before(api.Time(r.EndedAt)) {
			return true
		}
	}
	return false
}

func TestTheAuditCatchesTwoHoldersAtOnce(t *testing.T) {
	during := func(name string, start, end float64, seenAt ...time.Time) holder {
		return holder{name: name, rounds: []api.Round{{Round: 1, StartedAt: start, EndedAt: end}}, seenAt: seenAt}
	}
	assert.Equal(t, "in turn", len(clashes([]holder{during("a", 1, 2, api.Time(1.5)), during("b", 2, 3, api.Time(2.5))})), 0)
	assert.Equal(t, "rounds that overlap", clashes([]holder{during("a", 1, 3), during("b", 2, 4)}), []string{"b worked during round 1 of a"})
	lateCommand := during("a", 1, 2, api.Time(2.5))
	assert.Equal(t, "work that outlives its round", clashes([]holder{lateCommand, during("b", 2, 3)}), []string{"a worked during round 1 of b"})
}
