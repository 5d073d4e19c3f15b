package view

import (
	"cmp"
	"slices"
	"strings"

	"de-run/internal/api"
)

const (
	// fewTasks is the most tasks that each get a full report.
	fewTasks = 5
	// roomOfCutAnswer is for the start of an answer that, among many, goes to a file.
	roomOfCutAnswer = 1000
	// roomOfEnding is kept for the lines that end a batch, besides their commands and the lines of live tasks.
	roomOfEnding      = 500
	batchCheckLines   = 3
	maxSharedWarnings = 3
)

// batch is the plain output of many tasks: counts, asks, failures, and then the rest while there is room.
type batch struct {
	*Printer
	snapshot *api.Snapshot
	// isGlance is for status, which shows the start of each answer, and more of each live task.
	isGlance bool

	out strings.Builder
	// room is what is left of the output limit.
	room    int
	printed map[string]bool
	// sharedWarnings have been printed once for all their tasks.
	sharedWarnings map[string]bool
	titlesDiffer   bool
	retryCommand   string
}

func (p *Printer) newBatch(snapshot *api.Snapshot) *batch {
	b := &batch{Printer: p, snapshot: snapshot, printed: map[string]bool{}, sharedWarnings: map[string]bool{}}
	b.titlesDiffer = slices.ContainsFunc(snapshot.Tasks, func(t api.Task) bool { return t.Title != snapshot.Tasks[0].Title })
	b.retryCommand = b.retryCommandFor(b.tasksThat(isEndedButNotOK))
	return b
}

func (b *batch) text() string {
	live := b.tasksThat(isLive)
	failures := b.tasksThat(isEndedButNotOK)
	succeeded := b.tasksThat(isOK)
	commands := b.waitAnyCommand() + b.retryCommand + b.nextForWork(succeeded)
	b.room = b.OutputLimit - roomOfEnding - outputSize(commands+b.reasonLines(live))
	b.write(b.countsLine(b.snapshot) + b.noWinnerLine(b.snapshot) + b.sharedWarningLines())
	for _, t := range live {
		if t.Ask != nil {
			b.add(t, b.Headline(t)+b.askLines(t))
		}
	}
	b.addFailures(failures)
	b.out.WriteString(b.labelledLine("view.next", b.retryCommand))
	for _, t := range live {
		isAtWork := t.Blocked == nil || t.Blocked.Kind == "stalled"
		if b.isGlance && isAtWork {
			b.add(t, b.Headline(t)+b.liveLines(t)+b.ownWarningLines(t))
		}
	}
	b.out.WriteString(b.reasonLines(b.unprinted(live)))
	toShow := b.skipItemsReadBefore(succeeded)
	for _, t := range unreadFirst(toShow) {
		b.addSuccess(t)
	}
	b.out.WriteString(b.nextForWork(succeeded) + b.endingLines(b.unprinted(slices.Concat(failures, toShow))))
	return b.Truncate(b.out.String())
}

// printedPart is the snapshot with only the tasks whose reports were printed.
func (b *batch) printedPart() *api.Snapshot {
	part := *b.snapshot
	part.Tasks = slices.DeleteFunc(slices.Clone(part.Tasks), func(t api.Task) bool { return !b.printed[t.TaskID] })
	return &part
}

func isLive(t *api.Task) bool { return !t.Status.Ended() }

func isOK(t *api.Task) bool { return t.Status == api.OK }

func isEndedButNotOK(t *api.Task) bool { return !isLive(t) && !isOK(t) }

func (b *batch) tasksThat(fit func(*api.Task) bool) []*api.Task {
	return only(pointersTo(b.snapshot.Tasks), fit)
}

func (b *batch) unprinted(tasks []*api.Task) []*api.Task {
	return only(tasks, func(t *api.Task) bool { return !b.printed[t.TaskID] })
}

// unreadFirst lets a caller who repeats a command get on.
func unreadFirst(tasks []*api.Task) []*api.Task {
	return slices.Concat(only(tasks, (*api.Task).HasUnreadReport), only(tasks, func(t *api.Task) bool { return !t.HasUnreadReport() }))
}

func (b *batch) write(text string) {
	b.out.WriteString(text)
	b.room -= outputSize(text)
}

// hasRoomFor is always true for the first task, so that every call gets on. It is also
// asked before an answer is cut, since a cut writes a file.
func (b *batch) hasRoomFor(size int) bool {
	return b.OutputLimit == 0 || len(b.printed) == 0 || size <= b.room
}

// add prints a task's text if there is room.
func (b *batch) add(t *api.Task, text string) (added bool) {
	if !b.hasRoomFor(outputSize(text)) {
		return false
	}
	b.write(text)
	b.printed[t.TaskID] = true
	return true
}

// label is a task's headline without its costs, and without a title that every task has.
func (b *batch) label(t *api.Task) string {
	if b.Verbose {
		return strings.TrimSuffix(b.Headline(t), "\n")
	}
	label := b.statusAndKind(t) + " " + t.TaskID
	if t.Name != nil || t.IsForItem || b.titlesDiffer {
		label += " " + ShortName(t, 40)
	}
	return label
}

// addFailures prints each cause once, and each hint once after the causes that share it.
func (b *batch) addFailures(failures []*api.Task) {
	hintOf := func(t *api.Task) string { return forAnyTask(t, api.Value(t.ErrorHint)) }
	causeOf := func(t *api.Task) string { return forAnyTask(t, t.Cause) }
	// What the caller cancelled is no news.
	hasNotFailed := func(t *api.Task) bool { return !t.HasFailed() }
	failures = slices.Concat(unreadFirst(only(failures, (*api.Task).HasFailed)), only(failures, hasNotFailed))
	for _, sameHint := range groupBy(failures, hintOf) {
		hint := b.hintLine(sameHint)
		b.room -= outputSize(hint)
		printedBefore := len(b.printed)
		for _, sameCause := range groupBy(sameHint, causeOf) {
			causeIsPrinted := false
			for _, t := range sameCause {
				mayFit := b.hasRoomFor(min(len(AnswerText(t)), roomOfCutAnswer))
				if mayFit && b.add(t, b.failureText(t, causeIsPrinted)) {
					causeIsPrinted = t.Cause != ""
				}
			}
		}
		if len(b.printed) > printedBefore {
			b.out.WriteString(hint)
		} else {
			b.room += outputSize(hint)
		}
	}
}

func (b *batch) failureText(t *api.Task, causeIsPrinted bool) string {
	text := b.label(t) + "\n" + b.labelledLine("view.error", api.Clip(t.Cause, 1000))
	if causeIsPrinted {
		text = b.label(t) + b.Line("batch.same_error")
	}
	text += b.heldLine(t) + failedCheckOutput(t, batchCheckLines) + b.changeLines(t) + b.ownWarningLines(t)
	if b.isGlance || AnswerText(t) == "" {
		return text
	}
	return text + b.Line("view.partial") + b.answerWithin(t, roomOfCutAnswer)
}

// addSuccess prints an answer whole, or leaves it for the next call. Only one that no call has room for is cut.
func (b *batch) addSuccess(t *api.Task) {
	label := b.label(t)
	below := b.changeLines(t) + b.ownWarningLines(t)
	if counts := changeToOwnItem(t); counts != "" && !b.Verbose {
		label += counts
		below = b.ownWarningLines(t)
	}
	if b.isGlance {
		b.add(t, label+": "+OneLine(AnswerText(t), 80)+"\n"+below)
		return
	}
	size := outputSize(AnswerText(t))
	room := 0
	switch {
	case size > b.OutputLimit*3/4:
		room = roomOfCutAnswer
	case len(b.printed) == 0:
		room = max(b.room-outputSize(label+below)-2, minAnswerRoom)
	}
	if !b.hasRoomFor(min(size, cmp.Or(room, size), cmp.Or(b.AnswerLimit, size))) {
		return
	}
	answer := b.answerWithin(t, room)
	separator := ":\n"
	if strings.Count(answer, "\n") == 1 && !b.Verbose {
		separator = ": "
	}
	b.add(t, label+separator+answer+below)
}

func (b *batch) answerWithin(t *api.Task, room int) string {
	if b.OutputLimit == 0 {
		room = 0
	}
	return b.fitAnswer(t, b.ForeignText(AnswerText(t)), room)
}

// changeLines leaves it to nextForWork to say that the work of an ok task is unapplied.
func (b *batch) changeLines(t *api.Task) string {
	if !isOK(t) || !t.HasUnappliedWork() {
		return b.changedLines(t)
	}
	return strings.TrimSuffix(b.changedLines(t), b.workLine(t))
}

// sharedWarningLines has the first few warnings that several tasks have.
func (b *batch) sharedWarningLines() string {
	tasksOf := map[string][]*api.Task{}
	var shared []string
	for _, t := range pointersTo(b.snapshot.Tasks) {
		for _, warning := range t.Warnings {
			warning = forAnyTask(t, warning)
			tasksOf[warning] = append(tasksOf[warning], t)
			if len(tasksOf[warning]) == 2 {
				shared = append(shared, warning)
			}
		}
	}
	var out strings.Builder
	for _, warning := range shared[:min(len(shared), maxSharedWarnings)] {
		b.sharedWarnings[warning] = true
		out.WriteString(b.labelledLine("copy.warning", b.taskRanges(tasksOf[warning], 20)+": "+OneLine(warning, 1000)))
	}
	return out.String()
}

func (b *batch) ownWarningLines(t *api.Task) string {
	own := *t
	own.Warnings = slices.DeleteFunc(slices.Clone(t.Warnings), func(warning string) bool { return b.sharedWarnings[forAnyTask(t, warning)] })
	return b.warningLines(&own)
}

// endingLines says how to get the reports that found no room, and how many tasks a later wait --any will return.
func (b *batch) endingLines(leftOut []*api.Task) (out string) {
	unread := only(leftOut, (*api.Task).HasUnreadReport)
	read := only(leftOut, func(t *api.Task) bool { return !t.HasUnreadReport() })
	if len(unread) > 0 {
		out += b.Line("batch.left_unread", "count", len(unread), "command", b.waitAnyCommand())
	}
	if len(read) > 0 {
		out += b.Line("batch.left_read", "count", len(read), "tasks", b.taskRanges(read, shownRanges))
	}
	if remaining := b.snapshot.Remaining; remaining != nil {
		out += b.Line("view.remaining", "count", *remaining+len(unread))
	}
	return out
}
