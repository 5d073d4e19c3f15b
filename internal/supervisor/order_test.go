package supervisor

import (
	"sync"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

// ask has the supervisor handle a request in the background.
func (f fixture) ask(request api.Request) <-chan api.Response {
	request.Env = oneSlot
	response := make(chan api.Response, 1)
	go func() { response <- f.respond(f.t.Context(), &request, nil) }()
	return response
}

// endedTasks returns cancelled tasks, each in a run of its own. The only slot stays taken, so a retry leaves them queued.
func (f fixture) endedTasks(count int) (ids []string) {
	for range count {
		id, _ := f.queued()
		<-f.post(api.Command{ID: "c0", TaskID: id, Verb: api.Cancel})
		ids = append(ids, id)
	}
	eventually(f.t, "the runners to leave", func() bool { return !f.roster.hasRunners() })
	return ids
}

// retryUpTo retries the tasks, and holds the retry up before the one at index held until goOn is called.
func (f fixture) retryUpTo(ids []string, held int) (response <-chan api.Response, goOn func()) {
	runID, _ := api.SplitID(ids[held])
	goOn = f.runs.enter(runID)
	var retries []api.Command
	for _, id := range ids {
		retries = append(retries, api.Command{ID: "c1", TaskID: id, Verb: api.Retry})
	}
	response = f.ask(api.Request{Commands: retries})
	eventually(f.t, "the retry to reach the held task", func() bool {
		return f.roster.liveTasks() == len(ids) && f.stored(ids[held-1]).Status() == api.Queued
	})
	return response, goOn
}

func TestACancelFollowsAnEarlierRetryAndPassesOverOtherEndedTasks(t *testing.T) {
	f := newFixture(t)
	ids := f.endedTasks(4)
	revived, notYetRevived, notRetried := ids[0], ids[2], ids[3]
	retried, goOn := f.retryUpTo(ids[:3], 1)
	revivedRun, _ := api.SplitID(revived)
	defer f.runs.enter(revivedRun)()
	cancelled := f.ask(api.Request{Commands: []api.Command{
		{ID: "c2", TaskID: revived, Verb: api.Cancel, IfLive: true},
		{ID: "c2", TaskID: notYetRevived, Verb: api.Cancel, IfLive: true},
		{ID: "c2", TaskID: notRetried, Verb: api.Cancel, IfLive: true},
	}})
	eventually(t, "the live task's cancel, which waits for no gate", func() bool { return f.stored(revived).Status() == api.Cancelled })
	goOn()
	<-retried
	assert.Equal(t, "receipts", len((<-cancelled).Receipts), 2)
	assert.Equal(t, "the task that the retry reached after the cancel came", f.stored(notYetRevived).Status(), api.Cancelled)
}

func TestACancelKeepsUpWithARetryPastATaskThatNeedsTheStore(t *testing.T) {
	f := newFixture(t)
	ids := f.endedTasks(3)
	revived, notYetRevived, ended := ids[0], ids[1], ids[2]
	retried, goOn := f.retryUpTo(ids[:2], 1)
	endedRun, _ := api.SplitID(ended)
	leave := sync.OnceFunc(f.runs.enter(endedRun))
	defer leave()
	cancelled := f.ask(api.Request{Commands: []api.Command{
		{ID: "c2", TaskID: ended, Verb: api.Cancel},
		{ID: "c2", TaskID: revived, Verb: api.Cancel},
		{ID: "c2", TaskID: notYetRevived, Verb: api.Cancel},
	}})
	eventually(t, "the cancel to arrive", func() bool { return f.stored(revived).Status() == api.Cancelled })
	goOn()
	<-retried
	eventually(t, "the cancel to follow the retry", func() bool { return f.stored(notYetRevived).Status() == api.Cancelled })
	leave()
	assert.Equal(t, "receipts", len((<-cancelled).Receipts), 3)
}

func TestACancelThatIsSentAgainReportsWhatAPredecessorLeft(t *testing.T) {
	orphan, _ := task.New(api.TaskID("run_left", 1), doomedTask.Spec, "first", time.Now())
	f := newFixture(t, orphan)
	ids := f.endedTasks(2)
	answered, untouched := ids[0], ids[1]
	receipts := (<-f.ask(api.Request{Commands: []api.Command{
		{ID: "c1", TaskID: orphan.ID, Verb: api.Cancel, IfLive: true},
		{ID: "c0", TaskID: answered, Verb: api.Cancel, IfLive: true},
		{ID: "c1", TaskID: untouched, Verb: api.Cancel, IfLive: true},
	}})).Receipts
	assert.Equal(t, "receipts", len(receipts), 2)
	assert.Equal(t, "the orphan", receipts[0].Fault.Code, "task.is_orphaned")
	assert.Equal(t, "the task that this command had cancelled", receipts[1].TaskID, answered)
}

func TestASendWaitsForAnEarlierRetry(t *testing.T) {
	f := newFixture(t)
	ids := f.endedTasks(3)
	retried, goOn := f.retryUpTo(ids, 1)
	queued := f.ask(api.Request{Commands: []api.Command{
		{ID: "c2", TaskID: ids[0], Verb: api.Queue, Text: "more"},
		{ID: "c2", TaskID: ids[2], Verb: api.Queue, Text: "more"},
	}})
	eventually(t, "the send to arrive", func() bool {
		receipt, err := f.Store.Receipt(api.Command{ID: "c2", TaskID: ids[0]})
		assert.NoError(t, err)
		return receipt != nil
	})
	goOn()
	<-queued
	assert.Equal(t, "why the retry left the last task", (<-retried).Receipts[2].Left, "")
}

func TestAForcedShutdownEndsARetryAndCountsOnlyWhatItRevived(t *testing.T) {
	f := newFixture(t)
	ids := f.endedTasks(3)
	retried, goOn := f.retryUpTo(ids, 1)
	secondRetry := f.ask(api.Request{Commands: []api.Command{{ID: "c2", TaskID: ids[2], Verb: api.Retry}}})
	eventually(t, "the second retry to wait", func() bool { return len(f.roster.undeliveredWork(ids[2])) == 2 })
	stopped := <-f.ask(api.Request{Shutdown: &api.Shutdown{Force: true}})
	goOn()
	assert.Equal(t, "the shutdown", stopped.Stopped, &api.Stopped{WasRunning: true, Cancelled: 1})
	assert.Equal(t, "the second retry, which had not begun, is sent on to a successor", (<-secondRetry).Retry, true)
	response := <-retried
	assert.Equal(t, "sent on to a successor", response.Retry, false)
	for _, receipt := range response.Receipts[1:] {
		assert.Equal(t, receipt.TaskID, receipt.Fault.Code, "supervisor.stopped_meanwhile")
	}
}
