package callerenv

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"de-run/internal/api"
)

// minIDLength is long enough that no path holds an ID by chance.
const minIDLength = 16

// sessionIDs are the values of the caller's fleeting IDs. A path that holds one belongs to that session or call.
func sessionIDs(env api.Env) (ids []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		isDistinctive := len(value) >= minIDLength && strings.ContainsAny(value, "0123456789") && !strings.ContainsAny(value, `/\`)
		if isDistinctive && isFleetingID(strings.ToUpper(name)) {
			ids = append(ids, value)
		}
	}
	return ids
}

func holdsAny(text string, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(text, id) })
}

// harnessFileWords end the names of a harness's own files. Other paths in a session's folder, such as a VIRTUAL_ENV, are the project's.
var harnessFileWords = []string{"SOCKET", "SOCK", "NOTES", "TRANSCRIPT", "SESSION", "SCRATCHPAD"}

// isPathOfSession reports whether a variable names a harness's file that is named after the caller's session.
func isPathOfSession(name, value string, ids []string) bool {
	if !holdsAny(value, ids) || !filepath.IsAbs(value) {
		return false
	}
	upper := strings.ToUpper(name)
	isHarnessFile := slices.ContainsFunc(strings.Split(upper, "_"), func(word string) bool { return slices.Contains(harnessFileWords, word) })
	return isHarnessFile && !isCredential(upper)
}

// lastingSearchPath is a PATH without the folders that a harness makes for one session, and removes after it.
func lastingSearchPath(searchPath string, ids []string) string {
	const separator = string(os.PathListSeparator)
	var lasting []string
	for entry := range strings.SplitSeq(searchPath, separator) {
		if !isSessionFolder(filepath.ToSlash(entry), ids) {
			lasting = append(lasting, withoutShellsLink(entry))
		}
	}
	if len(lasting) == 0 {
		return searchPath // an empty PATH would mean the current directory
	}
	return strings.Join(lasting, separator)
}

var (
	// aliasFolder is where Codex links its own program under other names.
	aliasFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:arg0|/\.tmp)[0-9A-Za-z]{6,}/?$`) })
	// toolsTemporaryFolder is the tmp in a tool's hidden folder. Its group is what lies below.
	toolsTemporaryFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/\.[^/.][^/]*/\.?(?:tmp|temp)/(.+)`) })
	// lastWord is the end of a folder's name, where mkdtemp puts its random letters.
	lastWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9A-Za-z]{6,}(?:/|$)`) })
)

// isSessionFolder is false for other folders below /tmp, since a project's own tools often lie there.
func isSessionFolder(path string, ids []string) bool {
	if aliasFolder().MatchString(path) {
		return true
	}
	if match := toolsTemporaryFolder().FindStringSubmatch(path); match != nil {
		return slices.ContainsFunc(lastWord().FindAllString(match[1], -1), looksRandom)
	}
	// Only the folder itself counts, or its parent if it is a bin. Deeper down lies a project that was checked out for the session.
	return holdsAny(filepath.Base(strings.TrimSuffix(path, "/bin")), ids)
}

// looksRandom is false for a word as a person writes it: small letters, after at most one capital.
func looksRandom(word string) bool {
	return strings.ContainsAny(word, "0123456789") || word[1:] != strings.ToLower(word[1:])
}

// withoutShellsLink follows the link that fnm makes for each shell to the Node that the user chose.
func withoutShellsLink(entry string) string {
	if !strings.Contains(entry, "fnm_multishells") {
		return entry
	}
	target, err := filepath.EvalSymlinks(entry)
	if err != nil {
		return entry
	}
	return target
}
