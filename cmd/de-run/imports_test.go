package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

// allowed is what each package may import besides the two leaves, api and task.
var allowed = map[string]string{
	"de-run":     "program",
	"program":    "cli supervisor proc",
	"cli":        "mcp skill view view/watch app",
	"view/watch": "view",
	"mcp":        "view app",
	"app":        "ipc store legacy engine workspace",
	"supervisor": "ipc store engine workspace proc",
	"ipc":        "proc",
	"engine":     "proc",
}

func TestPackagesKeepToTheirLayers(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	assert.NoError(t, err)
	short := strings.NewReplacer("de-run/internal/", "", "de-run/cmd/", "").Replace
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if !strings.HasPrefix(paths[0], "de-run/") {
			continue
		}
		checked++
		name := short(paths[0])
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, "de-run/") && !slices.Contains(strings.Fields("api task home timing schema sqlitefile "+allowed[name]), short(path)) {
				t.Errorf("%s imports %s", name, path)
			}
			if name == "task" && slices.Contains([]string{"os", "net", "net/http", "io", "database/sql", "context"}, path) {
				t.Errorf("the lifecycle does no I/O, but imports %s", path)
			}
		}
	}
	if checked < len(allowed) {
		t.Errorf("only %d packages were checked", checked)
	}
}
