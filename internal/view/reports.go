package view

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"de-run/internal/api"
)

// AnswerText is what a task returned: its JSON if it has a schema, else its final reply.
func AnswerText(t *api.Task) string {
	if t.Output != nil {
		return string(t.Output)
	}
	return t.Answer
}

// report is one task's part of the output. Only the answer may be cut.
type report struct{ above, answer, below string }

// Reports is each task's status and answer. printed is the snapshot without the tasks that found no room, which must stay unread.
func (p *Printer) Reports(snapshot *api.Snapshot) (text string, printed *api.Snapshot) {
	snapshot = snapshot.WithoutLosers()
	if len(snapshot.Tasks) <= fewTasks {
		text = p.fullReports(snapshot)
		if len(snapshot.Tasks) < 2 || p.FitsOutput(text) {
			return p.Truncate(text), snapshot
		}
	}
	b := p.newBatch(snapshot)
	text = b.text()
	return text, b.printedPart()
}

// fullReports has the answers share the room, so that a long answer hides no other task.
func (p *Printer) fullReports(snapshot *api.Snapshot) string {
	header := p.summaryLine(snapshot) + p.noWinnerLine(snapshot)
	footer := p.retryLine(snapshot) + p.remainingLine(snapshot)
	reports := make([]report, len(snapshot.Tasks))
	answerSizes := make([]int, len(reports))
	fixedSize := outputSize(header) + outputSize(footer) + 1
	for i := range reports {
		r := p.reportOf(&snapshot.Tasks[i])
		if i > 0 {
			r.above = "\n" + r.above
		}
		reports[i] = r
		answerSizes[i] = outputSize(r.answer)
		fixedSize += outputSize(r.above) + len("\n") + outputSize(r.below)
	}
	room := p.roomForEachAnswer(answerSizes, fixedSize)
	out := header
	for i, r := range reports {
		out += r.above + p.fitAnswer(&snapshot.Tasks[i], r.answer, room) + r.below
	}
	return out + footer
}

func (p *Printer) reportOf(t *api.Task) report {
	if !t.Status.Ended() {
		return report{above: p.Headline(t) + p.liveLines(t)}
	}
	r := report{
		above:  p.Headline(t) + p.errorLines(t),
		answer: p.ForeignText(AnswerText(t)),
		below:  p.checkLine(t) + failedCheckOutput(t, shownCheckLines) + p.changedLines(t) + p.warningLines(t),
	}
	if r.answer != "" && t.Status != api.OK {
		r.above += p.Line("view.partial")
	}
	return r
}

// remainingLine tells the caller of wait --any how many tasks are still to come.
func (p *Printer) remainingLine(snapshot *api.Snapshot) string {
	switch {
	case snapshot.Remaining == nil:
		return ""
	case len(snapshot.Tasks) == 0:
		return p.Line("view.drained")
	}
	return p.Line("view.remaining", "count", *snapshot.Remaining)
}

// minAnswerRoom is a few lines. If each answer cannot have that much, some tasks are left for the next call.
const minAnswerRoom = 300

// roomForEachAnswer shares what is left of the output limit: short answers leave their room to the long ones. Zero means no bound.
func (p *Printer) roomForEachAnswer(answerSizes []int, used int) int {
	if p.OutputLimit == 0 {
		return 0
	}
	for i, size := range slices.Sorted(slices.Values(answerSizes)) {
		fairShare := (p.OutputLimit - used) / (len(answerSizes) - i)
		switch {
		case size <= fairShare:
			used += size
		case fairShare < minAnswerRoom:
			return 0
		default:
			return fairShare
		}
	}
	return 0
}

// fitAnswer cuts an answer to its room and to AnswerLimit, and says where the whole of it is saved.
func (p *Printer) fitAnswer(t *api.Task, answer string, room int) string {
	if answer == "" {
		return ""
	}
	length := utf8.RuneCountInString(answer)
	fitsRoom := room == 0 || outputSize(answer) <= room
	fitsLimit := p.AnswerLimit == 0 || length <= p.AnswerLimit
	if fitsRoom && fitsLimit {
		return answer + "\n"
	}
	runID, taskNumber := api.SplitID(t.TaskID)
	notice := p.Text("view.answer_cut_no_file", "size", length, "task", t.TaskID)
	if path := p.SaveOverflow(runID, fmt.Sprintf("answer-%d-round-%d.md", taskNumber, t.Round), AnswerText(t)+"\n"); path != "" {
		notice = p.Text("view.cut", "size", length, "path", StripControls(path))
	}
	if p.AnswerLimit > 0 {
		answer = prefixWithin(answer, p.AnswerLimit)
	}
	if room > 0 {
		answer = prefixWithin(answer, room-outputSize(notice)-3)
	}
	return notice + "\n" + answer + "\n…\n"
}
