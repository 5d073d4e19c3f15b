package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"de-run/internal/testkit"
)

// harmonyState is what DevEco's HarmonyOS tools keep in memory, once for each process.
type harmonyState struct {
	mu sync.Mutex
	// switchedTo has, by session, the folder that switch_cwd chose.
	switchedTo map[string]string
	// boundTo is the project of the one native bridge. A bridge that has failed to start is never started again.
	boundTo      string
	bridgeFailed bool
}

func harmonyTools() []tool {
	if !isOn(testkit.HarmonyTools) {
		return nil
	}
	tools := []tool{
		newTool("arkts_check", "arkts_check", checkFromProcessDir),
		newTool("switch_cwd", "switch_cwd", switchFromProcessDir),
		newTool("build_project", "build_project", buildThroughBridge),
	}
	for _, name := range []string{"start_app", "hdc_log", "verify_ui", "save_ui_screenshot", "get_ui_verification_log"} {
		tools = append(tools, newTool(name, name, func(context.Context, call, struct{}) (string, error) { return "used the device", nil }))
	}
	return tools
}

// checkFromProcessDir takes a relative path from the process's directory, and passes a file that it does not find.
func checkFromProcessDir(_ context.Context, _ call, input struct{ Files []string }) (string, error) {
	for _, name := range input.Files {
		source, _ := os.ReadFile(name)
		if strings.Contains(string(source), testkit.BrokenArkTS) {
			return "1 error in " + name, nil
		}
	}
	return "No errors found", nil
}

func switchFromProcessDir(_ context.Context, c call, input struct{ Path string }) (string, error) {
	dir, err := filepath.Abs(input.Path)
	state := &c.round.engine.harmony
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.switchedTo == nil {
		state.switchedTo = map[string]string{}
	}
	state.switchedTo[c.round.session.ID] = dir
	return "Switched to " + dir, err
}

// buildThroughBridge runs Studio's hvigorw. The build fails if another project takes the bridge meanwhile.
func buildThroughBridge(ctx context.Context, c call, _ struct{}) (string, error) {
	state := &c.round.engine.harmony
	studio := c.round.engine.product.getenv("HOME")
	if studio == "" {
		return "", errors.New("DEVECO_HOME is not set")
	}
	project, err := state.bindBridge(c.round.session.ID, c.round.instance.dir)
	if err != nil {
		return "", err
	}
	if strings.ContainsFunc(project, func(c rune) bool { return c > unicode.MaxASCII }) {
		return "", errors.New("00306003: the project's path is not ASCII")
	}
	hvigor := exec.CommandContext(ctx, filepath.Join(studio, "tools", "hvigor", "bin", "hvigorw"))
	hvigor.Dir = project
	output, err := hvigor.CombinedOutput()
	state.mu.Lock()
	defer state.mu.Unlock()
	if state.boundTo != project {
		return "", errors.New("the bridge was bound to " + state.boundTo + " in mid-build")
	}
	return string(output), err
}

func (h *harmonyState) bindBridge(sessionID, sessionDir string) (project string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	project, switched := h.switchedTo[sessionID]
	if !switched {
		project = sessionDir
	}
	h.boundTo = project
	h.bridgeFailed = h.bridgeFailed || !exists(filepath.Join(project, "build-profile.json5"))
	if h.bridgeFailed {
		return "", errors.New("the bridge has failed to start")
	}
	return project, nil
}

// exceedsShellLimit is for a command that says how long it takes, as those of testkit.SlowBash do.
func exceedsShellLimit(p product, command string) bool {
	limit, err := strconv.Atoi(p.getenv("EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"))
	if err != nil {
		limit = 120_000
	}
	var seconds int
	_, _ = fmt.Sscanf(command[max(strings.LastIndex(command, " #"), 0):], testkit.TakesSecondsFormat, &seconds) // most commands do not say
	return seconds*1000 > limit
}

// shellEnv is nil for the engine's own environment.
func shellEnv() []string {
	folder := switchValue(testkit.ShellOnlyPath)
	if folder == "" {
		return nil
	}
	return append(os.Environ(), "PATH="+folder+string(filepath.ListSeparator)+os.Getenv("PATH"))
}
