package api

import "slices"

// Applied is what apply did with one task.
type Applied struct {
	TaskID string `json:"task_id"`
	Status Status `json:"status"`
	// Applied says that the work is in the caller's files.
	Applied   bool     `json:"applied"`
	Changed   []Change `json:"changed"`
	Conflicts []string `json:"conflicts"`
	// Unmarked are the conflicts that markers cannot express, which stay unapplied.
	Unmarked []string `json:"unmarked"`
	// TakesBack names the files for which the work needs --force.
	TakesBack []string `json:"takes_back,omitempty"`
	// Check is the run of --check that decided for or against the work.
	Check    *Check   `json:"check,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Failure says why the work was left. It is nil for a conflict of a task that was applied alone.
	*Failure

	// Name is the task's --name, if it has one.
	Name string `json:"-"`
	// SyncMayHelp says that the task can still be sent the caller's files, and that this may clear a conflict.
	SyncMayHelp bool `json:"-"`
}

// Complete reports whether all of the work reached the caller's files, if only as conflict markers, and may stay there.
func (a *Applied) Complete() bool { return a.Applied && len(a.Unmarked) == 0 && a.Failure == nil }

// ApplyReport is the output of apply for several tasks.
type ApplyReport struct {
	Tasks []Applied `json:"tasks"`
	// Skipped are the tasks of a run that were not taken, since they are not ok.
	Skipped []SkippedTask `json:"skipped,omitempty"`

	// OneTask says that the caller named a single task, whose entry is then the whole output.
	OneTask bool `json:"-"`
	// ProgressFile lets the same apply go on, or tell its outcome again, until the caller has had this report.
	ProgressFile string `json:"-"`
}

// SkippedTask is a task that apply passed over.
type SkippedTask struct {
	TaskID string `json:"task_id"`
	Status Status `json:"status"`
}

// Complete reports whether no task was left.
func (r *ApplyReport) Complete() bool {
	return !slices.ContainsFunc(r.Tasks, func(a Applied) bool { return !a.Complete() })
}

// Output is the value that --json prints.
func (r *ApplyReport) Output() any {
	if r.OneTask {
		return &r.Tasks[0]
	}
	return r
}

// Undone is the output of undo.
type Undone struct {
	TaskID string `json:"task_id"`
	Status Status `json:"status"`
	// Undone is false if the undo was stopped, and then nothing has changed.
	Undone bool `json:"undone"`
	// Changed is what the undo did to the caller's files.
	Changed   []Change `json:"changed"`
	Conflicts []string `json:"conflicts"`
	Warnings  []string `json:"warnings,omitempty"`
	*Failure
}

// Discarded is the output of discard for several tasks.
type Discarded struct {
	Tasks []Receipt `json:"tasks"`
	// Unapplied are the discarded tasks that had unapplied work.
	Unapplied []string `json:"unapplied"`

	// OneTask says that the caller named a single task, whose receipt is then the whole output.
	OneTask bool `json:"-"`
}

// Output is the value that --json prints.
func (d *Discarded) Output() any {
	if d.OneTask {
		return &d.Tasks[0]
	}
	return d
}
