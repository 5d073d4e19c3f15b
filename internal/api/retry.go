package api

// LeftReason is why retry leaves a task as it is.
type LeftReason string

// The reasons. All but the first two hold only for a task that was not named, and came with its run.
const (
	LeftOK        LeftReason = "ok"
	LeftLive      LeftReason = "live"
	LeftCancelled LeftReason = "cancelled"
	LeftDiscarded LeftReason = "discarded"
	LeftOrphaned  LeftReason = "orphaned"
	LeftBudget    LeftReason = "budget"
	LeftLoop      LeftReason = "loop"
)

// LeftReasons has every reason, in the order in which they are shown.
func LeftReasons() []LeftReason {
	return []LeftReason{LeftOK, LeftLive, LeftCancelled, LeftDiscarded, LeftOrphaned, LeftBudget, LeftLoop}
}

// Retried is the output of retry.
type Retried struct {
	// Tasks has a receipt for each task that goes on, or was refused.
	Tasks []Receipt `json:"tasks"`
	// Left counts the other tasks.
	Left     map[LeftReason]int `json:"left"`
	Warnings []string           `json:"warnings,omitempty"`
	// IDs are the runs and tasks that were named.
	IDs []string `json:"-"`
}

// HasFailure reports whether a task was refused, or its retry is not confirmed.
func (r *Retried) HasFailure() bool {
	for i := range r.Tasks {
		if r.Tasks[i].Failure != nil {
			return true
		}
	}
	return false
}
