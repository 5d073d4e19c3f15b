package api

import (
	"strconv"
	"strings"
)

// TaskRange is the tasks of one run with the numbers from First to Last.
type TaskRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

// Count is 0 for the zero range.
func (r TaskRange) Count() int {
	if r.First == 0 {
		return 0
	}
	return r.Last - r.First + 1
}

// Has reports whether a task of the range's run is in the range.
func (r TaskRange) Has(taskID string) bool {
	_, n := SplitID(taskID)
	return r.First <= n && n <= r.Last
}

// TaskIDs lists the range's tasks, given any task of the same run.
func (r TaskRange) TaskIDs(taskOfRun string) []string {
	runID, _ := SplitID(taskOfRun)
	ids := make([]string, r.Count())
	for i := range ids {
		ids[i] = TaskID(runID, r.First+i)
	}
	return ids
}

// ID names the range, as in task_3f9c01ab77de_1-3, given any task of the same run.
func (r TaskRange) ID(taskOfRun string) string {
	runID, _ := SplitID(taskOfRun)
	return TaskID(runID, r.First) + "-" + strconv.Itoa(r.Last)
}

// SplitRangeID is the reverse of TaskRange.ID.
func SplitRangeID(id string) (runID string, tasks TaskRange, isRange bool) {
	firstID, last, hasDash := strings.Cut(id, "-")
	if !hasDash || !strings.HasPrefix(id, "task_") {
		return "", TaskRange{}, false
	}
	runID, tasks.First = SplitID(firstID)
	tasks.Last, _ = strconv.Atoi(last) // what is no number gives 0, and so no range
	return runID, tasks, 0 < tasks.First && tasks.First <= tasks.Last
}
