package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"de-run/internal/api"
)

// A record is a folder in the Store with every file that one merge replaced and every file that it wrote,
// byte for byte. Reversing it is how a killed merge is rolled back, and how a finished one is undone.
const (
	oldFilesDir  = "old"
	newFilesDir  = "new"
	manifestFile = "manifest"
)

// merged is a finished merge into the caller's files.
type merged struct {
	Record string `json:"record"`
	// Before and After are snapshots with the part of the work that the caller had.
	Before string `json:"before"`
	After  string `json:"after"`
	// First says that the caller had none of the work before.
	First bool `json:"first,omitempty"`
	// Unchecked is the check that the merge still has to pass.
	Unchecked *Check `json:"unchecked,omitempty"`
	// Token names the merge in its arrivals, and Brought has the places of the layers that it brought.
	Token   string `json:"token,omitempty"`
	Brought []int  `json:"brought,omitempty"`
}

// manifest lists a record's contents.
type manifest struct {
	Old, New map[string]savedFile
	Changes  []api.Change
	// OldDirs has the folders above those files that were there before the merge.
	OldDirs map[string]fs.FileMode
}

type savedFile struct {
	Mode, ID string
	Perm     fs.FileMode
}

func (f savedFile) blob() blob { return blob{mode: f.Mode, id: f.ID} }

func (s Space) recordDir(id string) string { return filepath.Join(s.Store, recordsDir, id) }

// saveRecord saves both sides of the plan's files, and has the plan write the saved ones.
func (s Space) saveRecord(p *plan) (id string, err error) {
	if err := os.MkdirAll(s.path(recordsDir), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.path(recordsDir), "")
	if err != nil {
		return "", err
	}
	m := manifest{Old: map[string]savedFile{}, New: map[string]savedFile{}, OldDirs: map[string]fs.FileMode{}}
	for i, a := range p.actions {
		if !a.writes() {
			continue
		}
		m.Changes = append(m.Changes, a.Change)
		if a.remove {
			err = m.saveOld(p, dir, a.source())
		}
		if err == nil && a.put != nil {
			err = m.saveOld(p, dir, a.Path)
		}
		if err == nil && a.put != nil {
			file := under(filepath.Join(dir, newFilesDir), a.Path)
			m.New[a.Path], err = a.put.save(file)
			p.actions[i].put = &content{path: file, perm: m.New[a.Path].Perm}
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Base(dir), writeGob(filepath.Join(dir, manifestFile), m)
}

func (m *manifest) saveOld(p *plan, dir, name string) (err error) {
	for folder := range parents(name + "/") {
		if info, err := os.Lstat(under(p.target, folder)); err == nil && info.IsDir() {
			m.OldDirs[folder] = info.Mode().Perm()
		}
	}
	if old, ok := p.current[name]; ok {
		original := content{path: under(p.target, name), perm: old.info.Mode().Perm()}
		m.Old[name], err = original.save(under(filepath.Join(dir, oldFilesDir), name))
	}
	return err
}

func (c *content) save(file string) (savedFile, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return savedFile{}, err
	}
	if err := c.writeTo(file); err != nil {
		return savedFile{}, err
	}
	info, err := os.Lstat(file)
	if err != nil {
		return savedFile{}, err
	}
	b, err := hashVerbatim(file, info)
	if isLink(info) {
		return savedFile{Mode: b.mode, ID: b.id}, err
	}
	return savedFile{Mode: b.mode, ID: b.id, Perm: info.Mode().Perm()}, err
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

// hashVerbatim identifies a file by its bytes. The ID is not one of git's.
func hashVerbatim(file string, info fs.FileInfo) (blob, error) {
	if isLink(info) {
		target, err := os.Readlink(file)
		return blob{mode: modeLink, id: hex.EncodeToString([]byte(target))}, err
	}
	f, err := os.Open(file)
	if err != nil {
		return blob{}, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	b := blob{mode: modePlain, id: hex.EncodeToString(h.Sum(nil))}
	if info.Mode()&0o100 != 0 {
		b.mode = modeExecutable
	}
	return b, err
}

func (s Space) readManifest(id string) (m manifest, err error) {
	file := filepath.Join(s.recordDir(id), manifestFile)
	if _, err := os.Stat(file); err != nil {
		return manifest{}, err
	}
	err = readGob(file, &m)
	return m, err
}

// reversed lists the edits that lead from the record's new files back to its old ones, one for each path.
func (m manifest) reversed() []edit {
	counts := map[string]api.Change{}
	for _, c := range m.Changes {
		counts[c.Path] = c
	}
	var edits []edit
	for _, name := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(m.Old)), maps.Keys(m.New))) {
		e := edit{before: m.New[name].blob(), after: m.Old[name].blob(), permBefore: m.New[name].Perm, permAfter: m.Old[name].Perm}
		e.Change = api.Change{Path: name, Status: e.status(), Additions: counts[name].Deletions, Deletions: counts[name].Additions}
		edits = append(edits, e)
	}
	return edits
}

// reversedWithRenames is reversed with each renamed file that is still under its new name moving back, edits and all.
func (m manifest) reversedWithRenames(target string) []edit {
	byPath := map[string]edit{}
	for _, e := range m.reversed() {
		byPath[e.Path] = e
	}
	for _, c := range m.Changes {
		removal, restoral := byPath[c.Path], byPath[c.From]
		wasMoved := removal.Status == "deleted" && restoral.Status == "added"
		if !wasMoved || !exists(under(target, c.Path)) || exists(under(target, c.From)) {
			continue
		}
		move := edit{before: removal.before, after: restoral.after, permBefore: removal.permBefore, permAfter: restoral.permAfter}
		move.Change = api.Change{Path: c.From, From: c.Path, Status: "renamed", Additions: c.Deletions, Deletions: c.Additions}
		delete(byPath, c.Path)
		byPath[c.From] = move
	}
	var edits []edit
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		edits = append(edits, byPath[name])
	}
	return edits
}

// pruneRecords deletes the records that the state does not name. One that stays is only wasted space.
func (s Space) pruneRecords(st *state) {
	needed := map[string]bool{}
	for _, m := range slices.Concat(st.Applies, st.Undos) {
		needed[m.Record] = true
	}
	for _, r := range st.Rescued {
		needed[r.Record] = true
	}
	if st.Journal != nil {
		needed[st.Journal.Record] = true
	}
	entries, _ := os.ReadDir(s.path(recordsDir))
	for _, e := range entries {
		if !needed[e.Name()] {
			_ = removeAll(s.recordDir(e.Name()))
		}
	}
}
