// Package acp drives any agent that speaks the Agent Client Protocol on its standard input and output.
// An agent's own word proves little: it may end a failed turn as it ends a good one, and leave a cancelled
// command running. So an ending is judged on evidence, and a stop on the processes. What differs between agents is in profiles.go.
package acp

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
	"de-run/internal/timing"
)

// anyCommand is the profile of an agent that the caller names by its command.
var anyCommand = profile{name: api.ProtocolACP, limits: []string{limitUnknownAgent}}

// driver serves one agent.
type driver struct {
	profile *profile
	timing  timing.Engine
	// holders is one for all drivers, since a command may be an agent that has a name too.
	holders *holders
}

// Drivers returns the driver of each known agent, and then that of any command.
func Drivers(limits timing.Engine) (all engine.Drivers) {
	shared := &holders{}
	for i := range profiles {
		if profiles[i].name != "" {
			all = append(all, driver{profile: &profiles[i], timing: limits, holders: shared})
		}
	}
	return append(all, driver{profile: &anyCommand, timing: limits, holders: shared})
}

func (d driver) Name() string { return d.profile.name }

// InstallCommand implements engine.Agent.
func (d driver) InstallCommand() string { return d.profile.install }

func (d driver) Locate(env api.Env) string {
	if d.profile.program == "" {
		return ""
	}
	return driverkit.FindProgram(d.profile.program, env)
}

// Drives goes by the program's name, unless several products share that.
func (d driver) Drives(path string) bool {
	command := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return d.profile.program != "" && strings.HasPrefix(d.profile.program, d.profile.name) && command == d.profile.program
}

func (driver) ValidateDir(string) error { return nil }

func (d driver) ProjectFiles(engine.Launch, string, string) []string { return d.files().projectFiles }

// files is the profile that says what the agent reads. Any command may be any agent, so it has the files of all.
func (d driver) files() *profile {
	if d.profile != &anyCommand {
		return d.profile
	}
	all := &profile{}
	for _, known := range profiles {
		all.homeFiles = append(all.homeFiles, known.homeFiles...)
		all.projectFiles = append(all.projectFiles, known.projectFiles...)
	}
	return all
}

func (d driver) Fingerprint(launch engine.Launch, dir string) engine.Fingerprint {
	files := d.files()
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", launch.Name, d.command(launch), slices.Sorted(slices.Values(d.KeyVariables(launch)))))
	global := sha256.New()
	if program, err := os.Stat(launch.Path); err == nil {
		_, _ = fmt.Fprintln(global, program.Size(), program.ModTime().UnixNano())
	}
	addFiles(global, launch.Env.Home(), files.homeFiles)
	addFiles(global, "", d.movedHomeFiles(launch))
	project := sha256.New()
	folders, _ := driverkit.ProjectFolders(dir)
	for _, folder := range folders {
		addFiles(project, folder, files.projectFiles)
		// In the home, the same names are the agent's own folders, to which it writes all the time.
		if filepath.Dir(folder) == launch.Env.Home() {
			break
		}
	}
	return engine.Fingerprint{Key: string(key[:]), Global: string(global.Sum(nil)), Project: string(project.Sum(nil))}
}

// addFiles sums up the named files, and those at most two levels into the named folders.
func addFiles(sum io.Writer, dir string, names []string) {
	for _, name := range names {
		top := filepath.Join(dir, name)
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				addFile(sum, path)
			}
			isTooDeep := strings.Count(path[len(top):], string(filepath.Separator)) >= 2
			if err == nil && entry.IsDir() && (isTooDeep || entry.Name() == "node_modules") {
				return fs.SkipDir
			}
			return nil
		})
	}
}

// addFile goes by a small file's content. Of JSON it leaves out the layout and the $schema, since agents write their own config again as they start.
func addFile(sum io.Writer, path string) {
	const smallBytes = 64 << 10
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if info.Size() > smallBytes {
		_, _ = fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
		return
	}
	content, _ := os.ReadFile(path) // the agent cannot read it either
	text := schemaKey().ReplaceAllString(string(content), "")
	minimized, err := hujson.Minimize([]byte(text))
	if err == nil {
		text = string(minimized)
	}
	if text != "" && text != "{}" {
		_, _ = fmt.Fprintln(sum, path, text)
	}
}

var schemaKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"\$schema"\s*:\s*"[^"]*",?`) })

func (d driver) command(launch engine.Launch) []string {
	return slices.Concat([]string{launch.Path}, d.profile.args, launch.Args.List())
}
