package api

import (
	"encoding/json"
	"path/filepath"
	"slices"
)

// SandboxVar asks for the sandbox for every task that the caller starts.
const SandboxVar = "DE_RUN_SANDBOX"

// confinedVar holds the Confinement of a process that runs in a task's sandbox.
const confinedVar = "DE_RUN_CONFINED"

// Confinement is de-run's own sandbox around a task. A harness's sandbox around the caller is a CallerSandbox.
// It is settled when the task starts, and is both stored and sent to the guard, so its keys never change.
type Confinement struct {
	// Writable has files and folders, as absolute paths without links.
	Writable []string `json:"writable"`
	// Temp is the temporary folder, which is one of Writable.
	Temp string `json:"temp"`
}

// Sandbox is a Confinement as users see it.
type Sandbox struct {
	Writable []string `json:"writable"`
}

// Shown is nil for a task that has no sandbox.
func (c *Confinement) Shown() *Sandbox {
	if c == nil {
		return nil
	}
	return &Sandbox{Writable: c.Writable}
}

// Allows reports whether a path without links may be written. With no sandbox, any may.
func (c *Confinement) Allows(path string) bool {
	return c == nil || slices.ContainsFunc(c.Writable, func(place string) bool { return Holds(place, path) })
}

// Equal reports whether both allow the same places, or neither is a sandbox.
func (c *Confinement) Equal(other *Confinement) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Temp == other.Temp && slices.Equal(c.Writable, other.Writable)
}

// Holds reports whether path is the place, or lies below it.
func Holds(place, path string) bool {
	relative, err := filepath.Rel(place, path)
	return err == nil && filepath.IsLocal(relative)
}

// SetupConfinement also opens the task's copy, which a setup must prepare even for a task that only reads.
// No process of the task may write more than this allows.
func (s *Spec) SetupConfinement() *Confinement {
	if s.Confinement == nil || !s.Worktree || s.Confinement.Allows(s.CopiesDir) {
		return s.Confinement
	}
	return &Confinement{Writable: slices.Concat([]string{s.CopiesDir}, s.Confinement.Writable), Temp: s.Confinement.Temp}
}

// InSandbox is the environment for a process under c. The tasks that it starts get a sandbox too.
func (e Env) InSandbox(c *Confinement) Env {
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		e = e.With(name, c.Temp)
	}
	// zsh has a variable of its own for the files of its here-documents.
	e = e.With("TMPPREFIX", filepath.Join(c.Temp, "zsh"))
	return e.With(SandboxVar, "1").WithConfinement(c)
}

// WithConfinement records the sandbox that the process is in.
func (e Env) WithConfinement(c *Confinement) Env {
	encoded, _ := json.Marshal(c) // strings always encode
	return e.With(confinedVar, string(encoded))
}

// Confinement is nil outside a task's sandbox. A record that cannot be read allows nothing.
func (e Env) Confinement() *Confinement {
	encoded := e.Get(confinedVar)
	if encoded == "" {
		return nil
	}
	var c Confinement
	if json.Unmarshal([]byte(encoded), &c) != nil {
		return &Confinement{}
	}
	return &c
}
