package opencode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// DevEco builds with the tools inside DevEco Studio, or inside Huawei's command-line tools.
const (
	studioVar           = "DEVECO_HOME"
	commandLineToolsVar = "DEVECO_CLI_CLT_PATH"
	sdkVar              = "DEVECO_SDK_HOME"
)

var studioTools = []string{"hvigorw", "ohpm", "hdc"}

func stateDir(launch engine.Launch) string {
	base := cmp.Or(launch.Env.Get("XDG_STATE_HOME"), filepath.Join(launch.Env.Home(), ".local", "state"))
	return filepath.Join(base, launch.Name)
}

// studioPath is the caller's variable, or else the path that DevEco has saved, which only its terminal interface would export.
func studioPath(launch engine.Launch) string {
	if path := launch.Env.Get(studioVar); path != "" {
		return path
	}
	var saved struct {
		Path string `json:"deveco_home"`
	}
	raw, _ := os.ReadFile(filepath.Join(stateDir(launch), "deveco-home.json")) // there is none until DevEco has found Studio
	err := json.Unmarshal(bytes.TrimPrefix(raw, []byte("\ufeff")), &saved)
	if err != nil || !filepath.IsAbs(saved.Path) || strings.Contains(saved.Path, "\x00") {
		return ""
	}
	return saved.Path
}

// studioRoots lists the folders that may hold the tools, and exist.
func studioRoots(launch engine.Launch) (roots []string) {
	for _, path := range []string{studioPath(launch), launch.Env.Get(commandLineToolsVar)} {
		switch {
		case !filepath.IsAbs(path):
		// On macOS the path may be that of the application's bundle.
		case isFolder(filepath.Join(path, "Contents")):
			roots = append(roots, filepath.Join(path, "Contents"))
		case isFolder(path):
			roots = append(roots, path)
		}
	}
	return roots
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// withStudio adds Studio to an environment. Its folders go last in PATH, so that the caller's own choice of a tool stands.
func withStudio(env api.Env, launch engine.Launch) api.Env {
	if path := studioPath(launch); path != "" {
		env = env.With(studioVar, path)
	}
	roots := studioRoots(launch)
	for _, tool := range studioTools {
		env = withOnPath(env, findStudioTool(tool, roots))
	}
	// hvigorw and ohpm are scripts, which need these beside them.
	for _, root := range roots {
		env = withOnPath(env, folderWith("node", joinAll(root, "tools/node", "tools/node/bin", "tool/node", "tool/node/bin")))
		env = withOnPath(env, folderWith("java", joinAll(root, "jbr/bin", "jbr/Contents/Home/bin")))
		sdk := filepath.Join(root, "sdk")
		if env.Get(sdkVar) == "" && isFolder(sdk) {
			env = env.With(sdkVar, sdk)
		}
	}
	return env
}

// findStudioTool returns the folder of a tool, or "". It searches only if the tool is in none of the usual folders.
func findStudioTool(name string, roots []string) string {
	var usual []string
	for _, root := range roots {
		usual = append(usual, joinAll(root, "tools/hvigor/bin", "tools/ohpm/bin", "sdk/default/openharmony/toolchains", "bin")...)
	}
	if folder := folderWith(name, usual); folder != "" {
		return folder
	}
	return searchFor(name, roots)
}

// CheckToolchain implements engine.Toolchain.
func (devEcoDriver) CheckToolchain(launch engine.Launch) engine.ToolchainReport {
	report := engine.ToolchainReport{Name: "studio"}
	path := cmp.Or(studioPath(launch), launch.Env.Get(commandLineToolsVar))
	roots := studioRoots(launch)
	missing := slices.DeleteFunc(slices.Clone(studioTools), func(tool string) bool { return findStudioTool(tool, roots) != "" })
	hasSDK := slices.ContainsFunc(roots, func(root string) bool { return isFolder(filepath.Join(root, "sdk")) })
	switch {
	case path == "":
		report.Fault = api.Fail(api.KindEngine, "harmony.no_studio")
	case len(missing) == len(studioTools) && !hasSDK:
		report.Fault = api.Fail(api.KindEngine, "harmony.not_studio", "path", path)
	case len(missing) > 0:
		report.Detail = api.NewMessage("harmony.studio_lacks", "path", path, "tools", strings.Join(missing, ", "))
	default:
		report.Detail = api.NewMessage("harmony.studio", "path", path, "tools", strings.Join(studioTools, ", "))
	}
	return report
}

// withOnPath puts a folder last in PATH. It does nothing for "", or if there is no PATH, since a shell then has a list of its own.
func withOnPath(env api.Env, folder string) api.Env {
	path := env.Get("PATH")
	if folder == "" || path == "" || slices.Contains(filepath.SplitList(path), folder) {
		return env
	}
	return env.With("PATH", path+string(filepath.ListSeparator)+folder)
}

func joinAll(root string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(root, filepath.FromSlash(name)))
	}
	return paths
}

// folderWith returns the first of the folders that has the program, or "".
func folderWith(program string, folders []string) string {
	for _, folder := range folders {
		_, err := exec.LookPath(filepath.Join(folder, program))
		if err == nil && filepath.IsAbs(folder) {
			return folder
		}
	}
	return ""
}

// searchFor returns the folder nearest to the roots that has the program, or "". It gives up before a caller would notice the wait.
func searchFor(program string, roots []string) string {
	const mostFolders = 3000
	queue := slices.Clone(roots)
	for i := 0; i < min(len(queue), mostFolders); i++ {
		entries, _ := os.ReadDir(queue[i]) // a root need not exist
		for _, entry := range entries {
			switch {
			case entry.IsDir():
				queue = append(queue, filepath.Join(queue[i], entry.Name()))
			case strings.HasPrefix(entry.Name(), program) && folderWith(program, queue[i:i+1]) != "":
				return queue[i]
			}
		}
	}
	return ""
}
