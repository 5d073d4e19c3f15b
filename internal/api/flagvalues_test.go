package api

import (
	"fmt"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestFlagsAreSharedOutAmongTheTasks(t *testing.T) {
	for _, tc := range []struct {
		flags     string
		taskCount int
		want      string
	}{
		{"check=a model=p/m read_only=true", 2, "p/m [a] 900 true; p/m [a] 900 true"},
		{"check=a timeout=1 check=b timeout=2", 2, " [a] 1 false;  [b] 2 false"},
		{"read_only=true read_only=true", 3, " [] 900 true;  [] 900 true;  [] 900 true"},
		{"check=a check=b check=a", 1, " [a b] 900 false"},
		{"model=p/m model=p/n", 1, "p/n [] 900 false; input.last_wins"},
		{"model=p/m model=p/m", 1, "p/m [] 900 false"},
		{"check=a check=b", 3, "usage.one_each"},
		{"timeout=1 timeout=2 timeout=3", 2, "usage.one_each"},
	} {
		inputs, warnings, err := parseFlags(t, tc.flags).Inputs(tc.taskCount)
		var parts []string
		for _, input := range inputs {
			parts = append(parts, fmt.Sprintf("%s %v %d %t", input.Model, input.Checks(), input.Timeout, input.ReadOnly))
		}
		for _, warning := range warnings {
			parts = append(parts, warning.Code)
		}
		assert.Equal(t, tc.flags, strings.Join(parts, "; ")+faultCode(err), tc.want)
	}
}

func TestTextThatNoCommandCouldTakeIsRefused(t *testing.T) {
	for want, change := range map[string]func(*TaskInput){
		"input.text_size":  func(input *TaskInput) { input.Title = strings.Repeat("x", maxTextBytes+1) },
		"input.text_nul":   func(input *TaskInput) { input.setChecks([]string{"true", "a\x00b"}) },
		"input.text_blank": func(input *TaskInput) { input.Check = " \n" },
		"":                 func(input *TaskInput) { input.Prompt = strings.Repeat("x", maxTextBytes+1) },
	} {
		input := NewTaskInput()
		change(&input)
		assert.Equal(t, "fault", faultCode(input.ApplyRules()), want)
	}
}

func TestAKeyThatEveryTaskDropsDrawsAWarning(t *testing.T) {
	withRounds := parseFlags(t, "rounds=5").Input()
	assert.Equal(t, "with no check", len(UnusedOptions([]TaskInput{withRounds})), 1)
	assert.Equal(t, "with one", len(UnusedOptions([]TaskInput{withRounds, parseFlags(t, "check=a").Input()})), 0)
}
