package product

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestOnePromptOrOneDirectoryServesEveryTask(t *testing.T) {
	t.Parallel()
	c := shared(t)
	other := c.InNewDir("other")
	link := filepath.Join(t.TempDir(), "link")
	assert.NoError(t, os.Symlink(other.Dir, link))
	script := model.Script(kit.Reply{Text: "same", Repeat: true})
	s := c.Snapshot(0, "start", "--dir", ".", "--dir", link, "--prompt", script.Prompt, "--wait")
	assert.Equal(t, "dirs", []string{s.Tasks[0].Dir, s.Tasks[1].Dir}, []string{c.Dir, other.Dir})
	s = c.Snapshot(0, "--prompt", script.Prompt+" a", "--prompt", script.Prompt+" b", "--wait")
	assert.Equal(t, "second task", []string{s.Tasks[1].Dir, *s.Tasks[1].Prompt}, []string{c.Dir, script.Prompt + " b"})
	assert.Equal(t, "model calls", script.Calls(), 4)
}

func TestMaxParallelHoldsTasksBackInOrder(t *testing.T) {
	t.Parallel()
	c := shared(t)
	gate := make(chan struct{})
	scripts := []*kit.Script{model.Script(kit.Reply{Text: "1", Gate: gate}), model.Script(kit.Say("2")), model.Script(kit.Say("3"))}
	file := c.Write(filepath.Join(t.TempDir(), "tasks.json"),
		fmt.Sprintf(`{"tasks": [{"prompt": %q, "title": "one"}, {"prompt": %q}, {"prompt": %q}]}`, scripts[0].Prompt, scripts[1].Prompt, scripts[2].Prompt))
	s := c.Snapshot(0, "--tasks", file, "--max", "1")
	harness.AwaitCalls(t, scripts[0], 1)

	now := c.Snapshot(124, "wait", s.RunID, "--timeout", "0")
	assert.Equal(t, "first", []string{string(now.Tasks[0].Status), now.Tasks[0].Title}, []string{"running", "one"})
	assert.Equal(t, "second", []string{string(now.Tasks[1].Status), now.Tasks[1].Blocked.Kind}, []string{"queued", "slot"})
	assert.Equal(t, "pending", now.Tasks[1].Pending, []string{scripts[1].Prompt})
	assert.Equal(t, "worker_alive", now.WorkerAlive, true)
	assert.Equal(t, "result's snapshot", c.Snapshot(2, "result", s.RunID).Summary, api.Summary{Total: 3, Parallel: 1})
	listing := harness.RunJSON[api.Listing](c, 0, "list", "--run", s.RunID, "--act")
	assert.Equal(t, "running before queued", listing.Active[0].TaskID, s.Tasks[0].TaskID)

	close(gate)
	c.Run(0, "wait", s.RunID)
	if !scripts[1].Requests()[0].At.Before(scripts[2].Requests()[0].At) {
		t.Error("the third task ran before the second")
	}
	listing = harness.RunJSON[api.Listing](c, 0, "list", "--run", s.RunID, "--recent", "2")
	assert.Equal(t, "list", listing.Summary, api.ListSummary{Recent: 2, TotalRecent: 3})
}

func TestSixStartsShareOneEngineAndOutliveTheirCallers(t *testing.T) {
	t.Parallel()
	c := private(t)
	// The engine cannot come up until the test lets it.
	gate := filepath.Join(c.Home.Dir, "gate")
	c = c.WithEngineWrapper(fmt.Sprintf(`until [ -e %q ]; do sleep 0.05; done; exec "$engine" "$@"`, gate))

	scripts := make([]*kit.Script, 6)
	outs := make([]harness.Output, 6)
	var starts sync.WaitGroup
	for i := range scripts {
		scripts[i] = model.Script(kit.Say("done"))
		starts.Go(func() {
			outs[i] = c.WithEnv(fmt.Sprint("SHLVL=", i), "OLDPWD=/"+fmt.Sprint(i)).Try("--prompt", scripts[i].Prompt)
		})
	}
	starts.Wait()
	ids := make([]string, len(outs))
	for i, out := range outs {
		assert.Equal(t, "exit of start: "+out.Stderr, out.Code, 0)
		ids[i] = strings.Fields(out.Stdout)[1]
		assert.Equal(t, "blocked", c.Task(0, "status", ids[i]).Blocked.Kind, "starting")
	}

	// Neither command waits for the engine, and the correction keeps its task.
	assert.Equal(t, "cancel", c.Receipt(0, "cancel", ids[0]).Status, api.Cancelled)
	c.Run(0, "send", ids[1], "later", "--queue")
	receipt := c.Receipt(0, "send", ids[1], "only the tests")
	assert.Equal(t, "dropped", receipt.Dropped, []string{"later"})
	assert.Equal(t, "interrupted", receipt.Interrupted, false)

	waiter := c.Command("wait", ids[2])
	assert.NoError(t, waiter.Start())
	assert.NoError(t, waiter.Process.Kill())
	_ = waiter.Wait()
	c.Write(gate, "")
	c.Run(0, append([]string{"wait"}, ids[1:]...)...)
	for _, id := range ids[2:] {
		assert.Equal(t, "engine of "+id, c.EnginePID(id), c.EnginePID(ids[1]))
	}
	assert.Equal(t, "calls for the cancelled task", scripts[0].Calls(), 0)
	merged := scripts[1].Requests()[0].Last("user")
	assert.Contains(t, merged, scripts[1].Prompt, "overrides", "only the tests")
	assert.Lacks(t, merged, "later\n")
}
