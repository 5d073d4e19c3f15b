//go:build !linux

package proc

import "time"

// startTimeOf is long ago for a process that is gone.
func startTimeOf(pid int) time.Time { return time.UnixMilli(identify(pid).Created) }
