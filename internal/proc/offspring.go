package proc

import (
	"slices"
	"time"
)

// Offspring is a guarded process, or one that it has started, directly or not.
type Offspring struct {
	Identity
	// Session and Group are the same for all processes on a system that has none.
	Parent, Session, Group int
	StartedAt              time.Time
	Dir                    string
	Argv                   []string
}

// Is reports whether both are the same process.
func (o Offspring) Is(other Offspring) bool {
	return o.PID == other.PID && max(o.Created-other.Created, other.Created-o.Created) <= clockSlack
}

// StartedSince is true when the system's clock is too coarse to tell.
func (o Offspring) StartedSince(t time.Time) bool { return !o.StartedAt.Add(startTick).Before(t) }

// Terminate asks the process to end. On Windows that kills it.
func (o Offspring) Terminate() {
	if o.Alive() {
		_ = processOf(o.PID).Terminate() // the next listing tells whether it worked
	}
}

// Kill ends the process.
func (o Offspring) Kill() {
	if o.Alive() {
		_ = processOf(o.PID).Kill() // the next listing tells whether it worked
	}
}

// Offspring lists the process itself, then its descendants, and then those that have its tag and have lost their parent, with
// theirs. Each comes after its parent. The list does not begin with the process if that has ended.
func (id Identity) Offspring() ([]Offspring, error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	children := childrenByParent(parents)
	isListed := map[int]bool{}
	var all []Offspring
	var addTree func(pid int)
	addTree = func(pid int) {
		if isListed[pid] {
			return
		}
		isListed[pid] = true
		if d := descriptionOf(pid); d.Alive() {
			all = append(all, Offspring{
				Identity: d.Identity, Parent: parents[pid], Session: sessionOf(pid), Group: groupOf(pid), StartedAt: startTimeOf(pid), Dir: d.Dir, Argv: d.Args,
			})
		}
		for _, child := range children[pid] {
			// Windows keeps a dead parent's ID, which a later process may have taken.
			if identify(child).Created >= identify(pid).Created-clockSlack {
				addTree(child)
			}
		}
	}
	if id.Alive() {
		addTree(id.PID)
	}
	var orphans []int
	for pid, parent := range parents {
		if !isListed[pid] && tagOf(pid) == id.Tag && tagOf(parent) != id.Tag {
			orphans = append(orphans, pid)
		}
	}
	slices.SortFunc(orphans, func(a, b int) int { return startTimeOf(a).Compare(startTimeOf(b)) })
	for _, pid := range orphans {
		addTree(pid)
	}
	return all, nil
}
