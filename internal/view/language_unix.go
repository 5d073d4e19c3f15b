//go:build unix

package view

// systemLanguage has nothing to add to the locale's variables.
func systemLanguage() string { return "" }
