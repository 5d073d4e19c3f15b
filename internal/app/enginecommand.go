package app

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/shell"
)

// commandPrefix begins an --engine that is the command of an agent.
const commandPrefix = api.ProtocolACP + ":"

// findCommand settles the program and its files now, so that a later caller in another directory gets the same agent.
func (a *App) findCommand(command string) foundEngine {
	driver, err := a.Drivers.Named(api.ProtocolACP)
	if err != nil {
		return foundEngine{driver: a.Drivers[0], missing: err}
	}
	words, err := shell.Words(command)
	if err != nil {
		return foundEngine{driver: driver, missing: err}
	}
	path := a.locateProgram(words[0])
	if path == "" {
		return foundEngine{driver: driver, missing: api.Fail(api.KindEngine, "choice.program_missing", "program", api.Clip(words[0], 300))}
	}
	var args []string
	for _, arg := range words[1:] {
		args = append(args, a.absoluteIfPath(arg))
	}
	found := foundAt(driver, path)
	found.Args = api.NewArguments(args)
	return found
}

// locateProgram searches the caller's PATH for a bare name. It returns "" for a program that is missing.
func (a *App) locateProgram(name string) string {
	candidates := []string{a.absolutePath(name)}
	if filepath.Base(name) == name {
		candidates = nil
		for _, dir := range filepath.SplitList(a.Env.Get("PATH")) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil {
			return path
		}
	}
	return ""
}

// absoluteIfPath is for an argument of an agent, which does not run in the caller's directory.
// A bare word such as acp stays as it is, even if a file has that name.
func (a *App) absoluteIfPath(arg string) string {
	flag, value, hasValue := strings.Cut(arg, "=")
	if hasValue && strings.HasPrefix(flag, "-") {
		return flag + "=" + a.absoluteIfPath(value)
	}
	slashed := filepath.ToSlash(arg)
	if filepath.IsAbs(arg) || !strings.ContainsAny(slashed, "./") {
		return arg
	}
	path := a.absolutePath(arg)
	info, err := os.Stat(path)
	isFile := err == nil && info.Mode().IsRegular()
	first, _, hasMore := strings.Cut(slashed, "/")
	if isFile || hasMore && slices.Contains([]string{".", "..", "~"}, first) {
		return path
	}
	return arg
}
