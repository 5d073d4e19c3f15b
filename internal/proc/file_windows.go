package proc

// FileIdentity has nothing to tell apart: Windows neither deletes nor moves a process's working directory.
func FileIdentity(string) string { return "" }

// MayWrite is asked only about a task in a sandbox, and there is none here.
func MayWrite(string) bool { return false }
