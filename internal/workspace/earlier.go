package workspace

import (
	"slices"

	"de-run/internal/home"
)

// EarlierCopies is where the unapplied work lies that a task of a plan builds on.
type EarlierCopies struct {
	// TaskIDs has the nearest tasks before it that have a copy. A parent with none stands for the copies before that parent.
	TaskIDs []string
	// Discarded has the tasks on the way whose unapplied work was thrown away.
	Discarded []string
}

// FindEarlierCopies starts no process. It sees past a parent only once that has called NoteEarlierCopies.
func FindEarlierCopies(dir home.Dir, parentIDs []string) (found EarlierCopies, err error) {
	isVisited := map[string]bool{}
	for queue := slices.Clone(parentIDs); len(queue) > 0; queue = queue[1:] {
		taskID := queue[0]
		if isVisited[taskID] {
			continue
		}
		isVisited[taskID] = true
		s := Space{Store: dir.Task(taskID)}
		st, err := s.load()
		if err != nil {
			return found, asFault(err)
		}
		if st.hasCopy() && !st.Discarded {
			found.TaskIDs = append(found.TaskIDs, taskID)
			continue
		}
		if s.hadUnappliedWork(st) {
			found.Discarded = append(found.Discarded, taskID)
		}
		var earlier []string
		if err := readGob(s.path(earlierFile), &earlier); err != nil {
			return found, asFault(err)
		}
		queue = append(queue, earlier...)
	}
	return found, nil
}

func (s Space) hadUnappliedWork(st *state) bool {
	if !st.hasCopy() || !st.Begun {
		return false
	}
	if st.HasLayers {
		return s.workInPlan(st) == WorkUnapplied
	}
	return st.Last != st.Applied
}

// NoteEarlierCopies keeps what FindEarlierCopies found for this task, so that its children need not walk up the whole plan.
func (s Space) NoteEarlierCopies(found EarlierCopies) error {
	if len(found.TaskIDs) == 0 {
		return nil
	}
	if err := makeHiddenDir(s.Store); err != nil {
		return asFault(err)
	}
	return asFault(writeGob(s.path(earlierFile), found.TaskIDs))
}
