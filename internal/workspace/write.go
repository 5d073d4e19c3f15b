package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// transaction changes the caller's files by renames alone, and can take them back.
type transaction struct {
	origin  string
	staging string // new files before they move in, and old ones after they move out
	current map[string]callerFile
	undo    []func() error
}

// write carries out the steps and then calls commit, or leaves every file as it
// was. It takes no context: stopping halfway would be worse than finishing.
func write(st *state, steps []fileAction, current map[string]callerFile, commit func() error) error {
	// Staging must be on the files' disk, and a sandbox may allow writes in Dir only.
	staging, err := os.MkdirTemp(under(st.Origin, st.Sub), ".de-run-apply-")
	if err != nil {
		staging, err = os.MkdirTemp(st.Origin, ".de-run-apply-")
		if err != nil {
			return api.Fail(api.KindWorkspace, "workspace.apply_failed", "cause", err)
		}
	}
	t := &transaction{origin: st.Origin, staging: staging, current: current}
	err = t.run(steps)
	if err == nil {
		err = commit()
	}
	if err != nil && t.rollBack() != nil {
		return api.Fail(api.KindWorkspace, "workspace.apply_torn", "cause", err, "path", filepath.Join(staging, "old"))
	}
	_ = removeAll(staging) // the outcome stands either way, and git ignores the folder
	if err != nil {
		return api.AsFault(err, api.KindWorkspace, "workspace.apply_failed")
	}
	for _, step := range steps {
		if step.remove {
			pruneEmpty(st, step.source())
		}
	}
	return nil
}

func (t *transaction) run(steps []fileAction) error {
	if err := os.WriteFile(filepath.Join(t.staging, ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	staged := func(i int) string { return filepath.Join(t.staging, strconv.Itoa(i)) }
	for i, step := range steps {
		if step.put != nil {
			if err := step.put.writeTo(staged(i)); err != nil {
				return err
			}
		}
	}
	// Removals come first, as they may free a name for a folder or a file.
	for _, step := range steps {
		if step.remove {
			if err := t.moveOut(step.source()); err != nil {
				return err
			}
		}
	}
	for i, step := range steps {
		if step.put != nil {
			if err := t.moveIn(staged(i), step.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *content) writeTo(file string) error {
	if c.path == "" {
		return errors.Join(os.WriteFile(file, c.data, 0o600), os.Chmod(file, c.perm))
	}
	info, err := os.Lstat(c.path)
	if err != nil {
		return err
	}
	if isLink(info) {
		return copyLink(c.path, file)
	}
	// The time must be now, or the caller's build would take the file for an old one.
	if _, err := copyBytes(c.path, file); err != nil || c.perm == 0 {
		return err
	}
	return os.Chmod(file, c.perm)
}

// moveOut sets a file aside, provided that it is still the one that was merged.
func (t *transaction) moveOut(name string) error {
	file, was := under(t.origin, name), t.current[name].info
	now, err := os.Lstat(file)
	if err != nil || was == nil || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) {
		return changedMeanwhile(name)
	}
	aside := under(filepath.Join(t.staging, "old"), name)
	if err := os.MkdirAll(filepath.Dir(aside), 0o700); err != nil {
		return err
	}
	return t.rename(file, aside)
}

func (t *transaction) moveIn(staged, name string) error {
	for dir := range parents(name) {
		if err := t.makeDir(dir); err != nil {
			return err
		}
	}
	file := under(t.origin, name)
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil && info.IsDir():
		err = t.removeDirs(file)
	case err == nil:
		err = t.moveOut(name)
	}
	if err != nil {
		return err
	}
	return t.rename(staged, file)
}

func (t *transaction) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Rename(to, from) })
	return nil
}

// makeDir accepts no link in a folder's place, so nothing is written outside the tree.
func (t *transaction) makeDir(name string) error {
	dir := under(t.origin, name)
	if info, err := os.Lstat(dir); err == nil {
		if !info.IsDir() {
			return changedMeanwhile(name)
		}
		return nil
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Remove(dir) })
	return nil
}

// removeDirs removes a folder that holds nothing but folders.
func (t *transaction) removeDirs(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.IsDir() {
			if err := t.removeDirs(filepath.Join(dir, e.Name())); err != nil {
				return err
			}
		}
	}
	if err := os.Remove(dir); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Mkdir(dir, info.Mode().Perm()) })
	return nil
}

func (t *transaction) rollBack() error {
	var errs []error
	for _, undo := range slices.Backward(t.undo) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}

func changedMeanwhile(name string) error {
	return api.Fail(api.KindWorkspace, "workspace.changed_meanwhile", "path", name)
}

// pruneEmpty removes the folders that a deletion has emptied, as git does, but not
// the one that the caller stands in.
func pruneEmpty(st *state, name string) {
	files := newFolder(st.Origin)
	for dir := path.Dir(name); dir != "." && !strings.HasPrefix(st.Sub+"/", dir+"/"); dir = path.Dir(dir) {
		if info, _ := files.stat(dir); info == nil || !info.IsDir() || os.Remove(under(st.Origin, dir)) != nil {
			return
		}
	}
}
