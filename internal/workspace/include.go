package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"de-run/internal/home"
)

// includeFile lists, in gitignore syntax, the ignored files that every copy of a project gets.
const includeFile = ".worktreeinclude"

// listIncluded lists the caller's ignored files that a pattern asks for, and reports whether one of the caller's own patterns did.
func (s Space) listIncluded(ctx context.Context, o *original) (names []string, askedForAny bool, err error) {
	origin := o.state.Origin
	var asked, forEngine, anywhere []string
	for _, pattern := range readPatterns(under(origin, includeFile)) {
		asked = append(asked, "--exclude="+pattern)
	}
	for _, pattern := range s.Include {
		asked = append(asked, "--exclude="+fromRoot(origin, pattern))
	}
	for _, entry := range s.EngineFiles {
		ending, isAnywhere := strings.CutPrefix(entry, "**/")
		switch {
		case isAnywhere && !strings.Contains(ending, "**"):
			anywhere = append(anywhere, ending)
		case strings.ContainsAny(entry, "*?["):
			forEngine = append(forEngine, "--exclude="+entry)
		}
	}
	g := s.gitAt(origin)
	names, err = g.listMatching(ctx, asked)
	if err != nil {
		return nil, false, err
	}
	names = slices.DeleteFunc(names, o.source.isNoIgnoredFile)
	engineNames, err := g.listMatching(ctx, forEngine)
	if err != nil {
		return nil, false, err
	}
	for name := range o.ignored.files {
		if slices.ContainsFunc(anywhere, func(pattern string) bool { return endsLike(name, pattern) }) {
			engineNames = append(engineNames, name)
		}
	}
	engineNames = slices.DeleteFunc(engineNames, func(name string) bool { return isInDependency(name) || o.source.isNoIgnoredFile(name) })
	return sortedSet(slices.Concat(names, engineNames)), len(names) > 0, nil
}

// endsLike reports whether a pattern matches the last parts of a path.
func endsLike(name, pattern string) bool {
	parts := strings.Split(name, "/")
	ending := parts[max(len(parts)-strings.Count(pattern, "/")-1, 0):]
	matched, _ := path.Match(pattern, strings.Join(ending, "/")) // a malformed pattern matches nothing
	return matched
}

func (src *source) isNoIgnoredFile(name string) bool {
	_, notIgnored := slices.BinarySearch(src.files, name)
	isNestedRepo := strings.HasSuffix(name, "/")
	return notIgnored || isNestedRepo
}

// readPatterns reads a file in gitignore syntax. Git itself cannot read UTF-16, which PowerShell writes.
func readPatterns(file string) (patterns []string) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	raw, _ := os.ReadFile(file) // the receipt names what the copy then lacks
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	for line := range strings.Lines(string(text)) {
		pattern := strings.TrimRight(line, " \r\n")
		endsInEscapedSpace := strings.HasPrefix(line[len(pattern):], " ") && strings.HasSuffix(pattern, `\`)
		if endsInEscapedSpace {
			pattern += " "
		}
		if pattern != "" && !strings.HasPrefix(pattern, "#") && !strings.Contains(pattern, "\x00") {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// fromRoot rewrites the paths that a shell's completion gives, which match nothing in gitignore syntax.
func fromRoot(root, pattern string) string {
	if name, ok := strings.CutPrefix(pattern, "./"); ok {
		return "/" + name
	}
	if !filepath.IsAbs(pattern) {
		return pattern
	}
	name, err := filepath.Rel(root, filepath.Join(home.Canonical(filepath.Dir(filepath.Clean(pattern))), filepath.Base(pattern)))
	if err != nil || !filepath.IsLocal(name) {
		return pattern
	}
	return "/" + filepath.ToSlash(name)
}

// listMatching lists the untracked files that the exclude options match, whatever the ignore rules say.
func (g git) listMatching(ctx context.Context, excludes []string) ([]string, error) {
	if len(excludes) == 0 {
		return nil, nil
	}
	return g.list(ctx, append([]string{"--others", "--ignored"}, excludes...)...)
}

func isInDependency(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(dependencyDirs, part) })
}

// copyEngineFiles adds the paths in EngineFiles that the copy lacks, so that the task keeps the
// project's instructions, models and permission rules. It returns the files that it added.
func (s Space) copyEngineFiles(st *state) ([]string, error) {
	c := missingCopier{from: st.Origin, to: s.root(st)}
	dirs := append(slices.Collect(parents(st.Sub+"/")), ".")
	for _, entry := range s.EngineFiles {
		for _, dir := range dirs {
			name := path.Join(dir, entry)
			if strings.HasPrefix(entry, "/") && dir != "." || name == "." || !filepath.IsLocal(name) {
				continue
			}
			if err := c.copy(name, nil); err != nil {
				return nil, err
			}
		}
	}
	return c.added, s.copyEngineFilesBesideRoot(st)
}

// copyEngineFilesBesideRoot puts a file such as ../key.txt in the holder, where the same path finds it from the copy.
func (s Space) copyEngineFilesBesideRoot(st *state) error {
	c := missingCopier{from: filepath.Dir(st.Origin), to: s.holder(st)}
	for _, entry := range s.EngineFiles {
		name, isBesideRoot := strings.CutPrefix(entry, "/../")
		top, _, _ := strings.Cut(name, "/")
		if !isBesideRoot || !filepath.IsLocal(name) || top == st.Name {
			continue
		}
		info, err := os.Stat(under(c.from, name))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := c.copy(name, nil); err != nil {
			return err
		}
	}
	return nil
}

// missingCopier copies what is not there yet. It follows links, whose targets the copy may lack.
type missingCopier struct {
	from, to string
	added    []string
}

// copy takes the folders that are being copied above name, to stop a cycle.
func (c *missingCopier) copy(name string, above []fs.FileInfo) error {
	from := under(c.from, name)
	to := under(c.to, name)
	info, err := os.Stat(from)
	if err != nil {
		return nil // absent or a broken link, for the engine too
	}
	// A link among the copy's folders may lead back to the caller's files, which must not be written to.
	if link := newFolder(c.to).obstacle(name); link != "" {
		return c.copyBrokenLink(link, above)
	}
	have, err := os.Lstat(to)
	if err == nil && !have.IsDir() {
		return c.copyBrokenLink(name, above)
	}
	isCycle := slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) })
	if isCycle || path.Base(name) == ".git" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	switch {
	case info.Mode().IsRegular():
		c.added = append(c.added, name)
		return copyFile(from, to)
	case !info.IsDir():
		return nil
	case path.Base(name) == "node_modules":
		c.added = append(c.added, name)
		_ = os.Symlink(from, to) // where links are not allowed, the engine installs its own
		return nil
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := c.copy(name+"/"+e.Name(), append(above, info)); err != nil {
			return err
		}
	}
	return nil
}

// copyBrokenLink replaces a link that leads nowhere from the copy by what it leads to from the
// caller's files. The baseline comes later, so that is no change.
func (c *missingCopier) copyBrokenLink(name string, above []fs.FileInfo) error {
	if _, err := os.Stat(under(c.to, name)); err == nil {
		return nil
	}
	if err := os.Remove(under(c.to, name)); err != nil {
		return err
	}
	return c.copy(name, above)
}

// isLocalConfig reports whether an ignored file is likely a secret or a setting that a build or a test needs.
func isLocalConfig(name string) bool {
	patterns := []string{
		".env", ".env.*", "*.env", ".envrc", ".npmrc", ".ohpmrc", "*.local", "*.local.*", "local_settings.py", "secrets.*",
		"local.properties", "key.properties", "keystore.properties", "build-profile.json5", "google-services.json", "agconnect-services.json",
		"*.p12", "*.p7b", "*.cer", "*.jks", "*.keystore", "*.pem", "*.key",
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name)) // the patterns are well formed
		return matched
	})
}
