package product

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestMCPListsAFewSmallTools(t *testing.T) {
	t.Parallel()
	c := shared(t)
	_, keys, _ := strings.Cut(c.Run(0, "help", "start").Stdout, "override the flags:")
	for _, lang := range []string{"en", "zh"} {
		listing, err := overMCP(c.WithEnv("DE_RUN_LANG="+lang)).session.ListTools(t.Context(), nil)
		assert.NoError(t, err)
		raw, err := json.Marshal(listing)
		assert.NoError(t, err)
		t.Logf("the listing in %s takes %d bytes", lang, len(raw))
		assert.Equal(t, "under 10 KB", len(raw) < 10000, true)
		assert.Lacks(t, string(raw), "mcp.", `"null"`)
		var names []string
		for _, tool := range listing.Tools {
			names = append(names, tool.Name)
		}
		assert.Equal(t, "tools", names, strings.Fields("answer apply cancel diff discard recover retry send start status undo wait"))
		start, err := json.Marshal(listing.Tools[slices.Index(names, "start")].InputSchema)
		assert.NoError(t, err)
		typed := strings.Fields(regexp.MustCompile(`[,.]`).ReplaceAllString(keys, ""))
		assert.Equal(t, "the help names the keys", len(typed) > 10, true)
		for _, key := range typed {
			assert.Contains(t, string(start), `"`+key+`":{`)
		}
	}
}

func TestMCPRefusesBadInputWithAKindAndAHint(t *testing.T) {
	t.Parallel()
	h := overMCP(private(t))
	good := toolArgs{"prompt": "p"}
	for _, test := range []struct {
		tool  string
		input toolArgs
		want  string
	}{
		{tool: "start", input: nil, want: `"tasks" is missing`},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{}}, want: `"tasks" is missing`},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{good, {"prompt": "p", "readonly": true}}}, want: "read_only: boolean"},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{{"prompt": "p", "timeout": "60"}}}, want: `"tasks.timeout" has the wrong type`},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{good, {"prompt": "p", "dir": "absent"}}}, want: "task 2"},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{{"prompt_file": "-"}}}, want: "standard input"},
		{tool: "start", input: toolArgs{"tasks": []toolArgs{good}, "wait": true, "wait_timeout": -1}, want: "0 or more"},
		{tool: "wait", input: toolArgs{"ids": nil}, want: `"ids" is missing`},
		{tool: "wait", input: toolArgs{"ids": []string{"x"}, "timeout": -1}, want: "0 or more"},
		{tool: "wait", input: toolArgs{"ids": []string{"x"}, "wait_timeout": -1}, want: "wait_timeout must be 0 or more"},
		{tool: "wait", input: toolArgs{"ids": []string{strings.Repeat("长", 100000)}}, want: "no run, task or name"},
		{tool: "status", input: toolArgs{"log": true}, want: "exactly one"},
		{tool: "cancel", input: toolArgs{"id": ""}, want: "no run, task or name"},
		{tool: "answer", input: toolArgs{"id": "x", "allow": true, "deny": true}, want: "one of"},
	} {
		got := h.callTool(true, test.tool, test.input)
		assert.Equal(t, "kind", got.ErrorKind, api.KindUsage)
		assert.Contains(t, got.shown, "(usage)", test.want, "error: "+got.Error, "next: "+got.ErrorHint)
	}
	assert.Contains(t, h.callTool(false, "status", nil).shown, "no tasks")
	assert.Contains(t, overMCP(h.WithEnv("DE_RUN_DEPTH=1")).callTool(true, "start", toolArgs{"tasks": []toolArgs{good}}).shown, "do this work yourself")
}

func TestMCPStartsAnswersRedirectsAndCancels(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t).InNewDir("mcp"))
	outside := h.Write(t.TempDir()+"/outside.txt", "may be seen")
	script := model.Script(kit.Read(outside), kit.Question("哪一个?"), kit.Say(`{"n": 1}`))
	h.startTasks(toolArgs{"prompt": script.Prompt, "name": "asker", "ask": true, "model": "mock/alt", "timeout": nil, "schema": toolArgs{"required": []string{"n"}}})
	assert.Contains(t, h.await(false, "asker").shown, "asks for permission", outside)
	h.callTool(false, "answer", toolArgs{"id": "asker", "allow": true})
	assert.Equal(t, "question", h.await(false, "asker").Tasks[0].Ask.Text, "哪一个?")
	assert.Contains(t, h.callTool(true, "answer", toolArgs{"id": "asker", "allow": true}).shown, "needs words")
	h.callTool(false, "answer", toolArgs{"id": "asker", "text": "the second"})
	assert.Equal(t, "output", string(h.await(false, "asker").Tasks[0].Output), `{"n":1}`)
	assert.Contains(t, script.Requests()[2].Last("tool"), "the second")
	assert.Equal(t, "model", script.Requests()[0].Model, "alt")
	steps := h.callTool(false, "status", toolArgs{"ids": []string{"asker"}, "log": true, "since": 1}).shown
	assert.Contains(t, steps, "read "+outside, "round 1 ended: ok")
	assert.Lacks(t, steps, "prompt:")
	assert.Contains(t, h.callTool(false, "status", toolArgs{"models": true}).shown, "mock/alt")

	first := model.Script(kit.Reply{Stall: true})
	second := model.Script(kit.Reply{Stall: true})
	run := h.startTasks(toolArgs{"prompt": first.Prompt, "name": "one"}, toolArgs{"prompt": second.Prompt, "name": "two", "schema": nil}).RunID
	harness.AwaitCalls(t, first, 1)
	harness.AwaitCalls(t, second, 1)
	assert.Contains(t, h.callTool(false, "status", toolArgs{"dir": "."}).shown, "running", "one", "two", "asker")
	assert.Contains(t, h.callTool(false, "send", toolArgs{"id": "one", "prompt": "later", "queue": true}).shown, "queued: 1")
	held := h.callTool(false, "send", toolArgs{"id": "two", "prompt": "later", "queue": true, "wait": true, "wait_timeout": 0})
	assert.Equal(t, "the wait ran out", held.Expired, true)
	sent := h.callTool(false, "send", toolArgs{"id": "one", "prompt": model.Script(kit.Say("redirected")).Prompt, "wait": true})
	assert.Contains(t, sent.shown, "dropped this queued text: later")
	assert.Equal(t, "answer", h.waitAgainIfExpired(sent).Tasks[0].Answer, "redirected")
	assert.Equal(t, "round 1", h.callTool(true, "wait", toolArgs{"ids": []string{"one"}, "round": 1}).Tasks[0].Status, api.Interrupted)
	assert.Contains(t, h.callTool(false, "cancel", toolArgs{"id": run}).shown, "cancelled")
	assert.Equal(t, "summary", h.await(true, run).Summary, api.Summary{Total: 2, OK: 1, Done: 2, Parallel: 2})
}

func TestMCPReviewsAndAppliesLongWork(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t).InNewRepo("a.txt", "old\n"))
	long := strings.Repeat("很长的回答 \"<line>\"\n", 2000) + "the end"
	script := model.Script(kit.Bash("echo new >a.txt; seq 5000 >b.txt"), kit.Say(long))
	h.startTasks(toolArgs{"prompt": script.Prompt, "name": "work", "worktree": true, "check": "test -f b.txt"})
	got := h.await(false, "work")
	assert.Contains(t, got.Text, "check: test -f b.txt (exit 0)", "[cut;")
	var whole api.Snapshot
	assert.NoError(t, json.Unmarshal([]byte(h.Read(got.File)), &whole))
	assert.Equal(t, "the file's answer", whole.Tasks[0].Answer, long)

	inPages := func(tool string) (text string) {
		pages := 1
		for n := 1; n <= pages; n++ {
			page := h.callTool(false, tool, toolArgs{"ids": []string{"work"}, "page": n})
			assert.Contains(t, page.shown, page.Text)
			text = text + page.Text
			pages = page.Pages
		}
		return text
	}
	assert.Equal(t, "the answer", inPages("wait"), long)
	assert.Equal(t, "the patch", inPages("diff"), h.Run(0, "diff", "work", "--truncate", "0").Stdout)
	assert.Contains(t, h.callTool(true, "diff", toolArgs{"ids": []string{"work"}, "page": 99}).shown, "no page 99")
	assert.Equal(t, "a long diff is cut", h.callTool(false, "diff", toolArgs{"ids": []string{"work"}}).Cut, true)

	h.Write("a.txt", "mine\n")
	assert.Contains(t, h.callTool(true, "apply", toolArgs{"id": "work"}).shown, "nothing was applied", "a.txt")
	h.Write("a.txt", "old\n")
	h.callTool(false, "apply", toolArgs{"id": "work"})
	assert.Equal(t, "a.txt", h.Read("a.txt"), "new\n")
	h.callTool(false, "discard", toolArgs{"id": "work"})
	assert.Equal(t, "the worktree is left", h.Exists(*whole.Tasks[0].Worktree), false)
}

func TestMCPWaitsBrieflyAndGivesEachAnswerOnce(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t))
	gate := make(chan struct{})
	slow := model.Script(kit.Reply{Gate: gate, Text: "slow"})
	quick := model.Script(kit.Say("quick"))
	run := h.startTasks(toolArgs{"prompt": slow.Prompt}, toolArgs{"prompt": quick.Prompt}).RunID

	// With no timeout given, it returns although the gate is shut.
	got := h.callTool(false, "wait", toolArgs{"ids": []string{run}})
	assert.Equal(t, "expired", got.Expired, true)
	assert.Contains(t, got.shown, "de-run wait "+run)
	first := <-h.progress
	second := <-h.progress
	assert.Equal(t, "progress grows", second.Progress > first.Progress, true)
	assert.Contains(t, second.Message, "of 2 ended")

	next := func() toolResult {
		return h.callTool(false, "wait", toolArgs{"ids": []string{run}, "any": true, "timeout": harness.WaitLimit.Seconds()})
	}
	assert.Equal(t, "first", next().Tasks[0].Answer, "quick")
	close(gate)
	got = next()
	assert.Equal(t, "second", []any{len(got.Tasks), got.Tasks[0].Answer, *got.Remaining}, []any{1, "slow", 0})
	assert.Equal(t, "third", len(next().Tasks), 0)
}

func TestMCPStartEndsItsWaitWithinTheCall(t *testing.T) {
	t.Parallel()
	h := overMCP(private(t).Retimed(harness.Durations{"Caller.MCPCall": time.Hour, "Caller.MCPReply": time.Hour - time.Second}))
	stalls := toolArgs{"prompt": model.Script(kit.Reply{Stall: true}).Prompt}
	got := h.callTool(false, "start", toolArgs{"tasks": []toolArgs{{"name": "slow"}}, "defaults": stalls, "wait": true, "wait_timeout": 9000})
	assert.Equal(t, "expired", got.Expired, true)
	h.callTool(false, "cancel", toolArgs{"id": "slow"})
}

func TestMCPCallerWhoLeavesLosesNothing(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(h mcpCaller, cancel func()){
		"cancels":    func(_ mcpCaller, cancel func()) { cancel() },
		"hangs up":   func(h mcpCaller, _ func()) { assert.NoError(h.T, h.connectionTap.Close()) },
		"interrupts": func(h mcpCaller, _ func()) { assert.NoError(h.T, h.server.Process.Signal(os.Interrupt)) },
		"kills":      func(h mcpCaller, _ func()) { assert.NoError(h.T, h.server.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := overMCP(shared(t))
			gate := make(chan struct{})
			id := h.startTasks(toolArgs{"prompt": model.Script(kit.Reply{Gate: gate, Text: "kept"}).Prompt}).Tasks[0].TaskID
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			params := &mcp.CallToolParams{Name: "wait", Arguments: toolArgs{"ids": []string{id}, "timeout": 1e6}}
			returned := make(chan error)
			params.SetProgressToken(1)
			go func() {
				_, err := h.session.CallTool(ctx, params)
				returned <- err
			}()
			<-h.progress
			leave(h, cancel)
			assert.Equal(t, "the call failed", <-returned != nil, true)
			if name == "cancels" {
				h.awaitCancellation()
			} else {
				harness.AwaitExit(t, h.server.Process.Pid)
			}
			close(gate)
			task := h.Await(id, func(t api.Task) bool { return t.Status.Ended() })
			assert.Equal(t, "status and unread", []any{task.Status, task.Unread}, []any{api.OK, true})
			assert.Equal(t, "answer", overMCP(h.Caller).callTool(false, "wait", toolArgs{"ids": []string{id}, "any": true}).Tasks[0].Answer, "kept")
		})
	}
}

func TestMCPRecoversAnOrphan(t *testing.T) {
	t.Parallel()
	h := overMCP(private(t))
	script := model.Script(kit.Reply{Stall: true})
	id := h.startTasks(toolArgs{"prompt": script.Prompt}).Tasks[0].TaskID
	harness.AwaitCalls(t, script, 1)
	_, _, supervisor := h.PIDsBehind(id)
	harness.Signal(t, supervisor, os.Kill)
	assert.Contains(t, h.await(true, id).shown, "orphaned", "de-run recover")
	assert.Equal(t, "status", h.callTool(false, "recover", nil).Tasks[0].Status, api.Failed)
	harness.FailedWith(t, h.await(true, id).Tasks[0], api.KindCrash)
}

func TestOpenCodeAsTheMainAgentDelegatesThroughMCP(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Run(0, "skill", "install")
	c.Write("opencode.json", fmt.Sprintf(`{"$schema": "none", "mcp": {"de-run": {"type": "local", "command": [%q, "mcp", "--text"], "timeout": 300000}}}`, c.Program))
	// The sub-agent works in the same project, so it has the same tools. It tries them too.
	sub := model.Script(kit.Call("de-run_start", toolArgs{"tasks": []toolArgs{{"prompt": "deeper"}}}), kit.Bash("echo made >made.txt"), kit.Say("子任务 done"))
	c.Write("prompt.txt", sub.Prompt)
	wait := kit.Call("de-run_wait", toolArgs{"ids": []string{"sub"}, "any": true, "timeout": harness.WaitLimit.Seconds()})
	main := model.Script(
		kit.Call("skill", kit.Args{"name": "de-run"}),
		kit.Call("de-run_start", toolArgs{"tasks": []toolArgs{{"prompt_file": "prompt.txt", "name": "sub"}}}),
		wait, wait, kit.Call("de-run_cancel", toolArgs{"id": "absent"}), kit.Say("delegated"))

	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitLimit)
	defer cancel()
	agent := exec.CommandContext(ctx, c.Home.Command(), "run", "--title", "main", "--model", "mock/m", main.Prompt)
	agent.Dir = c.Dir
	agent.Env = c.Env
	out, err := agent.CombinedOutput()
	if err != nil || main.Calls() != 6 {
		t.Fatalf("the main agent made %d calls: %v\n%s", main.Calls(), err, out)
	}
	seen := main.Requests()
	assert.Contains(t, seen[1].Last("tool"), "When to delegate")
	assert.Contains(t, seen[2].Last("tool"), `next: wait {"ids": ["run_`)
	assert.Contains(t, seen[3].Last("tool"), "ok task_", "子任务 done")
	assert.Contains(t, seen[4].Last("tool"), "nothing is unread")
	assert.Contains(t, seen[5].Last("tool"), "(usage)", "next: status {}")
	assert.Contains(t, sub.Requests()[1].Last("tool"), "do this work yourself")
	assert.Equal(t, "made.txt", c.Read("made.txt"), "made\n")
}
