package main

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// customTools has a tool for each file in the project's folder of tools. The stand-in runs
// no JavaScript: each of them does what testkit.NativeToolSource does on a real engine.
func (r *round) customTools() (tools []tool) {
	files, _ := filepath.Glob(filepath.Join(r.instance.dir, "."+r.engine.product.name, "tools", "*.js")) // a bad pattern matches nothing
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".js")
		tools = append(tools, newTool(name, name, runNative))
	}
	return tools
}

// runNative runs its steps one after another, as plain children of the engine. An abort ends the call, but not the steps.
func runNative(ctx context.Context, c call, input struct{ Steps []string }) (string, error) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for _, step := range input.Steps {
			cmd := exec.Command("sh", "-c", step)
			cmd.Dir = c.round.instance.dir
			_ = cmd.Run() // the next step follows a failure too
		}
	}()
	select {
	case <-ended:
		return "done", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
