package opencode

import (
	"strconv"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/harmony"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

const shellTimeoutVar = "DEVECO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"

// forHarmony gives a HarmonyOS directory a process of its own. DevEco's tools take a relative path from the process's
// working directory, and pass a file that they do not find there. Its native bridge serves one project for each process.
func forHarmony(whole engine.Fingerprint, launch engine.Launch, dir string) engine.Fingerprint {
	whole.Global += studioPath(launch)
	if !harmony.IsProject(dir, launch.Env.Home()) {
		return whole
	}
	whole.OwnDir = dir
	whole.Key += dir
	// A process stays in a folder that has been deleted or moved, although a new one has taken its path.
	whole.Project += proc.FileIdentity(dir)
	return whole
}

// misplacedToolWarnings tells of a tool that goes by the process's working directory, and was called on a shared process.
// That happens when the project lies deep below the task's directory, or when the task has only just made it.
func (s *server) misplacedToolWarnings(callsByTool map[string]int) []api.Message {
	if s.name != devEcoName || s.ownDir != "" {
		return nil
	}
	for _, tool := range []string{"arkts_check", "build_project", "switch_cwd"} {
		if callsByTool[tool] > 0 {
			return []api.Message{api.NewMessage("harmony.tool_outside_project", "tool", tool)}
		}
	}
	return nil
}

// withHarmonyTools adds to the environment of a DevEco process what its builds need.
func withHarmonyTools(env api.Env, launch engine.Launch, limits timing.Engine) api.Env {
	if launch.Name != devEcoName {
		return env
	}
	if launch.OwnDir != "" && env.Get(shellTimeoutVar) == "" {
		env = env.With(shellTimeoutVar, strconv.FormatInt(limits.BuildCommand.Milliseconds(), 10))
	}
	return withStudio(env, launch)
}

// What the driver adds to the system text. It is English whoever the caller is, as all that de-run says to a model is.
const (
	// DevEco's own prompt demands under four lines, and no explanation after an edit.
	reportNotice = "Your final reply goes to another agent, which sees nothing else of your work. It asks for a report, so any rule above " +
		"about answering in a few lines, or not explaining an edit, does not apply to that reply. Unless your instructions give another form, say " +
		"what you found or changed, how you verified it, and what is left undone."
	// DevEco's own prompt has every task launch the app.
	noDeviceNotice = "No phone or emulator is yours to use, whatever is said above. Do not install, launch or inspect the app on one, " +
		"with any tool or command. Build and check the code, and say what still needs trying on a device."
)

// systemTextFor adds the driver's notices to the task's own system text.
func systemTextFor(product string, spec engine.SessionSpec) string {
	var paragraphs []string
	if spec.SystemText != "" {
		paragraphs = append(paragraphs, spec.SystemText)
	}
	if spec.Task.NoDevice {
		paragraphs = append(paragraphs, noDeviceNotice)
	}
	// A schema says what the reply must hold.
	if product == devEcoName && spec.Task.Schema == nil {
		paragraphs = append(paragraphs, reportNotice)
	}
	return strings.Join(paragraphs, "\n\n")
}
