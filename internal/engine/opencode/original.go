package opencode

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
)

// originalFinder tells whether a task that works in a copy names the files that were copied.
// The engine asks before its own tools leave the copy, but it cannot see what a command does.
type originalFinder struct {
	dirs engine.WorkDirs
	// userHome is what ~ and $HOME stand for.
	userHome string
	// isOutOfReach means that a sandbox keeps the task from changing the original.
	isOutOfReach bool
}

// opensOriginal reports whether a writable place has any of the original's files.
func (f originalFinder) opensOriginal(place string) bool {
	return isInside(place, f.dirs.Original) && !isInside(f.dirs.Copy, place)
}

// editTools are the engine's tools that change a file.
var editTools = []string{"write", "edit", "multiedit", "patch", "apply_patch"}

func (f originalFinder) isNamedBy(tool string, input toolInput) bool {
	switch {
	case f.dirs.Copy == "" || f.isOutOfReach:
		return false
	case input.Command != "":
		return f.isInText(input.Command) || f.isInText(input.Workdir)
	}
	return slices.Contains(editTools, tool) && f.isInText(input.subject())
}

func (f originalFinder) isInText(text string) bool {
	text = strings.NewReplacer("${HOME}", f.userHome, "$HOME", f.userHome, "~/", f.userHome+"/", `"`, "", "'", "", `\ `, " ").Replace(text)
	return f.isSpelledOut(filepath.ToSlash(text)) || f.isReachedByAPath(text)
}

// isSpelledOut finds the original's own path, which may have spaces in it.
func (f originalFinder) isSpelledOut(text string) bool {
	// The copy may lie inside the original.
	text = strings.ReplaceAll(text, filepath.ToSlash(f.dirs.Copy), "copy")
	pieces := strings.Split(text, filepath.ToSlash(f.dirs.Original))
	for i := 1; i < len(pieces); i++ {
		before, _ := utf8.DecodeLastRuneInString(pieces[i-1])
		after, _ := utf8.DecodeRuneInString(pieces[i])
		if !isNameCharacter(before) && !isNameCharacter(after) {
			return true
		}
	}
	return false
}

func isNameCharacter(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("._-", c)
}

// isReachedByAPath finds a path that leads to the original through a link or through "..".
func (f originalFinder) isReachedByAPath(text string) bool {
	// Each path costs a look at the disk, and a command may hold a whole file.
	pathsLeft := 50
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(";|&<>()=`", c) }) {
		if pathsLeft == 0 {
			break
		}
		if !filepath.IsAbs(word) && !strings.HasPrefix(word, "..") {
			continue
		}
		pathsLeft--
		path := home.Canonical(home.Absolute(nil, f.dirs.Dir, api.Clip(word, 1000)))
		// A copy with a space in its path is cut into words, of which the first leads to a folder above it.
		isPartOfCopysPath := strings.HasPrefix(f.dirs.Copy, word+" ")
		if isInside(path, f.dirs.Original) && !isInside(path, f.dirs.Copy) && !isPartOfCopysPath {
			return true
		}
	}
	return false
}

// originalWarnings names the first call that may have changed the original. An edit counts only once it is made, since most are refused.
func (f originalFinder) originalWarnings(calls []*item) []api.Message {
	var first *item
	for _, it := range calls {
		isUnmadeEdit := it.State != stepCompleted && slices.Contains(editTools, it.Tool)
		isEarliest := first == nil || it.order < first.order
		if it.namesOriginal && !isUnmadeEdit && isEarliest {
			first = it
		}
	}
	if first == nil {
		return nil
	}
	return []api.Message{api.NewMessage("copy.named_original", "dir", f.dirs.Original, "call", first.Tool+" "+api.Clip(first.Text, 200))}
}
