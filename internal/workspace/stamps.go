package workspace

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"io/fs"
	"os"
)

// An index entry begins with a stamp: the times, inode, owner and size that its file had when git last read it.
// Git reads a file again only if its stamp differs, and has no command that renews a stamp without reading.
// A new copy would so be read in full, although its contents are known. The layout is in gitformat-index(5).

// The places of an entry's fields. Each has 32 bits, and a time has two: seconds and nanoseconds.
const (
	changedAt  = 0
	modifiedAt = 8
	deviceAt   = 16
	inodeAt    = 20
	userAt     = 28
	groupAt    = 32
	sizeAt     = 36
	idAt       = 40
)

// indexEntry is a file's entry in an index that is held in memory.
type indexEntry struct {
	name string
	// stamp and id are parts of the index's own bytes.
	stamp, id []byte
}

func (e indexEntry) blobID() string { return hex.EncodeToString(e.id) }

// hasTimeAndSizeOf compares only what a copy of a file has in common with its original.
func (e indexEntry) hasTimeAndSizeOf(info fs.FileInfo) bool {
	sameTime := binary.BigEndian.Uint32(e.stamp[modifiedAt:]) == uint32(info.ModTime().Unix())
	sameSize := binary.BigEndian.Uint32(e.stamp[sizeAt:]) == uint32(info.Size())
	return sameTime && sameSize
}

func (e indexEntry) put(at int, value uint32) { binary.BigEndian.PutUint32(e.stamp[at:], value) }

// restamp leaves the mode alone, so git still sees a change in that.
func (e indexEntry) restamp(info fs.FileInfo) {
	e.put(modifiedAt, uint32(info.ModTime().Unix()))
	e.put(modifiedAt+4, uint32(info.ModTime().Nanosecond()))
	e.put(sizeAt, uint32(info.Size()))
	e.putSystemFields(info)
}

// newHash is the hash that made the sample ID.
func newHash(sample string) hash.Hash {
	if len(sample) == 2*sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// editIndex lets edit change the stamps of an index that no git is using. It leaves alone
// an index that is absent or in an unknown format, which only costs git the time to read the files.
func editIndex(file, sampleID string, edit func([]indexEntry) error) error {
	if !canStamp || !exists(file) {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	checksum := newHash(sampleID)
	entries, ok := parseIndex(data, checksum.Size())
	if !ok {
		return nil
	}
	if err := edit(entries); err != nil {
		return err
	}
	body := data[:len(data)-checksum.Size()]
	checksum.Write(body)
	return os.WriteFile(file, checksum.Sum(body), 0o666)
}

// parseIndex reads versions 2 to 4.
func parseIndex(data []byte, idSize int) (entries []indexEntry, ok bool) {
	const headerSize, flagsSize, extendedFlag = 12, 2, 0x4000
	if len(data) < headerSize+idSize || !bytes.HasPrefix(data, []byte("DIRC")) {
		return nil, false
	}
	version := binary.BigEndian.Uint32(data[4:])
	if version < 2 || version > 4 {
		return nil, false
	}
	rest := data[headerSize : len(data)-idSize]
	previous := ""
	for range binary.BigEndian.Uint32(data[8:]) {
		flagsAt := idAt + idSize
		nameAt := flagsAt + flagsSize
		if len(rest) > nameAt && binary.BigEndian.Uint16(rest[flagsAt:])&extendedFlag != 0 {
			nameAt += flagsSize
		}
		if len(rest) <= nameAt {
			return nil, false
		}
		shared := ""
		if version == 4 {
			dropped, width := readOffset(rest[nameAt:])
			if width == 0 || dropped > len(previous) {
				return nil, false
			}
			shared = previous[:len(previous)-dropped]
			nameAt += width
		}
		ending, _, _ := bytes.Cut(rest[nameAt:], []byte{0})
		size := nameAt + len(ending) + 1
		if version < 4 {
			const alignment = 8
			size = (size + alignment - 1) / alignment * alignment
		}
		if size > len(rest) {
			return nil, false
		}
		previous = shared + string(ending)
		entries = append(entries, indexEntry{name: previous, stamp: rest[:idAt], id: rest[idAt:flagsAt]})
		rest = rest[size:]
	}
	return entries, true
}

// readOffset reads git's number of varying width. The width is 0 for one that is cut off, or too large to be a name's length.
func readOffset(data []byte) (value, width int) {
	const widest, moreFollows = 4, 0x80
	for i, b := range data[:min(len(data), widest)] {
		value |= int(b &^ moreFollows)
		if b&moreFollows == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}
