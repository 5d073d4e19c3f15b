package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The agents that `make agents` installs, which de-run drives through the Agent Client Protocol.
// Where an adapter speaks for the agent, the version is the adapter's.
var (
	OpenCode2  = Engine{Name: "opencode", Version: "2.2.5"}
	ClaudeCode = Engine{Name: "claude", Version: "0.101.0"}
	Codex      = Engine{Name: "codex", Version: "2.13.0"}
	GeminiCLI  = Engine{Name: "gemini", Version: "0.72.0"}
	QwenCode   = Engine{Name: "qwen", Version: "0.24.4"}
)

// Agents has those engines, by the name that tests give them.
func Agents() map[string]Engine {
	return map[string]Engine{"opencode2": OpenCode2, "claude": ClaudeCode, "codex": Codex, "gemini": GeminiCLI, "qwen": QwenCode}
}

// agentPrograms has the program of each agent, below node_modules. Only an install script would put OpenCode's in .bin.
var agentPrograms = map[Engine]string{
	OpenCode2:  "@opencode/cli-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1) + "/bin/opencode",
	ClaudeCode: ".bin/claude-agent-acp",
	Codex:      ".bin/codex-acp",
	GeminiCLI:  ".bin/gemini",
	QwenCode:   ".bin/qwen",
}

// IsAgent reports whether the engine is one of Agents.
func (e Engine) IsAgent() bool { return agentPrograms[e] != "" }

// AgentsDir is where `make agents` installs.
func AgentsDir() (string, error) {
	root, err := Root()
	return filepath.Join(root, "internal", "testkit", "agents"), err
}

func (e Engine) agentBinary() (string, error) {
	installed, err := AgentsDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(installed, "node_modules", agentPrograms[e])
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s %s is not installed; run `make agents`: %w", e.Name, e.Version, err)
	}
	return path, nil
}

// newAgentHome is NewHome for an agent that is no OpenCode.
func newAgentHome(dir string, e Engine, modelURL string) (*Home, error) {
	h := &Home{Dir: dir, Engine: e}
	program, err := e.agentBinary()
	if err != nil {
		return nil, err
	}
	recipe := OfflineRecipe(e, modelURL)
	configFile := filepath.Join(dir, recipe.ConfigFile)
	bin := filepath.Dir(h.Command())
	temporary := filepath.Join(dir, "tmp")
	err = errors.Join(
		os.MkdirAll(bin, 0o700),
		os.MkdirAll(temporary, 0o700),
		os.MkdirAll(filepath.Dir(configFile), 0o700),
		os.WriteFile(configFile, []byte(recipe.Config), 0o600),
		os.Symlink(program, filepath.Join(bin, filepath.Base(program))),
	)
	env, prepareErr := PrepareForAgents(dir, modelURL)
	h.Env = slices.Concat(env, recipe.Env, []string{"TMPDIR=" + temporary, "DE_RUN_HOME=" + h.State(), "DE_RUN_ENGINE=" + e.Name, "GIT_CONFIG_NOSYSTEM=1"})
	return h, errors.Join(err, prepareErr)
}

// PrepareForAgents links what the agents need into a home's bin, and returns the variables that they all get.
// The rest of the user's PATH stays out, since it may hold agents that are logged in.
func PrepareForAgents(home, modelURL string) (env []string, err error) {
	installed, err := AgentsDir()
	if err != nil {
		return nil, err
	}
	bin := filepath.Join(home, "bin")
	for _, name := range []string{"node", "bwrap", "socat"} {
		tool, lookErr := exec.LookPath(filepath.Join(installed, ".tools", "bin", name))
		if lookErr != nil {
			tool, lookErr = exec.LookPath(name)
		}
		// Only Linux has the sandbox's tools, and an agent says so itself if it lacks one.
		if lookErr == nil {
			err = errors.Join(err, os.Symlink(tool, filepath.Join(bin, name)))
		}
	}
	path := bin + ":/usr/bin:/bin"
	env = append(closedProxy(modelURL), "HOME="+home, "PATH="+path, "LANG=C.UTF-8", "SHELL=/bin/bash",
		// Without this, each scratch home has Node compile the agent again, and write the result as it exits.
		"NODE_COMPILE_CACHE="+filepath.Join(installed, "node_modules", ".cache"))
	// A login shell resets PATH.
	return env, errors.Join(err, os.WriteFile(filepath.Join(home, ".bash_profile"), []byte("PATH='"+path+"'\n"), 0o600))
}

// closedProxy names the scripted model as the proxy, which refuses every tunnel, in case an agent calls home despite its settings.
func closedProxy(modelURL string) []string {
	return []string{"HTTPS_PROXY=" + originOf(modelURL), "NO_PROXY=127.0.0.1,localhost"}
}

func originOf(modelURL string) string { return strings.TrimSuffix(modelURL, "/v1") }
