package home

import (
	"path/filepath"
	"strconv"

	"de-run/internal/api"
)

// Dir is the state folder. Its methods are the one map of what lies in it.
type Dir string

func (d Dir) join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Database holds every task.
func (d Dir) Database() string { return d.join("de-run.db") }

// Lock is held by the live supervisor.
func (d Dir) Lock() string { return d.join("supervisor.lock") }

// Log takes what the supervisor cannot tell a caller.
func (d Dir) Log() string { return d.join("supervisor.log") }

// Runs holds a folder for each run.
func (d Dir) Runs() string { return d.join("runs") }

// Run is one run's folder.
func (d Dir) Run(runID string) string { return d.join("runs", runID) }

// RunLog is one run's log.
func (d Dir) RunLog(runID string) string { return d.join("runs", runID, "worker.log") }

// LateCopies says what became of the copies of a run that was stored before they were made.
func (d Dir) LateCopies(runID string) string { return d.join("runs", runID, "late-copies.json") }

// Attachment holds a file that goes with prompts of the run. It is named by the sum of its content.
func (d Dir) Attachment(runID, sum string) string { return d.join("runs", runID, "attached-"+sum) }

// Task holds a task's snapshots and worktree.
func (d Dir) Task(taskID string) string {
	runID, n := api.SplitID(taskID)
	return d.join("runs", runID, strconv.Itoa(n))
}

// UnstoredCancel is an empty file, which a full disk still takes. It stands for a cancel that the database could not.
func (d Dir) UnstoredCancel(taskID string) string { return d.Task(taskID) + ".cancelled" }

// HandedOver holds the files that the prompts of a run's children name. Those children may read it.
func (d Dir) HandedOver(childID string) string {
	runID, _ := api.SplitID(childID)
	return d.join("runs", runID, "handed")
}

// ParentsPatch holds unapplied work of the tasks before a child.
func (d Dir) ParentsPatch(childID, hash string) string {
	return filepath.Join(d.HandedOver(childID), hash+".diff")
}

// ParentAnswer holds the whole of an answer that a child's prompt has only the start of. The children in one run share it.
func (d Dir) ParentAnswer(childID, parentID string, parentEnds int) string {
	return filepath.Join(d.HandedOver(childID), "answer-"+parentID+"-"+strconv.Itoa(parentEnds)+".md")
}

// MoreAnswers holds the parents' answers that a child's prompt has no room for.
func (d Dir) MoreAnswers(childID string) string {
	return filepath.Join(d.HandedOver(childID), "answers-for-"+childID+".md")
}

// UnappliedMarks holds an empty file for each task that has unapplied work.
func (d Dir) UnappliedMarks() string { return d.join("unapplied") }

// UnappliedMark is one task's file in UnappliedMarks.
func (d Dir) UnappliedMark(taskID string) string { return d.join("unapplied", taskID) }

// ConfinedCopies holds a folder for each project, with the copies of its tasks that have a sandbox.
func (d Dir) ConfinedCopies() string { return d.join("copies") }

// Engines holds a folder for each engine that was started.
func (d Dir) Engines() string { return d.join("engines") }

// EngineNotes holds what drivers have learnt of their engines, and can learn again.
func (d Dir) EngineNotes() string { return d.join("engine-notes") }

// Sessions holds the session locks, which the Python tool takes too.
func (d Dir) Sessions() string { return d.join("sessions") }

// Checkouts holds a lock for each checkout that apply, undo or discard has worked in.
func (d Dir) Checkouts() string { return d.join("checkouts") }

// Output holds plain output that was too long to print.
func (d Dir) Output() string { return d.join("output") }
