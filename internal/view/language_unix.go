//go:build unix

package view

// systemLanguage is empty on Unix, where only the locale's variables set the language.
func systemLanguage() string { return "" }
