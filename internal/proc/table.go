package proc

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const reapLimit = 3 * time.Second

func handle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

func createdAt(pid int) int64 {
	created, _ := handle(pid).CreateTime() // 0 for a process that is gone
	return created
}

func markOf(pid int) string {
	env, _ := handle(pid).Environ() // another user's process is not ours
	for _, entry := range env {
		if mark, found := strings.CutPrefix(entry, TagVar+"="); found {
			return mark
		}
	}
	return ""
}

// Alive reports whether the process still runs. One that only awaits its parent does not.
func (id Identity) Alive() bool {
	created := createdAt(id.PID)
	return created != 0 && max(created-id.Created, id.Created-created) <= clockSlack && !defunct(id.PID)
}

// table maps each process to its parent.
func table() (map[int]int, error) {
	parent, err := parents()
	if err != nil {
		return nil, err
	}
	// An unreadable table can look like an empty one, which would pass for proof.
	_, listed := parent[os.Getpid()]
	if env, _ := handle(os.Getpid()).Environ(); len(env) == 0 || !listed {
		return nil, errors.New("the process table cannot be read")
	}
	return parent, nil
}

// family lists the chosen processes and all their descendants, but never this process.
func family(chosen func(p Identity, parent int) bool) ([]Identity, error) {
	parent, err := table()
	var found []Identity
	children := map[int][]Identity{}
	for _, pid := range slices.Sorted(maps.Keys(parent)) {
		switch p := (Identity{PID: pid, Created: createdAt(pid)}); {
		case pid == os.Getpid():
		case chosen(p, parent[pid]):
			found = append(found, p)
		default:
			children[parent[pid]] = append(children[parent[pid]], p)
		}
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].PID] {
			// Windows keeps a dead parent's ID, which a later process may have taken.
			if child.Created >= found[i].Created-clockSlack {
				found = append(found, child)
			}
		}
	}
	return found, err
}

func (id Identity) startedAfter(t time.Time) bool {
	return !t.IsZero() && id.Created >= t.UnixMilli()-clockSlack
}

func (id Identity) among(others []Identity) bool {
	return slices.ContainsFunc(others, func(other Identity) bool { return other.PID == id.PID && other.Alive() })
}

// victims lists the process, its group, the marked processes started after since, the known ones, and all their descendants.
func victims(id Identity, since time.Time, known []Identity) ([]Identity, error) {
	alive := id.Alive()
	return family(func(p Identity, _ int) bool {
		// Once the leader is gone, only the mark tells its group from a later one with the same number.
		grouped := groupOf(p.PID) == id.PID
		return alive && (grouped || p.PID == id.PID) || p.among(known) || (grouped || p.startedAfter(since)) && markOf(p.PID) == id.Tag
	})
}

// Reap kills a process with its tree, and the processes with its mark that were
// started after since. A nil error is proof that they are gone.
func Reap(id Identity, since time.Time) error { return reap(id, since, nil) }

func reap(id Identity, since time.Time, known []Identity) error {
	for deadline := time.Now().Add(reapLimit); ; time.Sleep(10 * time.Millisecond) {
		found, err := victims(id, since, known)
		if err != nil {
			return err
		}
		if known = slices.DeleteFunc(found, func(p Identity) bool { return !p.Alive() }); len(known) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d does not end", known[0].PID)
		}
		for _, p := range known {
			_ = handle(p.PID).Kill() // the next pass shows whether it worked
		}
	}
}

// Tagged is a marked process.
type Tagged struct {
	PID       int
	Name, Tag string
	// Detached means that its parent is neither marked nor a guard of this process.
	Detached bool
}

// FindTagged lists the processes whose mark has the prefix.
func FindTagged(prefix string) ([]Tagged, error) {
	parent, err := table()
	var found []Tagged
	for _, pid := range slices.Sorted(maps.Keys(parent)) {
		if mark := markOf(pid); strings.HasPrefix(mark, prefix) {
			name, _ := handle(pid).Name()
			found = append(found, Tagged{pid, name, mark, markOf(parent[pid]) != mark && parent[parent[pid]] != os.Getpid()})
		}
	}
	return found, err
}
