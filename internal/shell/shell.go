// Package shell reads the commands that a caller gives as a check or a setup. A shell reports only how
// its last command ended, so `make test | tail` passes whatever the tests do. The package runs nothing.
package shell

import (
	"runtime"
	"strings"
)

// Script is what to give the system's shell in place of a command. It does the same, but it also fails
//
//   - at the first line that fails, and
//   - where a pipe ends in tail, head, tee or cat, and a command of that pipe fails other than by SIGPIPE.
//
// Otherwise the shell's verdict stands, as in `a; b` and `a | grep -q x`.
func Script(command string) string {
	command = strings.ReplaceAll(command, "\r\n", "\n")
	if runtime.GOOS == "windows" {
		return cmdScript(command)
	}
	return posixScript(command)
}

// FirstProgram is the bare name of the program that a command cannot pass without, and which it starts first.
// It is "" if the command begins any other way: with a path, a builtin, or something that has a fallback.
func FirstProgram(command string) string {
	if runtime.GOOS == "windows" {
		return cmdFirstProgram(command)
	}
	return posixFirstProgram(command)
}

// viewers only show or save their input, so their exit code says nothing of it.
var viewers = []string{"tail", "head", "tee", "cat"}
