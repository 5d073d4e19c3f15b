package proc

import (
	"slices"
	"time"
)

// startTick is how much later than its StartedAt a process may have started.
const startTick = 20 * time.Millisecond

// Worker is a process that a server has started for some part of its work, or one that such a process has left behind.
type Worker struct {
	PID       int
	StartedAt time.Time
	Name, Dir string
	Argv      []string
	// Detached means that the worker has a session of its own. Windows has none.
	Detached bool
}

// StartedSince is true when the system's clock is too coarse to tell.
func (w Worker) StartedSince(t time.Time) bool { return !w.StartedAt.Add(startTick).Before(t) }

// Workers lists a server's workers, oldest first. The server is the process itself and,
// as it may be only a launcher, those of its descendants that ran when it became ready.
func (id Identity) Workers(readyAt time.Time) ([]Worker, error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	children := childrenByParent(parents)
	var pids []int
	server := []int{id.PID}
	for i := 0; i < len(server); i++ {
		for _, pid := range children[server[i]] {
			if startTimeOf(pid).After(readyAt) {
				pids = append(pids, pid)
			} else if !slices.Contains(server, pid) {
				server = append(server, pid)
			}
		}
	}
	for pid, parent := range parents {
		if id.hasLeftBehind(pid, parent) && startTimeOf(pid).After(readyAt) {
			pids = append(pids, pid)
		}
	}
	var workers []Worker
	for _, pid := range pids {
		d := descriptionOf(pid)
		worker := Worker{PID: pid, StartedAt: startTimeOf(pid), Name: d.Name, Dir: d.Dir, Argv: d.Args, Detached: sessionOf(pid) == pid}
		if d.Alive() {
			workers = append(workers, worker)
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return a.StartedAt.Compare(b.StartedAt) })
	return workers, nil
}

// hasLeftBehind reports whether a process is in the server's session, and has lost its parent there.
func (id Identity) hasLeftBehind(pid, parent int) bool {
	session := sessionOf(id.PID)
	if session <= 0 || sessionOf(pid) != session || sessionOf(parent) == session {
		return false
	}
	return groupOf(pid) == id.PID || tagOf(pid) == id.Tag
}

func childrenByParent(parents map[int]int) map[int][]int {
	children := map[int][]int{}
	for pid, parent := range parents {
		children[parent] = append(children[parent], pid)
	}
	return children
}

// Trees is some workers with their descendants, less the daemons that have left for a session of their own.
type Trees struct {
	members []Identity
	// terminated has the members that were asked to end.
	terminated []int
}

// Add adds a worker. Update finds its descendants.
func (t *Trees) Add(w Worker) { t.members = append(t.members, identify(w.PID)) }

// Has reports whether the process is a member.
func (t *Trees) Has(pid int) bool {
	return slices.ContainsFunc(t.members, func(member Identity) bool { return member.PID == pid })
}

// Update drops the members that have ended and adds their new descendants. It returns the members' IDs.
func (t *Trees) Update() (running []int, err error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	children := childrenByParent(parents)
	t.members = slices.DeleteFunc(t.members, func(member Identity) bool { return !member.Alive() })
	for i := 0; i < len(t.members); i++ {
		parent := t.members[i]
		running = append(running, parent.PID)
		for _, pid := range children[parent.PID] {
			child := identify(pid)
			// Windows keeps a dead parent's ID, which a later process may have taken.
			youngerThanParent := child.Created >= parent.Created-clockSlack
			if youngerThanParent && !t.Has(pid) && sessionOf(pid) == sessionOf(parent.PID) && child.Alive() {
				t.members = append(t.members, child)
			}
		}
	}
	return running, nil
}

// Terminate asks each member to end, once. On Windows that kills it.
func (t *Trees) Terminate() {
	for _, member := range t.members {
		if !slices.Contains(t.terminated, member.PID) {
			t.terminated = append(t.terminated, member.PID)
			_ = processOf(member.PID).Terminate() // Update tells whether it worked
		}
	}
}

// Kill ends the members. Update tells when it has.
func (t *Trees) Kill() {
	for _, member := range t.members {
		_ = processOf(member.PID).Kill()
	}
}
