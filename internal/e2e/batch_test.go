package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestPairedBatchWritesInEachDirectory(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		plain, chinese := c.fresh("plain"), c.fresh("鸿蒙 项目+100%")
		first := model.Script(kit.Bash("echo one > out.txt"), kit.Say("first"))
		second := model.Script(kit.Reply{Text: "Let me look.", Tools: kit.Write("out.txt", "二").Tools}, kit.Say("最终报告"))
		out := c.run(0, "run", "--dir", plain.dir, "--prompt", first.Prompt, "--dir", chinese.dir, "--prompt", second.Prompt, "--wait", "--json")
		var s api.Snapshot
		assert.NoError(t, json.Unmarshal([]byte(out.stdout), &s))
		contains(t, out.stderr, s.RunID)
		contains(t, out.stdout, "最终报告")
		assert.Equal(t, "summary", s.Summary, api.Summary{Total: 2, OK: 2, Done: 2, Parallel: 2})
		assert.Equal(t, "files", plain.file("out.txt")+chinese.file("out.txt"), "one\n二")
		task := s.Tasks[1]
		assert.Equal(t, "texts", []string{task.Title, task.Answer, *task.FinalResult}, []string{"鸿蒙 项目+100%", "最终报告", "Let me look.\n\n最终报告"})
		assert.Equal(t, "actions", task.Actions, map[string]int{"write": 1})
		assert.Equal(t, "tokens", task.Tokens, 24)
		assert.Equal(t, "changed outside git", task.Changed, nil)
		assert.Equal(t, "worker_alive", s.WorkerAlive, false)
		contains(t, c.file(s.Log), "serve.log")
	})
}

func TestOnePromptOrOneDirectoryServesEveryTask(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	other := c.fresh("other")
	link := filepath.Join(t.TempDir(), "link")
	assert.NoError(t, os.Symlink(other.dir, link))
	script := model.Script(kit.Reply{Text: "same", Repeat: true})
	s := c.snapshot(0, "start", "--dir", ".", "--dir", link, "--prompt", script.Prompt, "--wait")
	assert.Equal(t, "dirs", []string{s.Tasks[0].Dir, s.Tasks[1].Dir}, []string{c.dir, other.dir})
	s = c.snapshot(0, "--prompt", script.Prompt+" a", "--prompt", script.Prompt+" b", "--wait")
	assert.Equal(t, "second task", []string{s.Tasks[1].Dir, *s.Tasks[1].Prompt}, []string{c.dir, script.Prompt + " b"})
	assert.Equal(t, "model calls", script.Calls(), 4)
}

func TestMaxParallelHoldsTasksBackInOrder(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.DevEco)
	gate := make(chan struct{})
	scripts := []*kit.Script{model.Script(kit.Reply{Text: "1", Gate: gate}), model.Script(kit.Say("2")), model.Script(kit.Say("3"))}
	file := c.write(filepath.Join(t.TempDir(), "tasks.json"),
		fmt.Sprintf(`{"tasks": [{"prompt": %q, "title": "one"}, {"prompt": %q}, {"prompt": %q}]}`, scripts[0].Prompt, scripts[1].Prompt, scripts[2].Prompt))
	s := c.snapshot(0, "--tasks", file, "--max", "1")
	called(t, scripts[0], 1)

	now := c.snapshot(124, "wait", s.RunID, "--timeout", "0")
	assert.Equal(t, "first", []string{string(now.Tasks[0].Status), now.Tasks[0].Title}, []string{"running", "one"})
	assert.Equal(t, "second", []string{string(now.Tasks[1].Status), now.Tasks[1].Blocked.Kind}, []string{"queued", "slot"})
	assert.Equal(t, "pending", now.Tasks[1].Pending, []string{scripts[1].Prompt})
	assert.Equal(t, "worker_alive", now.WorkerAlive, true)
	assert.Equal(t, "result's snapshot", c.snapshot(2, "result", s.RunID).Summary, api.Summary{Total: 3, Parallel: 1})
	listing := parsed[api.Listing](c, 0, "list", "--run", s.RunID, "--act")
	assert.Equal(t, "running before queued", listing.Active[0].TaskID, s.Tasks[0].TaskID)

	close(gate)
	c.run(0, "wait", s.RunID)
	if !scripts[1].Requests()[0].At.Before(scripts[2].Requests()[0].At) {
		t.Error("the third task ran before the second")
	}
	listing = parsed[api.Listing](c, 0, "list", "--run", s.RunID, "--recent", "2")
	assert.Equal(t, "list", listing.Summary, api.ListSummary{Recent: 2, TotalRecent: 3})
}

func TestRoundTimeoutStopsTheWork(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		// The limit must not run out while a cold directory loads.
		c.finish(api.OK, model.Script(kit.Say("warm")))
		command, pid := sleeper(t)
		id := c.start(model.Script(kit.Bash(command)), "--timeout", "20")
		sleep := pid()
		task := c.ends(api.Timeout, id)
		failedWith(t, task, api.KindTimeout)
		contains(t, string(task.Error), "sleep 300")
		assert.Equal(t, "the command still runs", alive(sleep), false)
	})
}

func TestSessionIsContinuedOnlyWhereThatIsSafe(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		first := c.finish(api.OK, model.Script(kit.Say("remember 42")), "--model", "mock/alt")
		session := *first.SessionID

		script := model.Script(kit.Say("it was 42"))
		again := c.finish(api.OK, script, "--session", session)
		assert.Equal(t, "session, model", []string{*again.SessionID, *again.Model, *again.ModelSource}, []string{session, "mock/alt", "session"})
		assert.Equal(t, "the model's context", script.Requests()[0].Last("assistant"), "remember 42")
		assert.Equal(t, "only the new round", *again.FinalResult, "it was 42")

		never := model.Script()
		elsewhere := c.finish(api.Failed, never, "--session", session, "--dir", c.Dir)
		failedWith(t, elsewhere, api.KindSession)
		assert.Equal(t, "the prompt is kept", elsewhere.Pending, []string{never.Prompt})
		failedWith(t, c.finish(api.Failed, never, "--session", "ses_nope"), api.KindSession)

		// The Python tool takes this same lock.
		lock := flock.New(filepath.Join(c.State(), "sessions", fmt.Sprintf("%x.lock", sha256.Sum256([]byte(session)))))
		assert.NoError(t, lock.Lock())
		failedWith(t, c.finish(api.Failed, never, "--session", session), api.KindSession)
		assert.NoError(t, lock.Unlock())

		busy := model.Script(kit.Reply{Stall: true})
		id := c.start(busy, "--session", session)
		called(t, busy, 1)
		failedWith(t, c.finish(api.Failed, never, "--session", session), api.KindSession)
		c.run(0, "cancel", id)
		assert.Equal(t, "prompts sent to a session that was not ours", never.Calls(), 0)
	})
}

func TestSixStartsShareOneEngineAndOutliveTheirCallers(t *testing.T) {
	t.Parallel()
	c := private(t, kit.DevEco)
	// The engine cannot come up until the test lets it.
	gate := filepath.Join(c.Dir, "gate")
	wrapper := filepath.Join(c.Dir, "slow-deveco")
	assert.NoError(t, kit.WriteProgram(wrapper, fmt.Sprintf("#!/bin/sh\nuntil [ -e %q ]; do sleep 0.05; done\nexec %q \"$@\"\n", gate, c.Command())))
	c = c.with("DE_RUN_ENGINE=" + wrapper)

	scripts, outs := make([]*kit.Script, 6), make([]output, 6)
	var starts sync.WaitGroup
	for i := range scripts {
		scripts[i] = model.Script(kit.Say("done"))
		starts.Go(func() {
			outs[i] = c.with(fmt.Sprint("SHLVL=", i), "OLDPWD=/"+fmt.Sprint(i)).try("--prompt", scripts[i].Prompt)
		})
	}
	starts.Wait()
	ids := make([]string, len(outs))
	for i, out := range outs {
		assert.Equal(t, "exit of start: "+out.stderr, out.code, 0)
		ids[i] = strings.Fields(out.stdout)[1]
		assert.Equal(t, "blocked", c.task(0, "status", ids[i]).Blocked.Kind, "starting")
	}

	// Neither command waits for the engine, and the correction keeps its task.
	assert.Equal(t, "cancel", c.receipt(0, "cancel", ids[0]).Status, api.Cancelled)
	c.run(0, "send", ids[1], "later", "--queue")
	receipt := c.receipt(0, "send", ids[1], "only the tests")
	assert.Equal(t, "dropped", receipt.Dropped, []string{"later"})
	assert.Equal(t, "interrupted", receipt.Interrupted, false)

	waiter := c.command("wait", ids[2])
	assert.NoError(t, waiter.Start())
	assert.NoError(t, waiter.Process.Kill())
	_ = waiter.Wait()
	c.write(gate, "")
	c.run(0, append([]string{"wait"}, ids[1:]...)...)
	for _, id := range ids[2:] {
		assert.Equal(t, "engine of "+id, c.enginePID(id), c.enginePID(ids[1]))
	}
	assert.Equal(t, "calls for the cancelled task", scripts[0].Calls(), 0)
	merged := scripts[1].Requests()[0].Last("user")
	contains(t, merged, scripts[1].Prompt, "overrides", "only the tests")
	lacks(t, merged, "later\n")
}
