package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"de-run/internal/api"
)

// Started is the receipt of a run.
func (p *Printer) Started(s *api.Snapshot) string {
	var rows [][]string
	for i := range s.Tasks[:min(len(s.Tasks), 20)] {
		t := &s.Tasks[i]
		rows = append(rows, []string{p.Status(t.Status), t.TaskID, Line(cmp.Or(api.Value(t.Name), t.Title), 40)})
	}
	out, next := Table("", rows), "de-run wait "+s.RunID
	if more := len(s.Tasks) - len(rows); more > 0 {
		out += p.T("view.more", "count", more) + "\n"
	}
	if len(s.Tasks) > 1 {
		next += " --any"
	}
	return out + p.labelled("view.next", next)
}

// Progress is the state of each task, without its report.
func (p *Printer) Progress(s *api.Snapshot) string {
	out := p.summary(s)
	for i := range s.Tasks {
		t := &s.Tasks[i]
		out += p.Headline(t)
		if !t.Status.Ended() {
			out += p.live(t)
			continue
		}
		out += p.trouble(t) + p.evidence(t, false)
		if t.Answer != "" {
			out += "  " + Line(t.Answer, 160) + "\n"
		}
		if t.Answer != "" && t.Unread && len(s.Tasks) == 1 {
			out += p.labelled("view.next", "de-run result "+t.TaskID)
		}
	}
	return p.Bound(out)
}

func (p *Printer) summary(s *api.Snapshot) string {
	if len(s.Tasks) == 0 && s.Remaining == nil {
		return p.T("view.no_orphans") + "\n"
	}
	if len(s.Tasks) < 2 || s.Remaining != nil {
		return ""
	}
	return p.T("view.summary", "done", s.Summary.Done, "total", s.Summary.Total, "ok", s.Summary.OK) + "\n"
}

// Expired is a line for each task of a wait that ran out of time.
func (p *Printer) Expired(s *api.Snapshot, again string) string {
	var rows [][]string
	for i := range s.Tasks {
		t := &s.Tasks[i]
		rows = append(rows, []string{p.Status(t.Status), t.TaskID, Line(cmp.Or(api.Value(t.Name), t.Title), 24), p.Doing(t)})
	}
	return p.Bound(p.T("view.expired", "command", again) + "\n" + Table("", rows))
}

// Doing is a task's present action in a few words.
func (p *Printer) Doing(t *api.Task) string {
	switch {
	case t.Blocked != nil:
		return p.Blocked(t.Blocked)
	case t.Activity != nil && len(t.Activity.Calls) > 0:
		return p.Call(t, &t.Activity.Calls[len(t.Activity.Calls)-1], 60)
	case t.Unread && t.Status.Ended():
		return p.T("view.unread")
	}
	return ""
}

// Ticker is one line on the progress of a wait, for a terminal.
func (p *Printer) Ticker(s *api.Snapshot, width int) string {
	line := p.T("view.summary", "done", s.Summary.Done, "total", s.Summary.Total, "ok", s.Summary.OK)
	if i := slices.IndexFunc(s.Tasks, func(t api.Task) bool { return !t.Status.Ended() }); i >= 0 {
		t := &s.Tasks[i]
		line += " | " + cmp.Or(api.Value(t.Name), t.Title) + " " + p.since(cmp.Or(api.Value(t.StartedAt), t.UpdatedAt)) + " " + p.Doing(t)
	}
	return Line(line, width)
}

// Answer is what a task returned: its JSON if it has a schema, else its final reply.
func Answer(t *api.Task) string {
	if t.Output != nil {
		return string(t.Output)
	}
	return t.Answer
}

// Reports is each task's status and answer. Under a limit the answers share the
// room, so that a long one hides no other task.
func (p *Printer) Reports(s *api.Snapshot) string {
	n := len(s.Tasks)
	above, answers, below := make([]string, n), make([]string, n), make([]string, n)
	for i := range s.Tasks {
		t := &s.Tasks[i]
		if above[i] = p.Headline(t); i > 0 {
			above[i] = "\n" + above[i]
		}
		if !t.Status.Ended() {
			above[i] += p.live(t)
			continue
		}
		above[i], answers[i], below[i] = above[i]+p.trouble(t), Safe(Answer(t)), p.evidence(t, true)
		if answers[i] != "" && t.Status != api.OK {
			above[i] += p.T("view.partial") + "\n"
		}
	}
	top, bottom := p.summary(s), p.remaining(s)
	room := p.share(answers, size(top+bottom+strings.Join(above, "")+strings.Join(below, ""))+n+1)
	out := top
	for i := range s.Tasks {
		out += above[i] + p.fit(&s.Tasks[i], answers[i], room) + below[i]
	}
	return p.Bound(out + bottom)
}

func (p *Printer) remaining(s *api.Snapshot) string {
	switch {
	case s.Remaining == nil:
		return ""
	case len(s.Tasks) == 0:
		return p.T("view.drained") + "\n"
	}
	return p.T("view.remaining", "count", *s.Remaining) + "\n"
}

// share is the room for each answer: the short ones leave theirs to the long ones. Zero is no bound.
func (p *Printer) share(answers []string, used int) int {
	sizes := make([]int, len(answers))
	for i, answer := range answers {
		sizes[i] = size(answer)
	}
	slices.Sort(sizes)
	for i, n := range sizes {
		fair := (p.Limit - used) / (len(sizes) - i)
		if p.Limit > 0 && n > fair {
			// With too many tasks to give each a few lines, the whole output goes to one file.
			if fair < 300 {
				break
			}
			return fair
		}
		used += n
	}
	return 0
}

func (p *Printer) fit(t *api.Task, answer string, room int) string {
	if answer == "" {
		return ""
	}
	length := utf8.RuneCountInString(answer)
	if (room == 0 || size(answer) <= room) && (p.Truncate == 0 || length <= p.Truncate) {
		return answer + "\n"
	}
	runID, n := api.SplitID(t.TaskID)
	notice := p.T("view.answer_cut_no_file", "size", length, "task", t.TaskID)
	if path := p.Keep(runID, fmt.Sprintf("answer-%d-round-%d.md", n, t.Round), Answer(t)+"\n"); path != "" {
		notice = p.T("view.cut", "size", length, "path", Safe(path))
	}
	if p.Truncate > 0 {
		answer = head(answer, p.Truncate)
	}
	if room > 0 {
		answer = head(answer, room-size(notice)-3)
	}
	return notice + "\n" + answer + "\n…\n"
}
