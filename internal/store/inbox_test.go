package store

import (
	"database/sql"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestUnreadTasksComeFailuresFirstWithOrWithoutTheIndexes(t *testing.T) {
	dir := newHome(t)
	s := writer(t, dir)
	create(t, s, queued("task_a_1", "/p", ""), queued("task_a_2", "/p", ""), queued("task_a_3", "/q", ""), queued("task_a_4", "/p", ""), queued("task_a_5", "/p", ""))
	for i, outcome := range []api.Status{api.Failed, api.OK, api.Cancelled, api.Timeout} {
		end(t, s, api.TaskID("run_a", i+1), outcome, float64(i))
	}
	assert.NoError(t, MarkRead(dir, []api.Task{{TaskID: "task_a_4", Ends: 1}}))
	for _, change := range []string{"SELECT 1", "DROP INDEX unread; DROP INDEX unread_by_project"} {
		execute(t, s, change)
		r := reader(t, dir)
		expect(t, "all", []string{"task_a_1", "task_a_3", "task_a_2"})(r.Unread("", false, 9))
		expect(t, "one project", []string{"task_a_1", "task_a_2"})(r.Unread("/p", false, 9))
		expect(t, "failures", []string{"task_a_1"})(r.Unread("", true, 9))
		expect(t, "a count up to its limit", 2)(r.CountUnread("", 2))
		expect(t, "awaited", Awaited{Live: []string{"task_a_5"}, Unread: []string{"task_a_1", "task_a_2"}})(r.Awaited("/p"))
	}
	assert.Equal(t, "the format", formatOf(t, s), 1)
}

func TestUnreadTasksAreFoundWithoutASort(t *testing.T) {
	s := writer(t, newHome(t))
	detailOf := func(rows *sql.Rows, detail *string) error { return rows.Scan(new(int), new(int), new(int), detail) }
	for _, project := range []string{"", "/p"} {
		for _, onlyFailures := range []bool{false, true} {
			assert.NoError(t, s.queryUnread(project != "", func(source string) error {
				plan, err := collect(s.db, detailOf, "EXPLAIN QUERY PLAN "+selectUnread(source, project, onlyFailures), project, 5)
				assert.Contains(t, strings.Join(plan, "\n"), "INDEX unread")
				assert.Lacks(t, strings.Join(plan, "\n"), "TEMP B-TREE")
				if onlyFailures {
					assert.Contains(t, strings.Join(plan, "\n"), "<expr>=?")
				}
				return err
			}))
		}
	}
}
