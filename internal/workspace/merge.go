package workspace

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// fileAction is what one edit does to the caller's files.
type fileAction struct {
	edit
	remove     bool     // the file at source() goes
	put        *content // what Path becomes; nil leaves it alone
	marked     bool     // put holds a conflict
	unmarkable bool     // a conflict that cannot be marked: nothing is done
}

// content is a file to write: a copy of the one at path, or else data.
type content struct {
	path string
	data []byte
	// perm is 0 for a copy that keeps its own permissions.
	perm fs.FileMode
}

// merger decides, file by file, how the task's edits meet the caller's.
type merger struct {
	git          git
	scratch      string
	origin, root string
	current      map[string]callerFile
}

func (m merger) plan(ctx context.Context, e edit) (fileAction, error) {
	s := fileAction{edit: e}
	at, base := e.Path, e.before // where the caller's version is, and what it grew from
	if e.From != "" {
		old, hasOld := m.current[e.From]
		_, hasNew := m.current[e.Path]
		s.remove = hasOld
		switch {
		case hasOld && !hasNew:
			at = e.From // the caller's edits follow the file
		case hasOld && old.blob == e.before:
			base = blob{} // the new name is taken by a file of another origin
		case hasOld:
			s.unmarkable = true
			return s, nil
		}
	}
	ours := m.current[at]

	var err error
	switch {
	case ours.blob == e.after && at == e.Path:
	case ours.blob == base && e.after.absent():
		s.remove = true
	case ours.blob == base:
		s.put, err = m.take(e, at, base)
	case ours.regular() && e.after.regular() && (base.regular() || base.absent()):
		err = m.merge(ctx, &s, at, base)
	default:
		s.unmarkable = true
	}
	return s, err
}

// take is the task's file as it stands, for a caller who has not changed theirs.
func (m merger) take(e edit, at string, base blob) (*content, error) {
	c := &content{path: under(m.root, e.Path)}
	ours := m.current[at]
	if !ours.regular() || !e.after.regular() {
		return c, nil
	}
	c.perm = mergePerm(ours.info.Mode().Perm(), base, e.after)

	// Where git converts line ends, the diff does not show that the task's tools
	// dropped the caller's, so they are put back.
	const largestText = 16 << 20
	if ours.info.Size() > largestText {
		return c, nil
	}
	old, err := os.ReadFile(under(m.origin, at))
	if err != nil || isBinary(old) || !allCRLF(old) || !hasID(toLF(old), ours.id) {
		return c, err
	}
	data, err := os.ReadFile(c.path)
	if err != nil || isBinary(data) {
		return c, err
	}
	return &content{data: toCRLF(data), perm: c.perm}, nil
}

// merge combines two regular files. It works on their checked-out form, so that
// markers never land in what a filter stores, such as an LFS pointer.
func (m merger) merge(ctx context.Context, s *fileAction, at string, base blob) error {
	ours := m.current[at]
	perm := mergePerm(ours.info.Mode().Perm(), base, s.after)
	switch {
	case ours.id == s.after.id || base.id == s.after.id:
		s.put = &content{path: under(m.origin, at), perm: perm}
		return nil
	case ours.id == base.id:
		var err error
		s.put, err = m.take(s.edit, at, base)
		return err
	}

	yours, err := os.ReadFile(under(m.origin, at))
	if err != nil {
		return err
	}
	before, err := m.checkout(ctx, s.source(), base)
	if err != nil {
		return err
	}
	theirs, err := m.checkout(ctx, s.Path, s.after)
	if err != nil {
		return err
	}
	if isBinary(yours) || isBinary(before) || isBinary(theirs) {
		s.unmarkable = true
		return nil
	}
	// The caller's line ends need not be those of a checkout.
	switch {
	case allCRLF(yours) && !bytes.Contains(before, crlf):
		before, theirs = toCRLF(before), toCRLF(theirs)
	case allCRLF(before) && !bytes.Contains(yours, crlf):
		before, theirs = toLF(before), toLF(theirs)
	}
	merged, conflict, err := m.mergeText(ctx, yours, before, theirs)
	// Two unrelated files of one name conflict even if one of them is empty.
	s.put, s.marked = &content{data: merged, perm: perm}, conflict || base.absent()
	return err
}

func (m merger) checkout(ctx context.Context, name string, b blob) ([]byte, error) {
	if b.absent() {
		return nil, nil
	}
	return m.git.run(ctx, "cat-file", "--filters", "--path="+name, b.id)
}

func (m merger) mergeText(ctx context.Context, yours, base, theirs []byte) (merged []byte, conflict bool, err error) {
	args := []string{"merge-file", "--stdout", "-L", "yours", "-L", "base", "-L", "task", "--"}
	for i, data := range [][]byte{yours, base, theirs} {
		file := filepath.Join(m.scratch, fmt.Sprint("side", i))
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, file)
	}
	merged, err = m.git.run(ctx, args...)
	if code := exitCode(err); code > 0 && code < 128 { // the number of conflicts
		return merged, true, nil
	}
	return merged, false, err
}

// mergePerm keeps the caller's permissions, and follows the task only where it
// changed the executable bit.
func mergePerm(perm fs.FileMode, base, after blob) fs.FileMode {
	switch was, is := base.mode == modeExecutable, after.mode == modeExecutable; {
	case is && !was:
		return perm | perm&0o444>>2
	case was && !is:
		return perm &^ 0o111
	}
	return perm
}

var crlf, lf = []byte("\r\n"), []byte("\n")

func toLF(text []byte) []byte   { return bytes.ReplaceAll(text, crlf, lf) }
func toCRLF(text []byte) []byte { return bytes.ReplaceAll(toLF(text), lf, crlf) }

func allCRLF(text []byte) bool {
	n := bytes.Count(text, crlf)
	return n > 0 && n == bytes.Count(text, lf)
}

// isBinary is git's own test.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// hasID reports whether data is the blob with that ID.
func hasID(data []byte, id string) bool {
	h := sha1.New()
	if len(id) == 2*sha256.Size {
		h = sha256.New()
	}
	h.Write(fmt.Appendf(nil, "blob %d\x00", len(data)))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil)) == id
}
