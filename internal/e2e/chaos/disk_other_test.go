//go:build !linux

package chaos

// Only Linux can limit the files of a process that is running.
var disturbancesOfThisSystem []disturbance
