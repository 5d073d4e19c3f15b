package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// initRepository writes the copy's .git, but for its index: a detached HEAD at the newest start, the
// caller's refs as its own, and the Store's objects on loan. Running no git keeps 30 copies cheap.
func (s Space) initRepository(st *state, src *source, config string) error {
	dir := filepath.Join(s.root(st), ".git")
	if err := borrowObjects(filepath.Join(dir, "objects"), s.path(objectsDir)); err != nil {
		return err
	}
	files := map[string]string{
		"HEAD": st.Starts[len(st.Starts)-1].Commit + "\n",
		// The user's global config may name a hooks folder too.
		"config": config + configEntry("core.hooksPath", filepath.Join(dir, "hooks")),
	}
	var packed strings.Builder
	given := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(src.refs)) {
		if r := src.refs[name]; r.target != "" {
			files[name] = "ref: " + r.target + "\n"
		} else {
			given[name] = r.id
			packed.WriteString(r.id + " " + name + "\n")
		}
	}
	files["packed-refs"] = packed.String()
	for _, name := range []string{"refs/heads", "refs/tags", "hooks"} {
		if err := os.MkdirAll(under(dir, name), 0o777); err != nil {
			return err
		}
	}
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(under(dir, name)), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(under(dir, name), []byte(text), 0o666); err != nil {
			return err
		}
	}
	if err := copyRepositoryFiles(src.repo, dir); err != nil {
		return err
	}
	return writeGob(s.path(refsFile), given)
}

// removeLinksInRepository clears the way to the files that de-run itself writes in a copy's .git. A link there may lead to the caller's.
func removeLinksInRepository(dotGit string) error {
	for _, name := range []string{"info", "objects", "objects/info", "objects/info/alternates"} {
		info, err := os.Lstat(under(dotGit, name))
		if err != nil || !isLink(info) {
			continue
		}
		if err := os.Remove(under(dotGit, name)); err != nil {
			return err
		}
	}
	return nil
}

// copyRepositoryFiles brings the rules and the end of history that git keeps outside the tree.
func copyRepositoryFiles(from repo, to string) error {
	if err := os.MkdirAll(under(to, "info"), 0o777); err != nil {
		return err
	}
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		if err := copyIfPresent(under(from.common, name), under(to, name)); err != nil {
			return err
		}
	}
	return copyIfPresent(under(from.own, "info/sparse-checkout"), under(to, "info/sparse-checkout"))
}

// configForCopy is the text of a config file under which git treats files, and names the author, as it does for
// the caller. It has the settings that hold in the caller's repository and not outside it, which takes in
// conditional includes. It has none that would let a command in the copy write to the caller or a remote.
func (s Space) configForCopy(ctx context.Context, st *state, head string) (string, error) {
	g := s.gitAt(st.Origin)
	inside, err := g.run(ctx, "config", "--list", "-z")
	if err != nil {
		return "", err
	}
	nowhere := filepath.VolumeName(st.Origin) + "/no-repository"
	outside, err := g.with("GIT_DIR="+nowhere).run(ctx, "config", "--list", "-z")
	if err != nil {
		return "", err
	}
	inherited := map[string]int{}
	for _, setting := range splitRecords(outside) {
		inherited[setting]++
	}
	var config strings.Builder
	config.WriteString(configEntry("core.repositoryFormatVersion", "1") + configEntry("core.bare", "false"))
	if len(head) == 2*sha256.Size {
		config.WriteString(configEntry("extensions.objectFormat", "sha256"))
	}
	for _, setting := range splitRecords(inside) {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		if remote, ok := strings.CutSuffix(key, ".url"); ok && strings.HasPrefix(key, "remote.") {
			config.WriteString(configEntry(remote+".pushurl", "pushing is turned off in this copy"))
			if strings.HasPrefix(value, ".") {
				value = filepath.Join(st.Origin, value)
			}
		}
		if hook, ok := strings.CutSuffix(key, ".event"); ok && strings.HasPrefix(key, "hook.") {
			config.WriteString(configEntry(hook+".enabled", "false"))
		}
		// Git takes a submodule with an address for one that is checked out, and `submodule update --init` turns it on again.
		if submodule, ok := strings.CutSuffix(key, ".url"); ok && strings.HasPrefix(key, "submodule.") {
			config.WriteString(configEntry(key, value) + configEntry(submodule+".active", "false"))
		}
		if inherited[setting] > 0 {
			inherited[setting]--
		} else if suitsCopy(key) {
			config.WriteString(configEntry(key, value))
		}
	}
	return config.String(), nil
}

// suitsCopy is false for a setting that describes the caller's own .git, runs its hooks or says where to push.
func suitsCopy(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	switch section {
	case "include", "includeif", "hook", "submodule", "maintenance":
		return false
	case "extensions":
		return key == "extensions.partialclone"
	case "remote":
		return !strings.HasSuffix(key, ".pushurl")
	}
	return !slices.Contains([]string{
		"core.repositoryformatversion", "core.bare", "core.worktree", "core.hookspath", "core.fsmonitor", "core.splitindex", "lfs.storage",
	}, key)
}

// configEntry is one setting as a config file spells it. A key is section.name or section.subsection.name.
func configEntry(key, value string) string {
	lastDot := strings.LastIndexByte(key, '.')
	if lastDot < 0 {
		return ""
	}
	header := key[:lastDot]
	if section, subsection, ok := strings.Cut(header, "."); ok {
		header = section + " " + quote(subsection)
	}
	return fmt.Sprintf("[%s]\n\t%s = %s\n", header, key[lastDot+1:], quote(value))
}
