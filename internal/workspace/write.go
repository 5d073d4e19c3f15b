package workspace

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// writer puts a plan's files into its target. No file is ever half written, and none is missing while it is replaced.
type writer struct {
	plan *plan
	// places are where to try to stage, and staging is the one in use.
	places  []string
	staging string
	// workDir is the folder that somebody stands in, from the target.
	workDir string
	// written has the paths that may have changed.
	written map[string]bool
}

func (s Space) newWriter(st *state, p *plan) *writer {
	w := &writer{plan: p, places: stagingPlaces(st), workDir: st.Sub, written: map[string]bool{}}
	if p.intoCopy {
		w.places = []string{filepath.Join(s.holder(st), stagingDir)}
	}
	return w
}

// makeStaging tries several places: it must be on the files' disk, and a sandbox may allow writes in Dir only.
func (w *writer) makeStaging() (err error) {
	for _, place := range w.places {
		w.plan.space.step()
		err = makeHiddenDir(place)
		if err == nil {
			w.staging = place
			return replaceFile(filepath.Join(place, ownerFile), []byte(w.plan.space.Store))
		}
	}
	return err
}

func (w *writer) removeStaging() {
	if w.staging != "" {
		_ = removeAll(w.staging) // git ignores the folder, and the next operation tries again
	}
}

func (w *writer) write() error {
	actions := slices.DeleteFunc(slices.Clone(w.plan.actions), func(a fileAction) bool { return a.unmarkable })
	staged := func(i int) string { return filepath.Join(w.staging, strconv.Itoa(i)) }
	for i, a := range actions {
		if a.put == nil {
			continue
		}
		if err := os.RemoveAll(staged(i)); err != nil {
			return err
		}
		if err := a.put.writeTo(staged(i)); err != nil {
			return err
		}
	}
	// Removals come first, as they may free a name for a folder or a file.
	for _, a := range actions {
		if a.remove {
			if err := w.remove(a.source()); err != nil {
				return err
			}
		}
	}
	for i, a := range actions {
		if a.put != nil {
			if err := w.moveIn(staged(i), a.Path); err != nil {
				return err
			}
		}
	}
	w.tidyDirs(actions)
	return nil
}

// checkUnchanged fails unless the file is still the one that was merged.
func (w *writer) checkUnchanged(name string) error {
	was := w.plan.current[name].info
	now, err := os.Lstat(under(w.plan.target, name))
	if err != nil || was == nil || now.Size() != was.Size() || !now.ModTime().Equal(was.ModTime()) {
		return changedMeanwhile(name)
	}
	return nil
}

func changedMeanwhile(name string) error {
	return failure("workspace.changed_meanwhile", "path", name)
}

func (w *writer) remove(name string) error {
	w.plan.space.step()
	if err := w.checkUnchanged(name); err != nil {
		return err
	}
	w.written[name] = true
	return os.Remove(under(w.plan.target, name))
}

func (w *writer) moveIn(staged, name string) error {
	w.plan.space.step()
	file := under(w.plan.target, name)
	info, err := newFolder(w.plan.target).stat(name)
	if err == nil && isFile(info) {
		err = w.checkUnchanged(name)
	}
	if err != nil {
		return err
	}
	w.written[name] = true
	for dir := range parents(name) {
		if err := w.makeDir(dir); err != nil {
			return err
		}
	}
	if info != nil && info.IsDir() {
		if err := removeEmptyDirs(file); err != nil {
			return err
		}
	}
	w.plan.space.step()
	return renameOver(staged, file, info)
}

// renameOver also replaces a read-only file, which Windows refuses at first.
func renameOver(from, to string, old fs.FileInfo) error {
	err := os.Rename(from, to)
	readOnly := old != nil && old.Mode().IsRegular() && old.Mode()&0o200 == 0
	if !errors.Is(err, fs.ErrPermission) || !readOnly || os.Chmod(to, old.Mode()|0o200) != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Chmod(to, old.Mode()))
	}
	return nil
}

// makeDir accepts no link in a folder's place, so nothing is written outside the tree.
func (w *writer) makeDir(name string) error {
	dir := under(w.plan.target, name)
	if info, err := os.Lstat(dir); err == nil {
		if !info.IsDir() {
			return changedMeanwhile(name)
		}
		return nil
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	if perm, ok := w.plan.oldDirs[name]; ok {
		return os.Chmod(dir, perm)
	}
	return nil
}

// removeEmptyDirs removes a folder that holds nothing but folders.
func removeEmptyDirs(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.IsDir() {
			if err := removeEmptyDirs(filepath.Join(dir, e.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}

// tidyDirs removes the folders that a deletion has emptied, as git does, and brings back the
// empty ones that a reversed merge had found. A folder that resists is left as it is.
func (w *writer) tidyDirs(actions []fileAction) {
	w.plan.space.step()
	reversing := w.plan.oldDirs != nil
	for _, a := range actions {
		// A killed merge may have made a folder and not yet the file in it.
		if a.remove || reversing && a.after.absent() {
			w.pruneAbove(a.source())
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(w.plan.oldDirs)) {
		if newFolder(w.plan.target).obstacle(dir) == "" {
			_ = w.makeDir(dir)
		}
	}
}

func (w *writer) pruneAbove(name string) {
	files := newFolder(w.plan.target)
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		_, isOld := w.plan.oldDirs[dir]
		holdsWorkDir := strings.HasPrefix(w.workDir+"/", dir+"/")
		info, _ := files.stat(dir)
		if info == nil {
			continue
		}
		if isOld || holdsWorkDir || !info.IsDir() || os.Remove(under(w.plan.target, dir)) != nil {
			return
		}
	}
}
