package e2e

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

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

func TestMCPListsTenSmallTools(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	_, keys, _ := strings.Cut(c.run(0, "help", "start").stdout, "override the flags:")
	for _, lang := range []string{"en", "zh"} {
		listing, err := c.with("DE_RUN_LANG="+lang).overMCP().session.ListTools(t.Context(), nil)
		assert.NoError(t, err)
		raw, err := json.Marshal(listing)
		assert.NoError(t, err)
		t.Logf("the listing in %s takes %d bytes", lang, len(raw))
		assert.Equal(t, "under 12 KB", len(raw) < 12000, true)
		lacks(t, string(raw), "mcp.", `"null"`)
		var names []string
		for _, tool := range listing.Tools {
			names = append(names, tool.Name)
		}
		assert.Equal(t, "tools", names, strings.Fields("answer apply cancel diff discard recover send start status wait"))
		start, err := json.Marshal(listing.Tools[slices.Index(names, "start")].InputSchema)
		assert.NoError(t, err)
		typed := strings.Fields(regexp.MustCompile(`[,.]`).ReplaceAllString(keys, ""))
		assert.Equal(t, "the help names the keys", len(typed) > 10, true)
		for _, key := range typed {
			contains(t, string(start), `"`+key+`":{`)
		}
	}
}

func TestMCPRefusesBadInputWithAKindAndAHint(t *testing.T) {
	t.Parallel()
	h := private(t, kit.OpenCode).overMCP()
	good := toolArgs{"prompt": "p"}
	for _, test := range []struct {
		tool  string
		input toolArgs
		want  string
	}{
		{"start", nil, `"tasks" is missing`},
		{"start", toolArgs{"tasks": []toolArgs{}}, `"tasks" is missing`},
		{"start", toolArgs{"tasks": []toolArgs{good, {"prompt": "p", "readonly": true}}}, "read_only: boolean"},
		{"start", toolArgs{"tasks": []toolArgs{{"prompt": "p", "timeout": "60"}}}, `"tasks.timeout" has the wrong type`},
		{"start", toolArgs{"tasks": []toolArgs{good, {"prompt": "p", "dir": "absent"}}}, "task 2"},
		{"start", toolArgs{"tasks": []toolArgs{{"prompt_file": "-"}}}, "standard input"},
		{"wait", toolArgs{"ids": nil}, `"ids" is missing`},
		{"wait", toolArgs{"ids": []string{"x"}, "timeout": -1}, "0 or more"},
		{"wait", toolArgs{"ids": []string{strings.Repeat("长", 100000)}}, "no run, task or name"},
		{"status", toolArgs{"log": true}, "exactly one"},
		{"cancel", toolArgs{"id": ""}, "no run, task or name"},
		{"answer", toolArgs{"id": "x", "allow": true, "deny": true}, "one of"},
	} {
		got := h.use(true, test.tool, test.input)
		assert.Equal(t, "kind", got.ErrorKind, api.KindUsage)
		contains(t, got.shown, "(usage)", test.want, "error: "+got.Error, "next: "+got.ErrorHint)
	}
	contains(t, h.use(false, "status", nil).shown, "no tasks")
	contains(t, h.with("DE_RUN_DEPTH=1").overMCP().use(true, "start", toolArgs{"tasks": []toolArgs{good}}).shown, "do this work yourself")
}

func TestMCPStartsAnswersRedirectsAndCancels(t *testing.T) {
	t.Parallel()
	h := shared(t, kit.OpenCode).fresh("mcp").overMCP()
	outside := h.write(t.TempDir()+"/outside.txt", "may be seen")
	script := model.Script(kit.Read(outside), question("哪一个?"), kit.Say(`{"n": 1}`))
	h.begin(toolArgs{"prompt": script.Prompt, "name": "asker", "ask": true, "model": "mock/alt", "timeout": nil, "schema": toolArgs{"required": []string{"n"}}})
	contains(t, h.await(false, "asker").shown, "asks for permission", outside)
	h.use(false, "answer", toolArgs{"id": "asker", "allow": true})
	assert.Equal(t, "question", h.await(false, "asker").Tasks[0].Ask.Text, "哪一个?")
	contains(t, h.use(true, "answer", toolArgs{"id": "asker", "allow": true}).shown, "needs words")
	h.use(false, "answer", toolArgs{"id": "asker", "text": "the second"})
	assert.Equal(t, "output", string(h.await(false, "asker").Tasks[0].Output), `{"n":1}`)
	contains(t, script.Requests()[2].Last("tool"), "the second")
	assert.Equal(t, "model", script.Requests()[0].Model, "alt")
	steps := h.use(false, "status", toolArgs{"ids": []string{"asker"}, "log": true, "since": 1}).shown
	contains(t, steps, "read "+outside, "round 1 ended: ok")
	lacks(t, steps, "prompt:")
	contains(t, h.use(false, "status", toolArgs{"models": true}).shown, "mock/alt")

	first, second := model.Script(kit.Reply{Stall: true}), model.Script(kit.Reply{Stall: true})
	run := h.begin(toolArgs{"prompt": first.Prompt, "name": "one"}, toolArgs{"prompt": second.Prompt, "name": "two", "schema": nil}).RunID
	called(t, first, 1)
	called(t, second, 1)
	contains(t, h.use(false, "status", toolArgs{"dir": "."}).shown, "running", "one", "two", "asker")
	contains(t, h.use(false, "send", toolArgs{"id": "one", "prompt": "later", "queue": true}).shown, "queued: 1")
	sent := h.use(false, "send", toolArgs{"id": "one", "prompt": model.Script(kit.Say("redirected")).Prompt, "wait": true})
	contains(t, sent.shown, "dropped this queued text: later")
	assert.Equal(t, "answer", h.outlast(sent).Tasks[0].Answer, "redirected")
	assert.Equal(t, "round 1", h.use(true, "wait", toolArgs{"ids": []string{"one"}, "round": 1}).Tasks[0].Status, api.Interrupted)
	contains(t, h.use(false, "cancel", toolArgs{"id": run}).shown, "cancelled")
	assert.Equal(t, "summary", h.await(true, run).Summary, api.Summary{Total: 2, OK: 1, Done: 2, Parallel: 2})
}

func TestMCPReviewsAndAppliesLongWork(t *testing.T) {
	t.Parallel()
	h := shared(t, kit.OpenCode).repo("a.txt", "old\n").overMCP()
	long := strings.Repeat("很长的回答 \"<line>\"\n", 2000) + "the end"
	script := model.Script(kit.Bash("echo new >a.txt; seq 5000 >b.txt"), kit.Say(long))
	h.begin(toolArgs{"prompt": script.Prompt, "name": "work", "worktree": true, "check": "test -f b.txt"})
	got := h.await(false, "work")
	contains(t, got.Text, "check: test -f b.txt (exit 0)", "[cut;")
	var whole api.Snapshot
	assert.NoError(t, json.Unmarshal([]byte(h.file(got.File)), &whole))
	assert.Equal(t, "the file's answer", whole.Tasks[0].Answer, long)

	inPages := func(tool string) (text string) {
		for n, pages := 1, 1; n <= pages; n++ {
			page := h.use(false, tool, toolArgs{"ids": []string{"work"}, "page": n})
			contains(t, page.shown, page.Text)
			text, pages = text+page.Text, page.Pages
		}
		return text
	}
	assert.Equal(t, "the answer", inPages("wait"), long)
	assert.Equal(t, "the patch", inPages("diff"), h.run(0, "diff", "work", "--truncate", "0").stdout)
	contains(t, h.use(true, "diff", toolArgs{"ids": []string{"work"}, "page": 99}).shown, "no page 99")
	assert.Equal(t, "a long diff is cut", h.use(false, "diff", toolArgs{"ids": []string{"work"}}).Cut, true)

	h.write("a.txt", "mine\n")
	contains(t, h.use(true, "apply", toolArgs{"id": "work"}).shown, "nothing was applied", "a.txt")
	h.write("a.txt", "old\n")
	h.use(false, "apply", toolArgs{"id": "work"})
	assert.Equal(t, "a.txt", h.file("a.txt"), "new\n")
	h.use(false, "discard", toolArgs{"id": "work"})
	assert.Equal(t, "the worktree is left", h.exists(*whole.Tasks[0].Worktree), false)
}

func TestMCPWaitsBrieflyAndGivesEachAnswerOnce(t *testing.T) {
	t.Parallel()
	h := shared(t, kit.OpenCode).overMCP()
	gate := make(chan struct{})
	slow, quick := model.Script(kit.Reply{Gate: gate, Text: "slow"}), model.Script(kit.Say("quick"))
	run := h.begin(toolArgs{"prompt": slow.Prompt}, toolArgs{"prompt": quick.Prompt}).RunID

	// With no timeout given, it returns although the gate is shut.
	got := h.use(false, "wait", toolArgs{"ids": []string{run}})
	assert.Equal(t, "expired", got.Expired, true)
	contains(t, got.shown, "de-run wait "+run)
	first, second := <-h.progress, <-h.progress
	assert.Equal(t, "progress grows", second.Progress > first.Progress, true)
	contains(t, second.Message, "of 2 ended")

	next := func() toolResult {
		return h.use(false, "wait", toolArgs{"ids": []string{run}, "any": true, "timeout": patience.Seconds()})
	}
	assert.Equal(t, "first", next().Tasks[0].Answer, "quick")
	close(gate)
	got = next()
	assert.Equal(t, "second", []any{len(got.Tasks), got.Tasks[0].Answer, *got.Remaining}, []any{1, "slow", 0})
	assert.Equal(t, "third", len(next().Tasks), 0)
}

func TestMCPCallerWhoLeavesLosesNothing(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(h harness, cancel func()){
		"cancels":    func(_ harness, cancel func()) { cancel() },
		"hangs up":   func(h harness, _ func()) { assert.NoError(h.t, h.tap.Close()) },
		"interrupts": func(h harness, _ func()) { assert.NoError(h.t, h.server.Process.Signal(os.Interrupt)) },
		"kills":      func(h harness, _ func()) { assert.NoError(h.t, h.server.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, gate := shared(t, kit.OpenCode).overMCP(), make(chan struct{})
			id := h.begin(toolArgs{"prompt": model.Script(kit.Reply{Gate: gate, Text: "kept"}).Prompt}).Tasks[0].TaskID
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			params, returned := &mcp.CallToolParams{Name: "wait", Arguments: toolArgs{"ids": []string{id}, "timeout": 1e6}}, make(chan error)
			params.SetProgressToken(1)
			go func() {
				_, err := h.session.CallTool(ctx, params)
				returned <- err
			}()
			<-h.progress
			leave(h, cancel)
			assert.Equal(t, "the call failed", <-returned != nil, true)
			if name == "cancels" {
				// The client sends its notice in the background. The server answers the call once it has it.
				<-h.tap.refused
			} else {
				gone(t, h.server.Process.Pid)
			}
			close(gate)
			task := h.until(id, func(t api.Task) bool { return t.Status.Ended() })
			assert.Equal(t, "status and unread", []any{task.Status, task.Unread}, []any{api.OK, true})
			assert.Equal(t, "answer", h.overMCP().use(false, "wait", toolArgs{"ids": []string{id}, "any": true}).Tasks[0].Answer, "kept")
		})
	}
}

func TestMCPRecoversAnOrphan(t *testing.T) {
	t.Parallel()
	h := private(t, kit.OpenCode).overMCP()
	script := model.Script(kit.Reply{Stall: true})
	id := h.begin(toolArgs{"prompt": script.Prompt}).Tasks[0].TaskID
	called(t, script, 1)
	_, _, supervisor := h.family(id)
	signal(t, supervisor, os.Kill)
	contains(t, h.await(true, id).shown, "orphaned", "de-run recover")
	assert.Equal(t, "status", h.use(false, "recover", nil).Tasks[0].Status, api.Failed)
	failedWith(t, h.await(true, id).Tasks[0], api.KindCrash)
}

func TestOpenCodeAsTheMainAgentDelegatesThroughMCP(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	c.run(0, "skill", "install")
	c.write("opencode.json", fmt.Sprintf(`{"$schema": "none", "mcp": {"de-run": {"type": "local", "command": [%q, "mcp"], "timeout": 300000}}}`, binary))
	// The sub-agent works in the same project, so it has the same tools. It tries them too.
	sub := model.Script(kit.Call("de-run_start", toolArgs{"tasks": []toolArgs{{"prompt": "deeper"}}}), kit.Bash("echo made >made.txt"), kit.Say("子任务 done"))
	c.write("prompt.txt", sub.Prompt)
	wait := kit.Call("de-run_wait", toolArgs{"ids": []string{"sub"}, "any": true, "timeout": patience.Seconds()})
	main := model.Script(
		kit.Call("skill", kit.Args{"name": "de-run"}),
		kit.Call("de-run_start", toolArgs{"tasks": []toolArgs{{"prompt_file": "prompt.txt", "name": "sub"}}}),
		wait, wait, kit.Call("de-run_cancel", toolArgs{"id": "absent"}), kit.Say("delegated"))

	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	agent := exec.CommandContext(ctx, c.Command(), "run", "--title", "main", "--model", "mock/m", main.Prompt)
	agent.Dir, agent.Env = c.dir, c.env
	out, err := agent.CombinedOutput()
	if err != nil || main.Calls() != 6 {
		t.Fatalf("the main agent made %d calls: %v\n%s", main.Calls(), err, out)
	}
	seen := main.Requests()
	contains(t, seen[1].Last("tool"), "When to delegate")
	contains(t, seen[2].Last("tool"), "de-run wait run_")
	contains(t, seen[3].Last("tool"), "ok task_", "子任务 done")
	contains(t, seen[4].Last("tool"), "nothing is unread")
	contains(t, seen[5].Last("tool"), "(usage)", "next: de-run list")
	contains(t, sub.Requests()[1].Last("tool"), "do this work yourself")
	assert.Equal(t, "made.txt", c.file("made.txt"), "made\n")
}
