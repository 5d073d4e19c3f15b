package workspace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// A guest is a task that was started in another task's copy. That copy is the guest's caller's files.

// signInAsGuest does nothing for a task whose Dir is in no copy.
func (s Space) signInAsGuest() error {
	host, st := findCopy(s.Dir)
	if st == nil {
		return nil
	}
	if err := os.MkdirAll(host.path(guestsDir), 0o700); err != nil {
		return err
	}
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(s.Store)))
	return replaceFile(filepath.Join(host.path(guestsDir), name), []byte(s.Store))
}

// hasGuests reports whether a guest is in the middle of a round in the copy, or still has a copy of its own to apply there.
func (s Space) hasGuests() bool {
	entries, _ := os.ReadDir(s.path(guestsDir)) // most copies have no such folder
	for _, entry := range entries {
		store, _ := readPointer(filepath.Join(s.path(guestsDir), entry.Name()), "")
		guest, err := Space{Store: store}.load()
		if err != nil || guest.awaitsSnapshot() || guest.hasCopy() && !guest.Discarded {
			return true
		}
	}
	return false
}
