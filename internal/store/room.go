package store

import (
	"math/rand/v2"
	"os"
	"syscall"

	"de-run/internal/api"
)

// reserveBytes is enough to store the ends of many tasks.
const reserveBytes = 1 << 20

func (s *Store) reservePath() string { return s.path + "-reserve" }

// keepReserve sets room aside on the disk, if there is any to spare.
func (s *Store) keepReserve() {
	s.reserveMu.Lock()
	defer s.reserveMu.Unlock()
	if info, err := os.Stat(s.reservePath()); err == nil && info.Size() == reserveBytes {
		return
	}
	// Zeros would take no room on a disk that compresses.
	filler := make([]byte, reserveBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filler) // it never fails
	if os.WriteFile(s.reservePath(), filler, 0o600) != nil {
		_ = os.Remove(s.reservePath()) // the next run tries again
	}
}

// checkRoomToGrow refuses a run that the WAL could take and the database's own file could not, as under a limit
// on a file's size. The WAL could then never be emptied, and not even a removal could be written.
// Free pages count as room, since Scrub may have had no room to give them back.
func (s *Store) checkRoomToGrow(q querier, maxBytes uint64) error {
	const marginBytes = 64 << 10
	const query = `SELECT page_count * page_size, freelist_count * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	var size, free uint64
	if err := q.QueryRow(query).Scan(&size, &free); err != nil {
		return err
	}
	if size > maxBytes || size-free+marginBytes > maxBytes {
		return api.Fail(api.KindCrash, "store.unwritable", "path", s.path, "cause", syscall.EFBIG)
	}
	return nil
}

// UsingReserve runs a write that stops work or frees room. If the write fails, the
// room that was set aside for a full disk is given up, and the write is tried again.
func (s *Store) UsingReserve(write func() error) error {
	err := write()
	if err == nil || IsBusy(err) {
		return err
	}
	if os.Remove(s.reservePath()) != nil {
		return err
	}
	return write()
}

// emptyWAL moves all that the WAL holds into the database, and cuts the WAL to nothing.
func (s *Store) emptyWAL() error {
	var wasBlocked bool
	var pages, movedPages int
	if err := s.db.QueryRow(`PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&wasBlocked, &pages, &movedPages); err != nil {
		return s.fault(err)
	}
	if wasBlocked {
		return api.Fail(api.KindCrash, busyCode, "path", s.path)
	}
	return nil
}

// Scrub leaves nothing of removed runs in the database's files, and gives their room back.
func (s *Store) Scrub() error {
	// secure_delete has zeroed what this build deleted. VACUUM takes what older builds left, but needs room for a copy.
	_, err := s.db.Exec(`VACUUM`)
	if err != nil && !isUnwritable(err) {
		return s.fault(err)
	}
	defer s.keepReserve()
	return s.emptyWAL()
}
