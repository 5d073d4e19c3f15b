package store

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func storeWithPrompt(t *testing.T, prompt string) (*Store, home.Dir) {
	dir := home.Dir(t.TempDir())
	s, err := Open(dir)
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	state, _ := task.New("task_a_1", api.Spec{}, prompt, time.Now())
	assert.NoError(t, s.Create([]task.State{state}))
	return s, dir
}

func TestScrubTakesWhatAnOlderBuildLeftInFreePages(t *testing.T) {
	s, dir := storeWithPrompt(t, strings.Repeat("the-secret ", 5000))
	_, err := s.db.Exec(`PRAGMA secure_delete=0`)
	assert.NoError(t, err)
	assert.NoError(t, s.Remove("run_a"))
	isOnDisk := func() (found bool) {
		paths, _ := filepath.Glob(dir.Database() + "*")
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			found = found || strings.Contains(string(content), "the-secret")
		}
		return found
	}
	assert.Equal(t, "before", isOnDisk(), true)
	assert.NoError(t, s.Scrub())
	assert.Equal(t, "after", isOnDisk(), false)
}

func TestTheFreePagesOfARemovedRunAreRoom(t *testing.T) {
	s, _ := storeWithPrompt(t, strings.Repeat("x", 200_000))
	size := queryValue[uint64](t, s, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`)
	assert.Equal(t, "while the file is full", codeOf(s.checkRoomToGrow(s.db, size)), "store.unwritable")
	assert.NoError(t, s.Remove("run_a"))
	assert.NoError(t, s.checkRoomToGrow(s.db, size))
	assert.Equal(t, "when the file is over the limit", codeOf(s.checkRoomToGrow(s.db, size-1)), "store.unwritable")
}

func TestADatabaseThatIsHeldIsBusyOrOnAnUnfitFileSystem(t *testing.T) {
	s, dir := storeWithPrompt(t, "x")
	_, err := s.db.Exec(`PRAGMA busy_timeout=1`)
	assert.NoError(t, err)
	other, err := sql.Open("sqlite", dir.Database())
	assert.NoError(t, err)
	defer other.Close()
	_, err = other.Exec(`BEGIN IMMEDIATE`)
	assert.NoError(t, err)

	assert.Equal(t, "busy", IsBusy(s.Remove("run_a")), true)
	_, held := s.db.Exec(`DELETE FROM tasks`)
	assert.Equal(t, "on a network", faultFor(held, "db", "nfs").Code, "store.network")
	_, err = other.Exec(`ROLLBACK`)
	assert.NoError(t, err)
	assert.NoError(t, s.Remove("run_a"))
}

func TestTheReserveIsGivenUpOnlyForAWriteThatFails(t *testing.T) {
	s, _ := storeWithPrompt(t, "x")
	hasReserve := func() bool {
		_, err := os.Stat(s.reservePath())
		return err == nil
	}
	assert.NoError(t, s.UsingReserve(func() error { return nil }))
	assert.Equal(t, "kept", hasReserve(), true)
	assert.NoError(t, s.UsingReserve(func() error {
		if hasReserve() {
			return errors.New("no room")
		}
		return nil
	}))
	assert.NoError(t, s.Create(nil))
	assert.Equal(t, "set aside again by the next run", hasReserve(), true)
}
