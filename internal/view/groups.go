package view

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
)

const (
	// shownRanges is how many ranges of tasks a line names.
	shownRanges = 4
	// maxReasonsOfAKind bounds the lines of one kind of wait, whose words may differ in no more than an attempt's number.
	maxReasonsOfAKind = 3
)

func pointersTo(tasks []api.Task) []*api.Task {
	pointers := make([]*api.Task, len(tasks))
	for i := range tasks {
		pointers[i] = &tasks[i]
	}
	return pointers
}

func only(tasks []*api.Task, fit func(*api.Task) bool) []*api.Task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *api.Task) bool { return !fit(t) })
}

// groupBy keeps the order of the tasks, and has the groups in the order of their first tasks.
func groupBy(tasks []*api.Task, keyOf func(*api.Task) string) (groups [][]*api.Task) {
	places := map[string]int{}
	for _, t := range tasks {
		key := keyOf(t)
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], t)
	}
	return groups
}

// forAnyTask puts TASK for the task's own ID, so that the words of different tasks can be compared.
func forAnyTask(t *api.Task, text string) string {
	if t.TaskID == "" {
		return text
	}
	parts := strings.Split(text, t.TaskID)
	for i := 1; i < len(parts); i++ {
		// The ID of task 1 is the start of that of task 12.
		isLongerID := strings.IndexFunc(parts[i], unicode.IsDigit) == 0
		if isLongerID {
			parts[i] = t.TaskID + parts[i]
		} else {
			parts[i] = "TASK" + parts[i]
		}
	}
	return strings.Join(parts, "")
}

// taskRanges names tasks in few bytes, as in "task_3f9c01ab77de_1 to _6, _9".
func (p *Printer) taskRanges(tasks []*api.Task, limit int) string {
	ids := make([]string, len(tasks))
	for i, t := range tasks {
		ids[i] = t.TaskID
	}
	slices.SortFunc(ids, api.CompareTaskIDs)
	var ranges []string
	previousRun := ""
	for len(ids) > 0 && len(ranges) < limit {
		run, first := api.SplitID(ids[0])
		length := 1
		for length < len(ids) && ids[length] == api.TaskID(run, first+length) {
			length++
		}
		text := ids[0]
		if run == previousRun {
			text = fmt.Sprint("_", first)
		}
		if length > 1 {
			text = p.Text("batch.range", "first", text, "last", first+length-1)
		}
		ranges = append(ranges, text)
		previousRun = run
		ids = ids[length:]
	}
	if len(ids) > 0 {
		ranges = append(ranges, "…")
	}
	return strings.Join(ranges, ", ")
}

// countsLine counts the tasks of each status. The tasks of a wait --any are only a part of their batch, so they get no total.
func (p *Printer) countsLine(snapshot *api.Snapshot) string {
	tasks := pointersTo(snapshot.Tasks)
	summary := snapshot.Summary
	counts := []string{p.Text("view.summary", "done", summary.Done, "total", summary.Total, "ok", summary.OK)}
	if snapshot.Remaining != nil {
		counts[0] = p.Text("batch.news", "done", summary.Done, "ok", summary.OK)
	}
	others := slices.Concat(only(tasks, isEndedButNotOK), only(tasks, isLive))
	for _, group := range groupBy(others, func(t *api.Task) string { return string(t.Status) }) {
		counts = append(counts, p.Text("batch.count", "count", len(group), "status", group[0].Status))
	}
	return strings.Join(counts, p.Text("batch.comma")) + "\n"
}

// reasonLines gives one line to the tasks that have the same status, and have failed or wait for the same reason.
func (p *Printer) reasonLines(tasks []*api.Task) string {
	kindOf := func(t *api.Task) string { return p.statusAndKind(t) + api.Value(t.Blocked).Kind }
	reasonOf := func(t *api.Task) string { return forAnyTask(t, api.Value(t.Blocked).Message) }
	var out strings.Builder
	for _, sameKind := range groupBy(tasks, kindOf) {
		groups := groupBy(sameKind, reasonOf)
		if len(groups) > maxReasonsOfAKind {
			out.WriteString(p.reasonLine(sameKind, p.Text("batch.such_as", "text", reasonOf(sameKind[0]))))
			continue
		}
		for _, group := range groups {
			out.WriteString(p.reasonLine(group, reasonOf(group[0])))
		}
	}
	return out.String()
}

func (p *Printer) reasonLine(tasks []*api.Task, reason string) string {
	line := p.Text("batch.count", "count", len(tasks), "status", p.statusAndKind(tasks[0])) + ": " + p.taskRanges(tasks, shownRanges)
	if tasks[0].Blocked == nil {
		return line + "\n"
	}
	blocked := api.Blocked{Kind: tasks[0].Blocked.Kind, Message: OneLine(reason, 120)}
	for _, t := range tasks {
		if until := t.Blocked.Until; until != nil && (blocked.Until == nil || *until < *blocked.Until) {
			blocked.Until = until
		}
	}
	return line + " | " + p.Blocked(&blocked) + "\n" + p.recoverLine(tasks)
}

// recoverLine has the command that frees the first of the tasks that an orphan holds up. A reason may be cut before it gets to that.
func (p *Printer) recoverLine(tasks []*api.Task) string {
	for _, t := range tasks {
		if orphan := api.Value(t.Blocked).Orphan; orphan != "" {
			return "  " + p.labelledLine("view.next", p.Command("de-run recover "+orphan))
		}
	}
	return ""
}
