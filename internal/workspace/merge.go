package workspace

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// merge is the one operation behind Apply, Undo and Sync: it makes some edits in files that may have changed
// since. Planning it writes nothing; journal.go carries the plan out.
type merge struct {
	edits    []edit
	versions versions
	// intoCopy is false for a merge into the caller's files.
	intoCopy bool
}

func (m merge) labels() labels {
	if m.intoCopy {
		return labels{ours: "task", theirs: "caller"}
	}
	return labels{ours: "yours", theirs: "task"}
}

// plan is what a merge would do to the files under target.
type plan struct {
	merge
	space   Space
	target  string
	current map[string]targetFile
	actions []fileAction
	// oldDirs has the folders that must be there afterwards, with their permissions, even if they are empty.
	oldDirs map[string]fs.FileMode
}

// targetFile is a file as the plan found it.
type targetFile struct {
	blob
	info fs.FileInfo
}

// fileAction is what one edit does to the target's files.
type fileAction struct {
	edit
	remove     bool     // the file at source() goes
	put        *content // what Path becomes; nil leaves it alone
	marked     bool     // put holds a conflict
	unmarkable bool     // a conflict that markers cannot express: nothing is done
}

func (a fileAction) conflicts() bool { return a.marked || a.unmarkable }
func (a fileAction) writes() bool    { return !a.unmarkable && (a.remove || a.put != nil) }

// content is a file to write: a copy of the one at path, or else data.
type content struct {
	path string
	data []byte
	// perm is 0 for a copy that keeps its own permissions.
	perm fs.FileMode
}

func (s Space) plan(ctx context.Context, st *state, m merge) (*plan, error) {
	p := &plan{merge: m, space: s, target: st.Origin}
	if m.intoCopy {
		p.target = s.root(st)
	}
	if err := p.inspect(ctx); err != nil {
		return nil, err
	}
	for _, e := range m.edits {
		action, err := p.decide(ctx, e)
		if err != nil {
			return nil, err
		}
		p.actions = append(p.actions, action)
	}
	p.stopObstructed()
	return p, nil
}

// outcome describes the plan as one that was not carried out.
func (p *plan) outcome() Outcome {
	o := newOutcome()
	for _, a := range p.actions {
		if a.conflicts() {
			o.Conflicts = append(o.Conflicts, a.Path)
		}
		if a.unmarkable {
			o.Unmarked = append(o.Unmarked, a.Path)
		}
	}
	return o
}

// doneOutcome describes the plan as one that was carried out.
func (p *plan) doneOutcome() Outcome {
	o := p.outcome()
	o.Done = true
	for _, a := range p.actions {
		if !a.unmarkable {
			o.Changes = append(o.Changes, a.Change)
		}
	}
	return o
}

// unmade has the entries that take the edits which the plan cannot make out of the tree that they lead to.
func (p *plan) unmade() map[string]blob {
	entries := map[string]blob{}
	for _, a := range p.actions {
		if a.unmarkable {
			entries[a.Path] = blob{}
			entries[a.source()] = a.before
		}
	}
	return entries
}

// inspect identifies the target's version of each edited file, ignored or not.
func (p *plan) inspect(ctx context.Context) error {
	files := newFolder(p.target)
	p.current = map[string]targetFile{}
	for _, e := range p.edits {
		for _, name := range []string{e.source(), e.Path} {
			info, err := files.stat(name)
			if err != nil {
				return err
			}
			if isFile(info) {
				p.current[name] = targetFile{info: info}
			}
		}
	}
	p.dropOtherCase()
	return p.versions.identify(ctx, p.target, p.current, p.edits)
}

// dropOtherCase forgets a new name that only seems to exist, because the disk
// ignores case and the old name is about to go.
func (p *plan) dropOtherCase() {
	leaving := map[string]fs.FileInfo{}
	for _, e := range p.edits {
		if e.From != "" || e.after.absent() {
			leaving[strings.ToLower(e.source())] = p.current[e.source()].info
		}
	}
	for _, e := range p.edits {
		isNew := e.From != "" || e.before.absent()
		if isNew && os.SameFile(leaving[strings.ToLower(e.Path)], p.current[e.Path].info) {
			delete(p.current, e.Path)
		}
	}
}

func (p *plan) decide(ctx context.Context, e edit) (fileAction, error) {
	a := fileAction{edit: e}
	at := e.Path     // where the target's version is
	base := e.before // what that version grew from
	if e.From != "" {
		old, hasOld := p.current[e.From]
		_, hasNew := p.current[e.Path]
		a.remove = hasOld
		switch {
		case hasOld && !hasNew:
			at = e.From // the target's edits follow the file
		case hasOld && old.blob == e.before:
			base = blob{} // the new name is taken by a file of another origin
		case hasOld:
			a.unmarkable = true
			return a, nil
		}
	}
	ours := p.current[at]

	var err error
	switch {
	case ours.blob == e.after && at == e.Path:
	case ours.blob == base && e.after.absent():
		a.remove = true
	case ours.blob == base:
		a.put, err = p.take(ctx, e, at, base)
	case ours.regular() && e.after.regular() && (base.regular() || base.absent()):
		err = p.combine(ctx, &a, at, base)
	default:
		a.unmarkable = true
	}
	return a, err
}

// take is the edited file as it stands, for a target that has not changed its own.
func (p *plan) take(ctx context.Context, e edit, at string, base blob) (*content, error) {
	c := &content{path: p.versions.afterFile(e), perm: e.permAfter}
	ours := p.current[at]
	if !ours.regular() || !e.after.regular() {
		return c, nil
	}
	c.perm = mergePerm(ours.info.Mode().Perm(), base, e)

	// Where git converts line ends, a diff does not show that they differ, so the target keeps its own.
	const largestText = 16 << 20
	if ours.info.Size() > largestText {
		return c, nil
	}
	old, err := os.ReadFile(under(p.target, at))
	if err != nil || isBinary(old) {
		return c, err
	}
	data, err := os.ReadFile(c.path)
	if err != nil || isBinary(data) {
		return c, err
	}
	if text, ok := p.keepFilteredOut(ctx, e, old); ok {
		return &content{data: text, perm: c.perm}, nil
	}
	switch {
	case isConvertedCRLF(old, ours.blob):
		return &content{data: toCRLF(data), perm: c.perm}, nil
	case isConvertedCRLF(data, e.after) && bytes.Contains(old, lf) && !bytes.Contains(old, crlf):
		return &content{data: toLF(data), perm: c.perm}, nil
	}
	return c, nil
}

// keepFilteredOut makes the edit in a text that holds more than its blob, because a clean filter drops some
// lines, such as a notebook's outputs. It reports false for any other text, and where the edit touches those lines.
func (p *plan) keepFilteredOut(ctx context.Context, e edit, ourText []byte) ([]byte, bool) {
	id := e.before.id
	isUnfiltered := objectID("blob", ourText, id) == id || objectID("blob", toLF(ourText), id) == id
	if isUnfiltered {
		return nil, false
	}
	// A filter that cannot give the text back, as Git LFS with no server, must not stop a merge that does not need it.
	before, after, err := p.versions.texts(ctx, e)
	if err != nil || bytes.Equal(before, ourText) {
		return nil, false
	}
	text, conflict, err := p.space.mergeText(ctx, [3][]byte{ourText, before, after}, p.labels())
	return text, err == nil && !conflict
}

// combine merges two regular files. It works on their checked-out form, so that
// markers never land in what a filter stores, such as an LFS pointer.
func (p *plan) combine(ctx context.Context, a *fileAction, at string, base blob) error {
	ours := p.current[at]
	perm := mergePerm(ours.info.Mode().Perm(), base, a.edit)
	staysPut := at == a.Path && perm == ours.info.Mode().Perm()
	switch {
	case ours.id == a.after.id || base.id == a.after.id:
		if !staysPut {
			a.put = &content{path: under(p.target, at), perm: perm}
		}
		return nil
	case ours.id == base.id:
		var err error
		a.put, err = p.take(ctx, a.edit, at, base)
		return err
	}

	ourText, err := os.ReadFile(under(p.target, at))
	if err != nil {
		return err
	}
	before, after, err := p.versions.texts(ctx, a.edit)
	if err != nil {
		return err
	}
	if base.absent() {
		before = nil
	}
	if isBinary(ourText) || isBinary(before) || isBinary(after) {
		a.unmarkable = true
		return nil
	}
	// The target's line ends need not be those of a checkout.
	switch {
	case allCRLF(ourText) && !bytes.Contains(before, crlf):
		before = toCRLF(before)
		after = toCRLF(after)
	case allCRLF(before) && !bytes.Contains(ourText, crlf):
		before = toLF(before)
		after = toLF(after)
	}
	text, conflict, err := p.space.mergeText(ctx, [3][]byte{ourText, before, after}, p.labels())
	// Two unrelated files of one name conflict even if one of them is empty.
	a.marked = conflict || base.absent()
	if !staysPut || !bytes.Equal(text, ourText) {
		a.put = &content{data: text, perm: perm}
	}
	return err
}

// mergePerm keeps the target's permissions, and follows the edit only where it changed the executable bit.
// An edit that knows its permissions restores them exactly.
func mergePerm(perm fs.FileMode, base blob, e edit) fs.FileMode {
	wasExecutable := base.mode == modeExecutable
	isExecutable := e.after.mode == modeExecutable
	switch {
	case e.permAfter != 0 && perm == e.permBefore:
		return e.permAfter
	case isExecutable && !wasExecutable:
		return perm | perm&0o444>>2
	case wasExecutable && !isExecutable:
		return perm &^ 0o111
	}
	return perm
}

// stopObstructed makes conflicts of the actions that would have to destroy something
// to make room: a file where they need a folder, or the reverse.
func (p *plan) stopObstructed() {
	files := newFolder(p.target)
	// A stopped rename keeps its old file, which may obstruct another action.
	for again := true; again; {
		again = false
		leaving := map[string]bool{}
		for _, a := range p.actions {
			if a.remove && !a.unmarkable {
				leaving[a.source()] = true
			}
		}
		for i, a := range p.actions {
			if a.put != nil && !a.unmarkable && obstructed(files, a.Path, leaving) {
				p.actions[i].unmarkable = true
				again = true
			}
		}
	}
}

func obstructed(files folder, name string, leaving map[string]bool) bool {
	if obstacle := files.obstacle(name); obstacle != "" {
		return !leaving[obstacle]
	}
	info, err := files.stat(name)
	if info == nil || isFile(info) {
		return err != nil
	}
	return filepath.WalkDir(under(files.root, name), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if rel, err := filepath.Rel(files.root, path); err != nil || !leaving[filepath.ToSlash(rel)] {
			return fs.ErrExist
		}
		return nil
	}) != nil
}

var crlf, lf = []byte("\r\n"), []byte("\n")

func toLF(text []byte) []byte   { return bytes.ReplaceAll(text, crlf, lf) }
func toCRLF(text []byte) []byte { return bytes.ReplaceAll(toLF(text), lf, crlf) }

func allCRLF(text []byte) bool {
	n := bytes.Count(text, crlf)
	return n > 0 && n == bytes.Count(text, lf)
}

// isConvertedCRLF reports whether the text has CRLF on the disk and LF in its blob.
func isConvertedCRLF(text []byte, b blob) bool {
	return allCRLF(text) && objectID("blob", toLF(text), b.id) == b.id
}
