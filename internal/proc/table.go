package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	reapLimit = 3 * time.Second
	// Linux derives creation times from a boot time that it gives in whole seconds.
	clockSlack = 1100
)

func handle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

func createdAt(pid int) int64 {
	created, _ := handle(pid).CreateTime() // 0 for a process that is gone
	return created
}

func parentOf(pid int) int {
	parent, _ := handle(pid).Ppid()
	return int(parent)
}

func markOf(pid int) string {
	env, _ := handle(pid).Environ() // another user's process is not ours
	for _, entry := range env {
		if mark, found := strings.CutPrefix(entry, MarkVar+"="); found {
			return mark
		}
	}
	return ""
}

// Alive reports whether the process still runs. One that only awaits its parent does not.
func (id Identity) Alive() bool {
	created := createdAt(id.PID)
	if created == 0 || max(created-id.Created, id.Created-created) > clockSlack {
		return false
	}
	status, _ := handle(id.PID).Status()
	return !slices.Contains(status, process.Zombie)
}

func table() ([]int, error) {
	found, err := process.Pids()
	if err != nil {
		return nil, err
	}
	// An unreadable table can look like an empty one, which would pass for proof.
	if env, _ := handle(os.Getpid()).Environ(); len(env) == 0 || !slices.Contains(found, int32(os.Getpid())) {
		return nil, errors.New("the process table cannot be read")
	}
	pids := make([]int, len(found))
	for i, pid := range found {
		pids[i] = int(pid)
	}
	return pids, nil
}

// victims lists the process, its group, the marked processes started after since, and all their descendants.
func victims(id Identity, since time.Time) ([]Identity, error) {
	pids, err := table()
	if err != nil {
		return nil, err
	}
	var found []Identity
	children := map[int][]Identity{}
	for _, pid := range pids {
		p := Identity{PID: pid, Created: createdAt(pid)}
		young := !since.IsZero() && p.Created >= since.UnixMilli()-clockSlack
		switch {
		case pid == os.Getpid():
		case pid == id.PID && id.Alive(), (young || groupOf(pid) == id.PID) && markOf(pid) == id.Mark:
			found = append(found, p)
		default:
			parent := parentOf(pid)
			children[parent] = append(children[parent], p)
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
	return found, nil
}

// Reap kills a process with its tree, and the processes with its mark that were
// started after since. A nil error is proof that they are gone.
func Reap(id Identity, since time.Time) error { return reap(id, since, nil) }

func reap(id Identity, since time.Time, known []Identity) error {
	for deadline := time.Now().Add(reapLimit); ; time.Sleep(10 * time.Millisecond) {
		found, err := victims(id, since)
		if err != nil {
			return err
		}
		known = slices.DeleteFunc(append(known, found...), func(p Identity) bool { return !p.Alive() })
		if len(known) == 0 {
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

// Stray is a marked process.
type Stray struct {
	PID        int
	Name, Mark string
	// Detached means that its parent is neither marked nor a guard of this process.
	Detached bool
}

// Marked lists the processes whose mark has the prefix.
func Marked(prefix string) ([]Stray, error) {
	pids, err := table()
	var found []Stray
	for _, pid := range pids {
		if mark := markOf(pid); strings.HasPrefix(mark, prefix) {
			name, _ := handle(pid).Name()
			parent := parentOf(pid)
			found = append(found, Stray{pid, name, mark, markOf(parent) != mark && parentOf(parent) != os.Getpid()})
		}
	}
	return found, err
}

// Jobs lists the process groups that a server has started for commands.
func (id Identity) Jobs() []int {
	found, _ := process.Pids() // with no table there is nothing to wait for
	var groups []int
	for _, p := range found {
		if pid := int(p); pid != id.PID && groupOf(pid) == pid && markOf(pid) == id.Mark && groupOf(parentOf(pid)) == id.PID {
			groups = append(groups, pid)
		}
	}
	return groups
}

// Caged reports whether this process is in a sandbox that ends it with the command that started it.
func Caged() bool {
	name, _ := handle(1).Name()
	return name == "bwrap"
}
