package harmony

import (
	"strings"
	"unicode"
)

const (
	// maxWindowsPath is the longest path that hvigor accepts on Windows.
	maxWindowsPath = 259
	// roomForBuild is an estimate of what a build adds to a project's path, in oh_modules and in its caches.
	roomForBuild = 195
	maxNameBytes = 16
)

// IsASCII reports whether hvigor accepts the characters of a path.
func IsASCII(path string) bool {
	return !strings.ContainsFunc(path, func(c rune) bool { return c > unicode.MaxASCII })
}

// IsShortEnough reports whether a copy's root leaves hvigor room on a system. One that is no longer than the original's builds as well as that does.
func IsShortEnough(copyRoot, originalRoot, system string) bool {
	return system != "windows" || len(copyRoot) <= max(maxWindowsPath-roomForBuild, len([]rune(originalRoot)))
}

// CopyName is a short ASCII name for the copy of a folder with the given name.
func CopyName(name string) string {
	isPlain := func(c rune) bool {
		return c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_')
	}
	plain := strings.Join(strings.FieldsFunc(name, func(c rune) bool { return !isPlain(c) }), "-")
	if plain == "" {
		return "app"
	}
	return plain[:min(len(plain), maxNameBytes)]
}
