package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

// layer says which of de-run's packages one package may import, besides api, timing and panics.
type layer struct {
	mayImport string
	reason    string
}

var layers = map[string]layer{
	"api":    {"", "every package imports it"},
	"timing": {"", "every package imports it"},
	"task":   {"reply", "the lifecycle is tested with no process, file or engine"},
	"panics": {"", "any package with a goroutine imports it"},
	"sched":  {"", "the scheduler knows counters and times, and nothing of what they stand for"},
	"schema": {"", "judging an answer depends on the answer and the schema alone"},
	"reply":  {"", "what a reply is depends on its text alone"},
	"denial": {"", "it reads what a program printed, and looks at no file"},
	"shell":  {"", "it reads a command, and runs nothing"},

	"home":       {"", "it only names settings and paths"},
	"callerenv":  {"", "it only sorts variables, for any engine"},
	"logfile":    {"", "it only bounds a file"},
	"harmony":    {"home", "what it knows of HarmonyOS projects holds on every engine"},
	"sqlitefile": {"", "it only names a file to SQLite"},
	"proc":       {"logfile", "it starts and ends processes, with no policy"},
	"workspace":  {"home proc", "callers and the supervisor both use it, so it knows of no task or store"},
	"store":      {"task home sqlitefile", "a reader needs no supervisor"},
	"legacy":     {"task home sqlitefile", "it only reads the Python tool's runs"},
	"ipc":        {"proc home", "it carries requests, and does not look into them"},

	"callersandbox": {"", "it only looks at its own process"},

	"engine":           {"task proc callerenv", "the seam holds only interfaces and plain types"},
	"engine/driverkit": {"proc", "it serves every driver, and knows of none"},
	"engine/opencode":  {"denial harmony logfile engine engine/driverkit task proc home sqlitefile", "a driver speaks one protocol, and stores nothing"},
	"engine/acp":       {"denial logfile engine engine/driverkit task proc home", "a driver speaks one protocol, and stores nothing"},

	"confine":    {"engine harmony home proc workspace", "callers plan a sandbox and the supervisor readies it, so it knows of no task or store"},
	"turns":      {"sched", "it only runs the scheduler"},
	"children":   {"harmony proc store task home", "it keeps the list of processes, whatever they are for"},
	"pool":       {"engine turns", "it shares processes of any engine, and knows of no task"},
	"runner":     {"confine denial logfile task sched schema shell store pool engine workspace proc home turns children", "a runner never points back at the supervisor"},
	"supervisor": {"confine harmony callerenv callersandbox runner pool turns children task store ipc engine workspace proc home", "it has no words for users, and no driver"},

	"app":        {"confine harmony callerenv callersandbox ipc store legacy task schema shell workspace engine proc home", "a caller reaches the supervisor only through its socket"},
	"view":       {"", "it only turns api's values into text"},
	"view/watch": {"view", "what it does to tasks is handed to it"},
	"skill":      {"home", "it only holds a text, and knows where that goes"},
	"mcp":        {"app view", "a front end has no logic that another would have to repeat"},
	"cli":        {"app view view/watch mcp skill engine home", "a front end has no logic that another would have to repeat"},
	"program":    {"logfile home cli supervisor proc engine", "it wires the process, and is handed the drivers"},
	"de-run":     {"program engine/acp engine/opencode", "only main chooses the drivers"},
}

// purePackages do no I/O, so that a test can put them through any order of events.
var purePackages = []string{"api", "timing", "task", "sched", "schema", "reply", "shell", "denial"}

var packagesForIO = []string{"os", "os/exec", "net", "net/http", "database/sql", "syscall", "log", "log/slog"}

// importsOn maps each of the program's own packages, as built for one system, to its imports. Own packages have their short names.
func importsOn(t *testing.T, system string) map[string][]string {
	list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".")
	list.Env = append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0")
	out, err := list.Output()
	assert.NoError(t, err)
	shorten := strings.NewReplacer("de-run/internal/", "", "de-run/cmd/", "").Replace
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		if strings.HasPrefix(line, "de-run/") {
			paths := strings.Fields(shorten(line))
			imports[paths[0]] = paths[1:]
		}
	}
	return imports
}

func TestPackagesKeepToTheirLayers(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		t.Run(system, func(t *testing.T) {
			imports := importsOn(t, system)
			for name := range layers {
				if _, exists := imports[name]; !exists {
					t.Errorf("%s has a layer, but is not in the program", name)
				}
			}
			for name := range imports {
				checkImports(t, name, imports)
			}
		})
	}
}

func checkImports(t *testing.T, name string, imports map[string][]string) {
	rule, hasRule := layers[name]
	if !hasRule {
		t.Errorf("%s needs a line in layers", name)
		return
	}
	allowed := strings.Fields("api timing panics " + rule.mayImport)
	for _, imported := range imports[name] {
		_, isOwn := imports[imported]
		if isOwn && !slices.Contains(allowed, imported) {
			t.Errorf("%s must not import %s: %s", name, imported, rule.reason)
		}
		if slices.Contains(purePackages, name) && slices.Contains(packagesForIO, imported) {
			t.Errorf("%s must not import %s: it does no I/O", name, imported)
		}
	}
}

// driverWords are names that only the OpenCode driver may know: its IDs, finish reasons, files, variables and routes.
var driverWords = []string{"ses_", "msg_", "tool-calls", "opencode.json", "deveco.json", ".opencode", ".deveco", "OPENCODE_", "DEVECO_", "/session/"}

func TestOnlyTheDriverKnowsItsEnginesWords(t *testing.T) {
	inDriver := 0
	for name := range importsOn(t, "linux") {
		for position, text := range stringsIn(t, filepath.Join("..", "..", "internal", name)) {
			hasWord := slices.ContainsFunc(driverWords, func(word string) bool { return strings.Contains(text, word) })
			switch {
			case hasWord && name == "engine/opencode":
				inDriver++
			case name == "engine/acp" && strings.Contains(position, "profiles.go:"):
				// OpenCode is an ACP agent too, and its profile names its files.
			case hasWord:
				t.Errorf("%s: %s belongs in the driver, or another engine would trip over it", position, text)
			}
		}
	}
	assert.Equal(t, "the search finds the words in the driver", inDriver > 0, true)
}

// stringsIn maps the position of each string literal in a package, for every system, to its text. It leaves tests out.
func stringsIn(t *testing.T, dir string) map[string]string {
	names, err := fs.Glob(os.DirFS(dir), "*.go")
	assert.NoError(t, err)
	files := token.NewFileSet()
	found := map[string]string{}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(files, filepath.Join(dir, name), nil, 0)
		assert.NoError(t, err)
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				found[files.Position(literal.Pos()).String()] = literal.Value
			}
		}
	}
	return found
}
