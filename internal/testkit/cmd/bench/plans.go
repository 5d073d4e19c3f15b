package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"de-run/internal/testkit"
)

// planStep is one task of a tasks file.
type planStep struct {
	Name   string   `json:"name"`
	Prompt string   `json:"prompt"`
	After  []string `json:"after,omitempty"`
}

func (b *bench) plans() {
	standIn := b.build("standin")
	prompt := testkit.InlinePrompt(testkit.Say(answer))
	tasksFile := func(steps []planStep) []string {
		path := filepath.Join(b.scratch, "plan.json")
		check(os.WriteFile(path, must(json.Marshal(steps)), 0o600))
		return []string{"--tasks", path}
	}
	b.compareSizes(standIn, "tasks in a chain", 1000, func(n int) []string { return tasksFile(chain(n, prompt)) })
	b.compareSizes(standIn, "tasks in a fan-in", 1000, func(n int) []string { return tasksFile(fanIn(n, prompt)) })
}

func independentSteps(n int, prompt string) []planStep {
	steps := make([]planStep, n)
	for i := range steps {
		steps[i] = planStep{Name: fmt.Sprint("step", i), Prompt: prompt}
	}
	return steps
}

// chain has each task come after the one before it.
func chain(n int, prompt string) []planStep {
	steps := independentSteps(n, prompt)
	for i := 1; i < n; i++ {
		steps[i].After = []string{steps[i-1].Name}
	}
	return steps
}

// fanIn has the last task come after all the others.
func fanIn(n int, prompt string) []planStep {
	steps := independentSteps(n, prompt)
	last := &steps[n-1]
	for _, step := range steps[:n-1] {
		last.After = append(last.After, step.Name)
	}
	return steps
}
