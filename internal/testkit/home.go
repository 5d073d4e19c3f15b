package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// APIKey is the scripted provider's key, which must reach no file of de-run's.
const APIKey = "sk-scripted-0123456789abcdef"

// Home is a scratch home in which an engine talks only to a model on loopback.
type Home struct {
	Dir    string
	Engine Engine
	// Env is a whole environment, with nothing of the user's but PATH.
	Env []string
}

// launcher is the `deveco` command. Like the real one it reads only DEVECO_* variables.
const launcher = `#!/bin/sh
for name in $(env | sed -n 's/^\(OPENCODE_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
for name in $(env | sed -n 's/^DEVECO_\([A-Z_]*\)=.*/\1/p'); do eval "export OPENCODE_$name=\"\$DEVECO_$name\""; done
exec "$(dirname "$0")/real-engine" "$@"
`

// noOptimizingCompiler spares an engine a quarter of its CPU time: in a test it ends before optimized JavaScript has paid off.
const noOptimizingCompiler = "BUN_JSC_useDFGJIT=0"

// NewHome lays out dir as a home with the engine on its PATH.
func NewHome(dir string, e Engine, modelURL string) (*Home, error) {
	if e.IsAgent() && e != OpenCode2 {
		return newAgentHome(dir, e, modelURL)
	}
	h := &Home{Dir: dir, Engine: e}
	bin := filepath.Dir(h.Command())
	emptyCatalogue := filepath.Join(dir, "models.json")
	h.Env = []string{
		"HOME=" + dir, "PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"), "LANG=C.UTF-8", "SHELL=/bin/bash",
		"DE_RUN_HOME=" + h.State(), "DE_RUN_ENGINE=" + h.engineChoice(), "GIT_CONFIG_NOSYSTEM=1",
		h.Var("CONFIG_CONTENT", Config(modelURL)),
		// The engine indexes its catalogue of models again for each directory, which takes seconds. No test uses a model from it.
		h.Var("MODELS_PATH", emptyCatalogue),
		// OpenCode has the tool that asks for a plan's approval only with this. DevEco always has it.
		h.Var("EXPERIMENTAL_PLAN_MODE", "1"),
		noOptimizingCompiler,
	}
	for _, off := range []string{"MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
		h.Env = append(h.Env, h.Var("DISABLE_"+off, "1"))
	}
	if e == OpenCode2 {
		h.Env = append(h.Env, closedProxy(modelURL)...)
	}
	return h, errors.Join(
		os.MkdirAll(bin, 0o700),
		os.WriteFile(emptyCatalogue, []byte("{}"), 0o600),
		StubInstall(h.ConfigDir()),
		h.installEngine(),
		// The engine downloads ripgrep when it finds none.
		WriteProgram(filepath.Join(bin, "rg"), "#!/bin/sh\nexit 1\n"),
	)
}

func (h *Home) installEngine() error {
	binary, err := h.Engine.Binary()
	if err != nil {
		return err
	}
	needsLauncher := h.Engine.IsReal() && h.Engine.Name == DevEco.Name
	if !needsLauncher {
		return os.Symlink(binary, h.Command())
	}
	return errors.Join(
		os.Symlink(binary, filepath.Join(filepath.Dir(h.Command()), "real-engine")),
		WriteProgram(h.Command(), launcher),
		// The build looks for its global config under its own name.
		os.Symlink(DevEco.Name, filepath.Join(filepath.Dir(h.ConfigDir()), OpenCode.Name)),
	)
}

// RunAsForUsers gives the engine back its catalogue of models and its compiler, so that it is as fast and as slow as a user's.
func (h *Home) RunAsForUsers() {
	h.Env = slices.DeleteFunc(h.Env, func(entry string) bool {
		return entry == noOptimizingCompiler || strings.HasPrefix(entry, h.Var("MODELS_PATH", ""))
	})
}

// Command is the engine's entry on PATH.
func (h *Home) Command() string { return filepath.Join(h.Dir, "bin", h.Engine.Name) }

func (h *Home) engineChoice() string {
	if h.Engine.IsCommand {
		return "acp:" + shellWord(h.Command()) + " acp"
	}
	return h.Command()
}

// State is DE_RUN_HOME.
func (h *Home) State() string { return filepath.Join(h.Dir, "state") }

// ConfigDir holds the engine's global config.
func (h *Home) ConfigDir() string { return filepath.Join(h.Dir, ".config", h.Engine.Name) }

// EngineDatabase is the SQLite file in which the engine keeps its sessions.
func (h *Home) EngineDatabase() string {
	name := h.Engine.Name
	if h.Engine.IsReal() {
		name = OpenCode.Name // the build that plays DevEco keeps its own name here
	}
	return filepath.Join(h.Dir, ".local", "share", name, name+".db")
}

// Var is an environment entry under the engine's prefix.
func (h *Home) Var(name, value string) string {
	return strings.ToUpper(h.Engine.Name) + "_" + name + "=" + value
}

// The price of a million tokens on every model of Config. Cached tokens are free.
const (
	InputPrice  = 3
	OutputPrice = 15
)

// Config enables one provider, mock, whose default model is m. To gpt-3.5 the engine offers its patch tool.
// Only alt can see pictures.
func Config(modelURL string) string {
	model := fmt.Sprintf(`{"tool_call":true,"limit":{"context":100000,"output":4000},"cost":{"input":%d,"output":%d}}`, InputPrice, OutputPrice)
	seeing := `{"modalities":{"input":["text","image"],"output":["text"]},` + model[1:]
	return fmt.Sprintf(`{"share":"disabled","enabled_providers":["mock"],"provider":{"mock":{"npm":"@ai-sdk/openai-compatible",`+
		`"options":{"baseURL":%q,"apiKey":%q},"models":{"m":%[3]s,"alt":%[4]s,"gpt-3.5":%[3]s}}}}`, modelURL, APIKey, model, seeing)
}

// StubInstall makes a config directory look installed, or the engine would run npm in it.
func StubInstall(dir string) error {
	const deps = `{"dependencies":{"@opencode-ai/plugin":"*"}}`
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "node_modules"), 0o700),
		os.WriteFile(filepath.Join(dir, "package.json"), []byte(deps), 0o600),
		os.WriteFile(filepath.Join(dir, "package-lock.json"), []byte(`{"packages":{"":`+deps+`}}`), 0o600),
	)
}

// WriteProgram writes an executable script. A child process does the writing:
// one forked while we held the file open would make running it fail as busy.
func WriteProgram(path, script string) error {
	cmd := exec.Command("sh", "-c", `rm -f "$0" && cat >"$0" && chmod 700 "$0"`, path)
	cmd.Stdin = strings.NewReader(script)
	return cmd.Run()
}
