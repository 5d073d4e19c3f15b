package harmony

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
)

// Daemons are the entries of hvigor's list of daemons for one folder. The list outlives its
// processes, so an ID in it may since have passed to another process.
type Daemons struct {
	PIDs []int
	// ListedAt is when the list was last written. A process that started later is not the one that was listed.
	ListedAt time.Time
}

type daemonEntry struct {
	PID     json.Number `json:"pid"`
	CwdPath string      `json:"cwdPath"`
}

// DaemonsIn reads which daemons serve the projects at or below root. It leaves out an ID that is listed for another project too.
func DaemonsIn(root string, env api.Env) Daemons {
	list := filepath.Join(env.Home(), ".hvigor", "daemon", "cache", "daemon-sec.json")
	raw, _ := os.ReadFile(list) // there is none until hvigor has run
	info, err := os.Stat(list)
	if err != nil {
		return Daemons{}
	}
	var inside, outside []int
	for _, entry := range entriesIn(raw) {
		pid, err := entry.PID.Int64()
		switch {
		case err != nil || pid <= 1:
		case isInside(entry.CwdPath, root):
			inside = append(inside, int(pid))
		default:
			outside = append(outside, int(pid))
		}
	}
	slices.Sort(inside)
	inside = slices.DeleteFunc(inside, func(pid int) bool { return slices.Contains(outside, pid) })
	return Daemons{PIDs: inside, ListedAt: info.ModTime()}
}

// entriesIn finds the entries at any depth, since the form of the list is not documented.
func entriesIn(raw json.RawMessage) (entries []daemonEntry) {
	var entry daemonEntry
	if json.Unmarshal(raw, &entry) == nil && entry.CwdPath != "" {
		return []daemonEntry{entry}
	}
	var elements []json.RawMessage
	var members map[string]json.RawMessage
	// At most one of these fits.
	_ = json.Unmarshal(raw, &elements)
	_ = json.Unmarshal(raw, &members)
	for _, member := range members {
		elements = append(elements, member)
	}
	for _, element := range elements {
		entries = append(entries, entriesIn(element)...)
	}
	return entries
}

func isInside(path, root string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	relative, err := filepath.Rel(root, home.Canonical(filepath.Clean(path)))
	return err == nil && filepath.IsLocal(relative)
}

// IsHvigor reports whether a command line is that of one of hvigor's processes.
func IsHvigor(args []string) bool {
	return strings.Contains(strings.ToLower(strings.Join(args, " ")), "hvigor")
}
