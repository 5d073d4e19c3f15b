package proc

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

func processOf(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

// identify leaves Tag empty, and Created 0 for a process that is gone.
func identify(pid int) Identity {
	created, _ := processOf(pid).CreateTime()
	return Identity{PID: pid, Created: created}
}

func tagOf(pid int) string {
	env, _ := processOf(pid).Environ() // another user's process is not ours
	for _, entry := range env {
		if tag, found := strings.CutPrefix(entry, TagVar+"="); found {
			return tag
		}
	}
	return ""
}

// Alive reports whether the process still runs. One that only awaits its parent does not.
func (id Identity) Alive() bool {
	created := identify(id.PID).Created
	sameProcess := created != 0 && max(created-id.Created, id.Created-created) <= clockSlack
	return sameProcess && !isZombie(id.PID)
}

// startedAfter is false for the zero time.
func (id Identity) startedAfter(t time.Time) bool {
	return !t.IsZero() && id.Created >= t.UnixMilli()-clockSlack
}

func (id Identity) isAmong(others []Identity) bool {
	return slices.ContainsFunc(others, func(other Identity) bool { return other.PID == id.PID && other.Alive() })
}

// readTable maps each process to its parent.
func readTable() (map[int]int, error) {
	parents, err := listParents()
	if err != nil {
		return nil, err
	}
	// An unreadable table can look like an empty one, which would pass for proof.
	_, seesItself := parents[os.Getpid()]
	ownEnv, _ := processOf(os.Getpid()).Environ()
	if !seesItself || len(ownEnv) == 0 {
		return nil, errors.New("the process table cannot be read")
	}
	return parents, nil
}

// withDescendants lists the chosen processes and all their descendants, but never this process.
func withDescendants(chosen func(p Identity, parent int) bool) ([]Identity, error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	delete(parents, os.Getpid())
	var found []Identity
	children := map[int][]Identity{}
	for _, pid := range slices.Sorted(maps.Keys(parents)) {
		p := identify(pid)
		parent := parents[pid]
		if chosen(p, parent) {
			found = append(found, p)
		} else {
			children[parent] = append(children[parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].PID] {
			// Windows keeps a dead parent's ID, which a later process may have taken.
			youngerThanParent := child.Created >= found[i].Created-clockSlack
			if youngerThanParent {
				found = append(found, child)
			}
		}
	}
	return found, nil
}

// Tagged is a process that has a tag in its environment.
type Tagged struct {
	PID       int
	Name, Tag string
	// Detached means that its parent neither has its tag nor is a guard of this process.
	Detached bool
}

// FindTagged lists the processes whose tag has the prefix.
func FindTagged(prefix string) ([]Tagged, error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	var found []Tagged
	for _, pid := range slices.Sorted(maps.Keys(parents)) {
		tag := tagOf(pid)
		if !strings.HasPrefix(tag, prefix) {
			continue
		}
		name, _ := processOf(pid).Name()
		parent := parents[pid]
		parentIsOurGuard := parents[parent] == os.Getpid()
		found = append(found, Tagged{PID: pid, Name: name, Tag: tag, Detached: tagOf(parent) != tag && !parentIsOurGuard})
	}
	return found, nil
}
