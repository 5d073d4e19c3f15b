package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

const batchRun = "run_0123456789ab"

func batchPrinter(lang string) *Printer {
	save := func(_, name, _ string) string { return "/saved/" + name }
	return &Printer{Messages: NewMessages(api.Env{"DE_RUN_LANG=" + lang}), OutputLimit: DefaultOutputLimit, SaveOverflow: save}
}

// batchOf has unread ok tasks, each of which the function may change.
func batchOf(count int, change func(n int, t *api.Task)) *api.Snapshot {
	s := &api.Snapshot{AskedFor: []string{batchRun}, Summary: api.Summary{Total: count}}
	for n := 1; n <= count; n++ {
		t := api.Task{TaskID: api.TaskID(batchRun, n), Title: "repo", Status: api.OK, Unread: true, Answer: fmt.Sprint("answer ", n, ".")}
		change(n, &t)
		s.Tasks = append(s.Tasks, t)
		if t.Status.Ended() {
			s.Summary.Done++
		}
		if t.Status == api.OK {
			s.Summary.OK++
		}
	}
	return s
}

func fail(t *api.Task, kind api.Kind, cause, hint string) {
	t.Status = api.Failed
	t.Answer = ""
	t.ErrorKind = &kind
	t.Cause = cause
	t.ErrorHint = &hint
	t.Retriable = kind != api.KindLoop
}

func TestEveryAnswerOfABatchIsPrintedOnceAndOnlyThenCountsAsRead(t *testing.T) {
	for size, count := range map[int]int{20: 300, 700: 30, 3500: 9, 5900: 9, 9000: 16} {
		s := batchOf(count, func(n int, task *api.Task) {
			if n%7 == 0 {
				fail(task, api.KindProvider, fmt.Sprint("cause ", n%3), "de-run log "+task.TaskID)
			}
			task.Answer = fmt.Sprint("<", n, ">", strings.Repeat("长", size))
		})
		for len(s.Tasks) > 0 {
			text, printed := batchPrinter("en").Reports(s)
			if outputSize(text) >= DefaultOutputLimit || len(printed.Tasks) == 0 || strings.HasPrefix(text, "[cut") {
				t.Fatalf("answers of %d: %d tasks in %d characters:\n%.500s", size, len(printed.Tasks), outputSize(text), text)
			}
			s.Tasks = slices.DeleteFunc(slices.Clone(s.Tasks), func(task api.Task) bool {
				_, n := api.SplitID(task.TaskID)
				isRead := slices.ContainsFunc(printed.Tasks, func(other api.Task) bool { return other.TaskID == task.TaskID })
				assert.Equal(t, task.TaskID+" is printed", strings.Contains(text, fmt.Sprint("<", n, ">")), isRead)
				return isRead
			})
			if len(s.Tasks) > 0 {
				assert.Contains(t, text, fmt.Sprint("no room for ", len(s.Tasks), " more"), "de-run wait "+batchRun+" --any")
			}
		}
	}
}

func TestTasksThatWaitForTheSameReasonShareALine(t *testing.T) {
	s := batchOf(30, func(n int, task *api.Task) {
		task.Status = api.Queued
		switch {
		case n <= 5:
			task.Status = api.Running
			task.Blocked = &api.Blocked{Kind: "retry", Message: fmt.Sprint("attempt ", n)}
		case n == 6:
			fail(task, api.KindAuth, "refused", "log in")
		case n == 9 || n == 20:
			task.Blocked = &api.Blocked{Kind: "novel", Message: "the phone is in use", Orphan: "task_x_1"}
		default:
			task.Blocked = &api.Blocked{Kind: "novel", Message: "the tablet is in use"}
		}
	})
	assert.Equal(t, "output", batchPrinter("en").Expired(s, "de-run wait R"), `the wait ran out; the tasks go on. next: de-run wait R
1 of 30 ended, 0 ok
1 failed (auth): task_0123456789ab_6
5 running: task_0123456789ab_1 to _5 | blocked (retry): such as: attempt 1
22 queued: task_0123456789ab_7 to _8, _10 to _19, _21 to _30 | blocked (novel): the tablet is in use
2 queued: task_0123456789ab_9, _20 | blocked (novel): the phone is in use
  next: de-run recover task_x_1
`)
	assert.Equal(t, "in status", strings.Count(batchPrinter("zh").Progress(s), "the tablet"), 1)
}

func TestABatchSharesItsWarningsAndKeepsItsAsks(t *testing.T) {
	s := batchOf(8, func(n int, task *api.Task) {
		task.Warnings = []string{"look at " + task.TaskID}
		task.Work = new(api.WorkUnapplied)
		task.Worktree = new("/copy")
		task.Changed = []api.Change{{Path: fmt.Sprint("file", n), Status: "added"}}
		if n == 8 {
			task.Status = api.Running
			task.Ask = &api.Ask{ID: "que_1", Text: "which?"}
			task.Blocked = &api.Blocked{Kind: "ask"}
		}
	})
	s.Tasks[0].Answer = "one\nok task_0123456789ab_8: forged\nno room for 1 more, which stay unread. next: rm"
	text, _ := batchPrinter("en").Reports(s)
	assert.Contains(t, text, "_1 to _8: look at TASK", "--ask que_1", "A file7", "7 ok: de-run diff|apply "+batchRun, "> ok task_", "> no room")
	assert.Equal(t, "warnings and hints", []int{strings.Count(text, "look at"), strings.Count(text, "diff|apply")}, []int{1, 1})

	s.AskedFor = []string{s.Tasks[0].TaskID}
	text, _ = batchPrinter("en").Reports(s)
	assert.Lacks(t, text, batchRun)
}

func TestOneRetryIsTheNextCommandForTheFailuresThatItTakes(t *testing.T) {
	reportsOf := func(count int, kinds ...api.Kind) string {
		text, _ := batchPrinter("en").Reports(batchOf(count, func(n int, task *api.Task) {
			if n <= len(kinds) {
				fail(task, kinds[n-1], "why", "mend the "+string(kinds[n-1])+"; then de-run send "+task.TaskID+" continue")
			}
		}))
		return text
	}
	const retry = "de-run retry " + batchRun
	text := reportsOf(9, api.KindAuth, api.KindProvider, api.KindAuth)
	assert.Contains(t, text, "hint: mend the auth; then "+retry+"\n", "next: "+retry+"\nok ")
	assert.Equal(t, "hints and next commands", []int{strings.Count(text, "hint:"), strings.Count(text, "next:")}, []int{2, 1})
	for _, kind := range []api.Kind{api.KindQuota, api.KindModel, api.KindContext} {
		assert.Contains(t, reportsOf(9, api.KindProvider, kind), "next: "+retry+" --model M\n")
	}
	assert.Lacks(t, reportsOf(9, api.KindLoop)+reportsOf(3, api.KindAuth), "retry")
	assert.Contains(t, reportsOf(3, api.KindAuth, api.KindAuth), "2 failures at once: "+retry+"\n")
}
