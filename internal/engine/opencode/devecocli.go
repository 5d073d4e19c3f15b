package opencode

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/panics"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// From 0.2 DevEco builds with devecocli, which it puts on the PATH of its shell tool alone. It does not say where that
// program is. So the driver reads the PATH of a task's shell, and until it has seen one it searches DevEco's installation.
const devEcoCLI = "devecocli"

// CommandEnv implements engine.Toolchain.
func (devEcoDriver) CommandEnv(launch engine.Launch, notes string) api.Env {
	env := withOnPath(launch.Env, filepath.Dir(launch.Path))
	noted, _ := os.ReadFile(cliNotePath(launch, notes)) // there is none until a shell has been seen
	folder := folderWith(devEcoCLI, []string{string(noted)})
	if folder == "" {
		folder = searchFor(devEcoCLI, installationFolders(launch))
	}
	return withStudio(withOnPath(env, folder), launch)
}

// cliNotePath is the file that names the folder of one installation's devecocli. An upgrade changes the path.
func cliNotePath(launch engine.Launch, notes string) string {
	program := newFingerprint(launch)
	program.addFile(launch.Path)
	sum := sha256.Sum256([]byte(program.sum()))
	return filepath.Join(notes, fmt.Sprintf("%s-%x", devEcoCLI, sum[:8]))
}

// installationFolders lists the folders that hold only what DevEco has installed.
func installationFolders(launch engine.Launch) []string {
	programDir := filepath.Dir(home.Canonical(launch.Path))
	folders := joinAll(programDir, "vendor", "../vendor", "../node_modules/.bin", "node_modules/@deveco")
	for dir := programDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		isNpmScope := filepath.Base(dir) == "@deveco"
		isOneVersion := filepath.Dir(dir) == filepath.Join(home.Canonical(dataDir(launch)), "versions")
		if isNpmScope || isOneVersion {
			folders = append(folders, dir)
		}
	}
	cache := cmp.Or(launch.Env.Get("XDG_CACHE_HOME"), filepath.Join(launch.Env.Home(), ".cache"))
	return slices.Concat(folders, joinAll(dataDir(launch), "bin", "vendor", "versions"), []string{filepath.Join(cache, launch.Name)})
}

// cliFinder looks for devecocli in the shells of an engine that works on a HarmonyOS project.
type cliFinder struct {
	engine   *proc.Child
	timing   timing.Engine
	launch   engine.Launch
	notePath string
	// watched has the ID of each shell call that has been looked for.
	watched sync.Map
	// hasStopped is set once the program is found, or once the model has set PATH: a stub of its own must never decide a check.
	hasStopped atomic.Bool
}

// setsPath matches an assignment in a POSIX shell, PowerShell or cmd.exe.
var setsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(^|[\s;&|(:"'])path\s*\+?=`) })

// watch takes every update of a shell call, and does not block. A nil finder does nothing.
func (f *cliFinder) watch(p *part) {
	if f == nil || f.hasStopped.Load() || p.State.Status != api.StepRunning {
		return
	}
	var input toolInput
	_ = decode(p.State.Input, &input) // a call with no command sets nothing
	if setsPath().MatchString(input.Command) {
		f.hasStopped.Store(true)
		return
	}
	_, known := f.watched.LoadOrStore(p.ID, true)
	if !known {
		go func() { _ = panics.CatchIn(f.awaitShell) }() // the search remains
	}
}

// awaitShell looks less and less often, since the engine tells of a call before it starts the shell.
func (f *cliFinder) awaitShell() {
	for pause := f.timing.ShellLook; pause <= f.timing.MaxShellLook && !f.hasStopped.Load(); pause *= 2 {
		if folder := f.look(); folder != "" {
			// The process may be that of a call which sets PATH, and of which the engine has yet to tell.
			time.Sleep(f.timing.EventLag)
			f.note(folder)
			return
		}
		select {
		case <-time.After(pause):
		case <-f.engine.Done():
			return
		}
	}
}

// look returns the folder that the engine has added to a process's PATH, or "". It takes none of the project's, which the task can write to.
func (f *cliFinder) look() string {
	callers := filepath.SplitList(f.launch.Env.Get("PATH"))
	processes, _ := f.engine.DescribeTree() // the next look may work
	for _, p := range processes {
		added := slices.DeleteFunc(filepath.SplitList(p.Env.Get("PATH")), func(folder string) bool { return slices.Contains(callers, folder) })
		folder := folderWith(devEcoCLI, added)
		if folder != "" && !isInside(home.Canonical(folder), f.launch.OwnDir) {
			return folder
		}
	}
	return ""
}

func (f *cliFinder) note(folder string) {
	if !f.hasStopped.CompareAndSwap(false, true) {
		return
	}
	// Without the note, the search remains.
	_ = os.MkdirAll(filepath.Dir(f.notePath), 0o700)
	draft := f.notePath + api.NewID("-")
	_ = os.WriteFile(draft, []byte(folder), 0o600)
	_ = os.Rename(draft, f.notePath)
}
