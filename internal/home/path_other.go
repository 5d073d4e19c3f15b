//go:build !darwin

package home

// caseOnDisk has nothing to do: on Windows, EvalSymlinks has done it.
func caseOnDisk(path string) string { return path }
