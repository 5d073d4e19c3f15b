package mcp

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
)

// recentStarts lets a client that gave up on a start repeat it, and get the same run and not a second one.
// A client that got its reply and calls again wants a second run, and gets one.
type recentStarts struct {
	transport *deliveryTransport
	// window is how long a start is remembered.
	window time.Duration

	mu     sync.Mutex
	starts []*recentStart
}

type recentStart struct {
	tasksSum [sha256.Size]byte
	runID    string
	call     *sdk.RequestExtra
	began    time.Time
	// failed means that the client was told of an error, although the run may have been stored.
	failed bool
}

// begin gives a start its run's ID. isWanted says whether an earlier run may still stand for it.
func (r *recentStarts) begin(call *sdk.RequestExtra, tasks []api.TaskInput, isWanted func(runID string) bool) *recentStart {
	encoded, _ := json.Marshal(tasks) // they were decoded from JSON
	start := &recentStart{tasksSum: sha256.Sum256(encoded), runID: api.NewID("run_"), call: call, began: time.Now()}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.starts = slices.DeleteFunc(r.starts, func(old *recentStart) bool { return time.Since(old.began) > r.window })
	i := slices.IndexFunc(r.starts, func(old *recentStart) bool {
		return old.tasksSum == start.tasksSum && (old.failed || r.transport.wasCancelled(old.call))
	})
	if i >= 0 {
		if isWanted(r.starts[i].runID) {
			start.runID = r.starts[i].runID
		}
		r.starts = slices.Delete(r.starts, i, i+1)
	}
	r.starts = append(r.starts, start)
	return start
}

func (r *recentStarts) markFailed(start *recentStart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	start.failed = true
}
