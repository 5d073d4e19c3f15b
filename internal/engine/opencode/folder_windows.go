package opencode

// folderIdentity has nothing to tell apart: Windows neither deletes nor moves a process's working directory.
func folderIdentity(string) string { return "" }
