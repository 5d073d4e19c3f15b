package callersandbox

import (
	"testing"

	"de-run/internal/testkit/assert"
)

func TestANamespaceForOneCommandEndsWithIt(t *testing.T) {
	for what, namespace := range map[string]pidNamespace{
		"Codex":                       {firstName: "codex", firstProgram: "codex-linux-sandbox", hasOneUser: true, hasMachinesName: true},
		"Codex in Podman":             {firstName: "codex", hasOneUser: true, runtime: "podman"},
		"bubblewrap as root":          {firstName: "bwrap"},
		"an unknown sandbox":          {firstName: "sh", hasOneUser: true},
		"an unknown one in a pod":     {firstName: "sh", hasOneUser: true, isInPod: true},
		"unshare as root":             {firstName: "sh", hasMachinesName: true},
		"one with the outer /proc":    {firstName: "sh", showsOuterProcesses: true},
		"docker run IMAGE de-run":     {firstName: "de-run", firstIsThisCommand: true},
		"the same, with --init added": {firstName: "docker-init", firstIsThisCommand: true},
	} {
		assert.Equal(t, what, namespace.endsWithCommand(), true)
	}
}

func TestAContainerOutlastsACommand(t *testing.T) {
	for what, namespace := range map[string]pidNamespace{
		"a shell in Docker":           {firstName: "bash"},
		"Codex as a container's main": {firstName: "codex", firstProgram: "codex"},
		"a pod on the host's network": {firstName: "runner", hasMachinesName: true, isInPod: true},
		"Podman with one user":        {firstName: "bash", hasOneUser: true, runtime: "podman"},
		"a command that joined":       {firstName: "sleep", hasOneUser: true, wasJoined: true},
		"Flatpak":                     {firstName: "bwrap", hasOneUser: true, runtime: "flatpak"},
		"WSL":                         {firstName: "init(Ubuntu)", hasMachinesName: true},
		"an unknown runtime":          {firstName: "agent"},
	} {
		assert.Equal(t, what, namespace.endsWithCommand(), false)
	}
}
