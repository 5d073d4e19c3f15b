package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"de-run/internal/api"
)

// CopyReport is how a task's copy stands after a round, a check or a sync. A task that works in place has only Warnings.
type CopyReport struct {
	// Fault says that the copy is gone or cannot be read, so that the task's work cannot be applied.
	Fault *api.Fault
	// Unresolved names the files that still hold conflict markers from a sync.
	Unresolved []string
	Warnings   []api.Message
}

// Merge is what a sync left for the model to do.
type Merge struct {
	// Marked has the files with conflict markers. Unmarked has the conflicts that markers
	// cannot express, such as a binary file, where the copy keeps its own version.
	Marked   []string `json:"marked,omitempty"`
	Unmarked []string `json:"unmarked,omitempty"`
}

// Synced ends a Prepare that began with a sync due. Such a job does nothing else.
type Synced struct {
	// CommandID is the SyncDue that the job began with.
	CommandID string
	// Fault says why nothing was merged, and then the other fields are empty.
	Fault    *api.Fault
	Unmarked []string
	Changed  []api.Change
	Copy     CopyReport
}

// SyncDue names the command whose sync must come before the next prompt, or is empty.
func (s *State) SyncDue() string {
	if len(s.Pending) == 0 {
		return ""
	}
	next := s.Pending[0]
	if next.takesCancelledPrompt() {
		return cmp.Or(next.SyncDue, s.syncOfCancelledText())
	}
	return next.SyncDue
}

func (e Synced) applyTo(m *machine) {
	fault := cmp.Or(e.Fault, e.Copy.Fault)
	if fault == nil {
		m.Round.Changed = e.Changed
		m.noteCopy(e.Copy)
		m.UnmarkedConflicts = e.Unmarked
	}
	// A send that came meanwhile may have asked for a sync of its own. One that failed is
	// not tried again unasked, or it would fail every later send too.
	isLatestSync := m.SyncDue() == e.CommandID
	if isLatestSync {
		m.Pending = slices.Clone(m.Pending)
		m.Pending[0].SyncDue = ""
		m.CancelledSync = ""
	}
	if isLatestSync && fault == nil {
		m.Pending[0].Merge = &Merge{Marked: e.Copy.Unresolved, Unmarked: e.Unmarked}
	}
	switch {
	case m.isStopping():
		m.enterStopped()
	case isLatestSync && fault != nil:
		m.end(api.Failed, fault)
		m.SyncFailed = true
	case isLatestSync && m.needsNoModel():
		m.testLastAnswerAgain()
	default:
		m.enter(Preparing, Prepare{})
	}
}

// needsNoModel reports whether a sync leaves the model nothing to do: no text, no conflict, and no unfinished work.
func (m *machine) needsNoModel() bool {
	prompt := m.Pending[0]
	hasConflicts := len(prompt.Merge.Marked)+len(prompt.Merge.Unmarked) > 0
	onlyCheckFailed := m.Round.Status == api.Failed && m.Round.Fault.Code == "task.check"
	lastAnswerStands := m.Round.Status == api.OK || onlyCheckFailed
	hasText := prompt.Text != goOnAfterSync || m.cancelledPrompt() != ""
	return !hasText && !hasConflicts && lastAnswerStands && !m.RoundOpen
}

// testLastAnswerAgain is a round that sends nothing. It keeps the last round's answer, and runs the check on the merged files.
func (m *machine) testLastAnswerAgain() {
	last := m.Round
	m.openRound(last.Placement)
	m.Round.Retest = true
	m.Round.ProcessTag = ""
	m.Round.Output = last.Output
	m.Round.setReport(Report{Ending: Answered, MessageID: last.Report.MessageID, Text: last.Report.Text, Answer: last.Report.Answer, Finish: last.Report.Finish})
	if m.Spec.Check == "" {
		m.succeed()
		return
	}
	m.enter(Checking, RunCheck{})
}

func (m *machine) noteCopy(report CopyReport) {
	m.CopyWarnings = report.Warnings
	if len(report.Unresolved) > 0 {
		m.CopyWarnings = append(slices.Clip(report.Warnings), markersLeft(report.Unresolved).Message)
	}
}

func markersLeft(files []string) *api.Fault {
	return api.Fail(api.KindWorkspace, "copy.markers_left", "paths", listFiles(files, filesShownToCaller))
}

const (
	filesShownToCaller = 4
	filesShownToModel  = 50
)

func listFiles(files []string, most int) string {
	if len(files) <= most {
		return strings.Join(files, ", ")
	}
	return fmt.Sprintf("%s, ... (+%d)", strings.Join(files[:most], ", "), len(files)-most)
}

// goOnAfterSync is the prompt of a send that has a sync and no text.
const goOnAfterSync = "Go on with the task, on the project's current files. If it is done, make sure that it still holds, and give your final reply again."

// CopyNotice tells the model where it works, since prompts often name files by their paths in the original.
func CopyNotice(original, copyRoot string) string {
	return fmt.Sprintf("You work in %[2]s, which is your own copy of the project at %[1]s. Wherever a path in your instructions "+
		"begins with %[1]s, use the same path under %[2]s instead. Never change or run anything in the original.", original, copyRoot)
}

func mergeNotice(merge *Merge) string {
	text := "\n\nThe project's current files have just been merged into your copy, so read a file again before you edit it."
	if len(merge.Marked) > 0 {
		text += "\n" + resolveInstruction(merge.Marked)
	}
	if len(merge.Unmarked) > 0 {
		text += "\nThe project has also changed or deleted these files in a way that could not be merged, and your versions were kept: " +
			listFiles(merge.Unmarked, filesShownToModel) + ". `git show HEAD:PATH` shows the project's version, if there is one. " +
			"Take that version, or delete the file as the project did, unless the task needs yours."
	}
	return text
}

func resolveInstruction(files []string) string {
	return "These files, named from the repository's root, have conflict markers: " + listFiles(files, filesShownToModel) + ".\n" +
		"In each conflict your own lines come first, under \"task\", and the project's lines second, under \"caller\". " +
		"Edit each file so that it keeps what both sides meant, and remove the markers."
}

func resolvePrompt(files []string) Prompt {
	return Prompt{Source: Resolve, Text: "The work is not done. " + resolveInstruction(files)}
}
