package engine

import "de-run/internal/api"

// Toolchain is a Driver whose engine builds with tools that are not on the caller's PATH.
type Toolchain interface {
	// CommandEnv is the launch's environment, with the tools that a task's own shell finds. notes is Host.Notes.
	CommandEnv(launch Launch, notes string) api.Env
	// CheckToolchain looks for the tools, and runs none.
	CheckToolchain(launch Launch) ToolchainReport
}

// ToolchainReport has either a Detail or a Fault.
type ToolchainReport struct {
	// Name is that of doctor's check.
	Name   string
	Detail api.Message
	Fault  *api.Fault
}

// ToolchainOf returns the toolchain of an engine, if it has one.
func (all Drivers) ToolchainOf(chosen api.Engine) (toolchain Toolchain, hasOne bool) {
	driver, _ := all.Named(chosen.Name) // a driver that this build lacks is nil
	toolchain, hasOne = driver.(Toolchain)
	return toolchain, hasOne
}

// CommandEnv is the environment for a check or a setup, on any engine.
func (all Drivers) CommandEnv(launch Launch, notes string) api.Env {
	toolchain, hasOne := all.ToolchainOf(launch.Engine)
	if !hasOne {
		return launch.Env
	}
	return toolchain.CommandEnv(launch, notes)
}
