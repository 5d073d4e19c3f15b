//go:build unix

package main

import "syscall"

// ownGroup puts a tool outside the engine's process group, as a real engine does.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
