package api

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// DepthVar counts the sub-agents between a process and the main agent.
const DepthVar = "DE_RUN_DEPTH"

// SourceVar and TaskVar give a check or a setup the caller's directory and the task's ID.
const (
	SourceVar = "DE_RUN_SOURCE"
	TaskVar   = "DE_RUN_TASK"
)

// ItemVar gives a check or a setup the task's item of --each.
const ItemVar = "DE_RUN_ITEM"

// Env is a process environment, as NAME=value entries.
type Env []string

// Get returns a variable's value; the last entry wins, as it does for a child process.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if setsVariable(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// Without returns a copy that lacks the named variables.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return setsVariable(entry, name) })
	})
}

// With returns a copy in which the variable has the value.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// WithoutGitRepository returns a copy that lacks the variables which tie git to one repository or one command.
// Git sets them for a hook, and any git that inherits them works on that repository wherever it runs.
// GIT_CONFIG_COUNT stays, since only the user sets it, often for credentials.
func (e Env) WithoutGitRepository() Env {
	return e.Without(
		"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
		"GIT_NAMESPACE", "GIT_REFERENCE_BACKEND", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_ATTR_SOURCE",
		"GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_REFLOG_ACTION", "GIT_AUTHOR_DATE",
	)
}

// ForTaskCommand is the environment of a check or a setup that runs in workDir.
func (e Env) ForTaskCommand(taskID, sourceDir, workDir string) Env {
	return e.WithoutGitRepository().With("PWD", workDir).With(SourceVar, sourceDir).With(TaskVar, taskID)
}

// Depth is 0 for a main agent, 1 for its sub-agents, and so on.
func (e Env) Depth() int {
	depth, _ := strconv.Atoi(e.Get(DepthVar))
	return max(depth, 0)
}

// WithChildDepth is the environment for what runs on a task's behalf.
func (e Env) WithChildDepth() Env { return e.With(DepthVar, strconv.Itoa(e.Depth()+1)) }

// Home is the user's home directory.
func (e Env) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

func setsVariable(entry, name string) bool {
	key, _, found := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		return found && strings.EqualFold(key, name)
	}
	return found && key == name
}
