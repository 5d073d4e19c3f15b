package cli

import "strconv"

// exitCode is the error of a command that has already printed its outcome.
type exitCode int

const (
	exitOK    exitCode = 0
	exitNotOK exitCode = 1
	// exitUsage is also for a task that has not ended, and a command that is not confirmed.
	exitUsage       exitCode = 2
	exitAsk         exitCode = 3
	exitExpired     exitCode = 124
	exitInterrupted exitCode = 130
)

func (e exitCode) Error() string { return "exit " + strconv.Itoa(int(e)) }

// exitAfter ends a command with the code, unless printing its outcome failed.
func exitAfter(printErr error, code exitCode) error {
	if printErr != nil {
		return printErr
	}
	return code
}

func exitCodeFor(ok bool) exitCode {
	if ok {
		return exitOK
	}
	return exitNotOK
}
