package opencode

import (
	"hash/maphash"
	"strings"

	"de-run/internal/api"
	"de-run/internal/task"
)

// outcomeHash is equal for calls that did the same thing and got the same result.
func (t *transcript) outcomeHash(it *item, p *part) uint64 {
	type outcome struct {
		inputHash                         uint64
		tool, status, output, error, exit string
	}
	state := &p.State
	output := state.Output
	// The engine makes up a new name each time for a child's session, and for the file that holds a long output.
	for _, name := range []string{state.Metadata.SessionID, state.Metadata.OutputPath} {
		if name != "" {
			output = strings.ReplaceAll(output, name, "")
		}
	}
	return maphash.Comparable(t.seed, outcome{
		inputHash: it.inputHash,
		tool:      p.Tool,
		status:    state.Status,
		output:    output,
		error:     state.Error,
		exit:      string(state.Metadata.Exit),
	})
}

// longestStreak looks at each session alone, so that the calls of one child do not hide the loop of another.
func (t *transcript) longestStreak() (longest task.Streak) {
	for _, log := range t.logs {
		if streak := log.longestStreak(); streak.Calls > longest.Calls {
			longest = streak
		}
	}
	return longest
}

func (log *sessionLog) longestStreak() task.Streak {
	var previous, lastOfLongest *item
	var length, longest int
	for _, m := range log.messages {
		for _, it := range m.items {
			if it.Kind != partTool || !it.hasEnded() {
				continue
			}
			if previous == nil || it.outcomeHash != previous.outcomeHash {
				length = 0
			}
			length++
			previous = it
			if length > longest {
				longest = length
				lastOfLongest = it
			}
		}
	}
	if longest < 2 {
		return task.Streak{}
	}
	return task.Streak{Calls: longest, Call: lastOfLongest.Tool + " " + api.Clip(lastOfLongest.Text, 120)}
}
