package api

// Attempt is a task's place among the attempts of --attempts.
type Attempt struct {
	// N counts from 1 to Of.
	N  int `json:"n"`
	Of int `json:"of"`
	// Winner is the ID of the attempt that was first to end ok, or null while none has.
	Winner *string `json:"winner"`
}

// HasLost reports whether another attempt has won.
func (t *Task) HasLost() bool {
	winner := Value(t.Attempt).Winner
	return winner != nil && *winner != t.TaskID
}

// HasWon reports whether the task is the attempt that was first to end ok.
func (t *Task) HasWon() bool { return t.Attempt != nil && Value(t.Attempt.Winner) == t.TaskID }

// IsUndecided reports whether the task is one of several attempts, none of which has won.
func (t *Task) IsUndecided() bool { return t.Attempt != nil && t.Attempt.Winner == nil }

// FirstAttemptID is the same for all attempts at one task. It is empty for a task that is no attempt.
func (t *Task) FirstAttemptID() string {
	if t.Attempt == nil {
		return ""
	}
	runID, n := SplitID(t.TaskID)
	return TaskID(runID, n-t.Attempt.N+1)
}

// WithoutLosers returns the snapshot without the attempts that its winners stand for. An orphan stays, since its work may go on.
func (s *Snapshot) WithoutLosers() *Snapshot {
	isShown := map[string]bool{}
	for i := range s.Tasks {
		isShown[s.Tasks[i].TaskID] = true
	}
	rest := *s
	rest.Tasks = make([]Task, 0, len(s.Tasks))
	for i := range s.Tasks {
		t := &s.Tasks[i]
		isStoodFor := t.HasLost() && isShown[*t.Attempt.Winner] && t.Status.Ended() && t.Status != Orphaned
		if !isStoodFor {
			rest.Tasks = append(rest.Tasks, *t)
			continue
		}
		rest.Summary.Total--
		rest.Summary.Done--
	}
	return &rest
}

// HasFailure reports whether a task has ended other than ok. Attempts count as their winner.
func (s *Snapshot) HasFailure() bool {
	summary := s.WithoutLosers().Summary
	return summary.OK < summary.Done
}
