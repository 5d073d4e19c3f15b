package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// meter counts what a job costs a main agent: its commands, and the bytes that they print.
type meter struct {
	caller
	commands, bytes int
}

func (m *meter) run(code int, args ...string) string {
	m.t.Helper()
	out := m.caller.run(code, args...)
	m.commands, m.bytes = m.commands+1, m.bytes+len(out.stdout)+len(out.stderr)
	return out.stdout
}

func (m *meter) within(commands, bytes int) {
	m.t.Helper()
	m.t.Logf("%d commands, %d bytes", m.commands, m.bytes)
	if m.commands > commands || m.bytes > bytes {
		m.t.Errorf("want at most %d commands and %d bytes", commands, bytes)
	}
}

var runID = regexp.MustCompile(`run_[0-9a-f]{12}`)

func TestBudgetFourReviewsReadAsTheyFinish(t *testing.T) {
	t.Parallel()
	m := meter{caller: shared(t, kit.OpenCode)}
	var args, answers []string
	gates := make([]chan struct{}, 4)
	for i := range gates {
		gates[i] = make(chan struct{})
		answers = append(answers, strings.Repeat(fmt.Sprint("finding ", i, "\n"), 100)+"end")
		args = append(args, "--prompt", model.Script(kit.Reply{Text: answers[i], Gate: gates[i]}).Prompt)
	}
	run := runID.FindString(m.run(0, args...))
	for left, i := range slices.Backward([]int{1, 3, 0, 2}) {
		close(gates[i])
		out := m.run(0, "wait", run, "--any")
		contains(t, out, answers[i], fmt.Sprint(left, " remaining"))
		assert.Equal(t, "reports", strings.Count(out, "\nend\n"), 1)
	}
	m.within(5, len(strings.Join(answers, ""))+1500)
	drained := m.snapshot(0, "wait", run, "--any")
	assert.Equal(t, "with none left", []any{drained.Tasks, *drained.Remaining}, []any{[]api.Task{}, 0})
}

func TestBudgetSeeWhatATaskDoesAndRedirectIt(t *testing.T) {
	t.Parallel()
	m := meter{caller: shared(t, kit.DevEco).repo("src/cart_test.go", "want 3\n")}
	edit := kit.Call("edit", kit.Args{"filePath": m.path("src/cart_test.go"), "oldString": "3", "newString": "4"})
	edit.Text = "Let me make this consistent."
	id := m.start(model.Script(kit.Bash("exit 1"), kit.Read(m.path("src/cart_test.go")), edit, kit.Bash("sleep 300")), "--name", "cart")
	m.until(id, func(t api.Task) bool { return t.Activity != nil && len(t.Activity.Calls) == 4 })

	contains(t, m.run(0, "status", "cart"), "bash exit 1 (exit 1)", "edit src/cart_test.go", "bash sleep 300 (running)", "s ago")
	contains(t, m.run(0, "send", "cart", "leave the test alone "+model.Script(kit.Say("fixed")).Prompt), `"interrupted":true`)
	m.within(2, 1000)
	m.ends(api.OK, id)
}

func TestBudgetARepeatedCallIsVisible(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	script := model.Script(append(slices.Repeat([]kit.Reply{kit.Bash("ls missing")}, 30), kit.Reply{Stall: true})...)
	id := c.start(script)
	c.until(id, func(t api.Task) bool { return t.Activity != nil && t.Activity.Repeats == 30 })
	contains(t, c.run(0, "status", id).stdout, "same call 30 times: bash ls missing")

	// A wait that runs out prints a line for the task, and no more.
	out := c.run(124, "wait", id, "--timeout", "0.1")
	assert.Equal(t, "lines, and stderr in a pipe", []any{strings.Count(out.stdout, "\n"), out.stderr}, []any{2, ""})
	contains(t, out.stdout, "de-run wait "+id, "ls missing")
	c.run(0, "cancel", id)
}

func TestBudgetALongPromptArrivesByteForByte(t *testing.T) {
	onBoth(t, func(t *testing.T, c caller) {
		script := model.Script(kit.Reply{Text: "read", Repeat: true})
		prompt := "--model x -m pytest\r\n" + strings.Repeat("- 'single' \"double\" `back` $(sub) \\n %s 中文\t\n", 198) + script.Prompt + "\n"
		file := c.write(t.TempDir()+"/prompt.md", prompt)
		for i, m := range []*meter{{caller: c}, {caller: c.reading(prompt)}, {caller: c}} {
			run := runID.FindString(m.run(0, [][]string{{"--prompt-file", file}, {"--prompt", "-"}, {"--prompt", prompt}}[i]...))
			m.within(1, 299)
			c.run(0, "wait", run)
			c.reading(prompt).run(0, "send", run, "-", "--wait")
			c.run(0, "send", run, prompt, "--wait")
		}
		assert.Equal(t, "calls", script.Calls(), 9)
		for _, request := range script.Requests() {
			assert.Equal(t, "prompt", request.Last("user"), prompt)
		}
	})
}

func TestBudgetFindThisProjectsTasksAmongOthers(t *testing.T) {
	t.Parallel()
	c := private(t, kit.OpenCode)
	mine, theirs := c.repo("sub/file", ""), c.repo()
	script := model.Script(kit.Reply{Text: "hi", Repeat: true})
	read := mine.task(0, "--prompt", "审查支付模块 "+script.Prompt, "--name", "审查", "--wait").TaskID
	unread := mine.in(mine.path("sub")).start(script, "--name", "review")
	mine.until(unread, func(t api.Task) bool { return t.Status == api.OK })
	others := theirs.snapshot(0, append(slices.Repeat([]string{"--prompt", script.Prompt}, 49), "--wait")...)
	theirReview := theirs.finish(api.OK, script, "--name", "review").TaskID

	m := meter{caller: mine}
	lines := strings.Split(m.run(0, "list", "--dir", "."), "\n")
	m.within(1, 1000)
	assert.Equal(t, "rows", []string{lines[0][:len(unread)+7], lines[1][:len(read)+7], lines[2]}, []string{"*  ok  " + unread, "   ok  " + read, "* unread: de-run result ID"})
	contains(t, lines[0], "review  repo")
	contains(t, lines[1], "审查    repo", "审查支付模块")
	assert.Equal(t, "all projects", parsed[api.Listing](c, 0, "list").Summary, api.ListSummary{Recent: 10, TotalRecent: 52})

	// Names belong to a project, and an ID may be cut short.
	assert.Equal(t, "my review", mine.task(0, "result", "review").TaskID, unread)
	assert.Equal(t, "unread after result", mine.task(0, "status", "review").Unread, false)
	assert.Equal(t, "their review", theirs.task(0, "status", "review").TaskID, theirReview)
	contains(t, theirs.run(2, "cancel", "审查").stderr, "another project", read)
	assert.Equal(t, "a prefix", c.snapshot(0, "status", others.RunID[:12]).RunID, others.RunID)
	assert.Equal(t, "an exact ID that is also a prefix", len(c.snapshot(0, "status", others.Tasks[0].TaskID).Tasks), 1)
	contains(t, c.run(2, "status", others.Tasks[0].TaskID[:12]).stderr, "more than one")
	assert.Equal(t, "several IDs", c.snapshot(0, "wait", read, theirReview, read).Summary.Total, 2)

	live := mine.start(model.Script(kit.Reply{Stall: true}), "--name", "review")
	assert.Equal(t, "the newest wins", mine.task(0, "status", "review").TaskID, live)
	contains(t, mine.run(2, "--prompt", "x", "--name", "review").stderr, live)
	lacks(t, c.run(0, "list", "--json", "--brief").stdout+c.run(0, "status", read, "--json", "--brief").stdout, `"prompt"`, `"pending"`, `"history"`, `"final_result"`)

	assert.Equal(t, "nothing is 30 days old", parsed[api.Cleaned](c, 0, "clean").Removed, []string{})
	assert.Equal(t, "dry run", len(parsed[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dry-run").Removed), 4)
	assert.Equal(t, "one project", len(parsed[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dir", theirs.dir).Removed), 2)
	assert.Equal(t, "its folder", c.exists(home.Dir(c.State()).Run(others.RunID)), false)
	c.run(0, "clean", "--older-than", "0")
	assert.Equal(t, "only the live task is left", parsed[api.Listing](c, 0, "list").Summary, api.ListSummary{Active: 1})
}

func TestBudgetALongAnswerIsCutWithItsPath(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	answer := strings.Repeat("一行 of a long report\n", 1460) + "the end"
	long := model.Script(kit.Reply{Text: answer, Repeat: true})
	s := c.snapshot(0, "--prompt", long.Prompt, "--prompt", long.Prompt, "--prompt", model.Script(kit.Say("a short one")).Prompt)
	id := s.Tasks[0].TaskID
	for _, ref := range []string{id, s.RunID} {
		out := c.run(0, "wait", ref).stdout
		if n := utf8.RuneCountInString(out); n >= 8000 || n < 7000 {
			t.Errorf("%d characters, want a little under 8000", n)
		}
		assert.Equal(t, "the whole", c.file(regexp.MustCompile(`are in (.*)\]`).FindStringSubmatch(out)[1]), answer+"\n")
		assert.Equal(t, "the short answer is there", strings.Contains(out, "a short one"), ref == s.RunID)
	}
	assert.Equal(t, "--raw", c.run(0, "result", id, "--raw").stdout, answer+"\n")
	assert.Equal(t, "--json", c.task(0, "result", id).Answer, answer)
	assert.Equal(t, "--truncate 0 has it once", strings.Count(c.run(0, "result", id, "--truncate", "0").stdout, answer), 1)
	contains(t, c.run(0, "result", id, "--truncate", "5").stdout, "\n一行 of\n…\n")

	file, err := os.Create(t.TempDir() + "/out")
	assert.NoError(t, err)
	defer file.Close()
	cmd := c.command("result", id)
	cmd.Stdout = file
	assert.NoError(t, cmd.Run())
	contains(t, c.file(file.Name()), answer)
}

func TestTextFromAModelIsNeverControlCodes(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	const hostile = "a\x1b[2Jb\x1b]0;title\ac\rd\u009b31me\b\x1b]unclosed f"
	id := c.finish(api.OK, model.Script(kit.Bash("true '"+hostile+"'"), kit.Say(hostile))).TaskID
	for _, args := range [][]string{{"result", id}, {"status", id}, {"log", id}, {"result", id, "--json"}, {"log", id, "--json"}} {
		out := c.run(0, args...).stdout
		lacks(t, out, "\x1b", "\r", "\u009b", "\a", "\b")
		contains(t, out, "unclosed f")
	}
	assert.Equal(t, "JSON keeps the text", c.task(0, "result", id).Answer, hostile)
}

func TestLogNumbersStepsAndFollows(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.DevEco)
	release := t.TempDir() + "/go"
	command := "until [ -e " + release + " ]; do sleep 0.05; done; exit 4"
	id := c.start(model.Script(kit.Bash(command), kit.Say("over")))
	followed := t.TempDir() + "/followed"
	file, err := os.Create(followed)
	assert.NoError(t, err)
	defer file.Close()
	follower := c.command("log", id, "--follow")
	follower.Stdout = file
	assert.NoError(t, follower.Start())
	eventually(t, "the running call in the log", func() bool { return strings.Contains(c.file(followed), "(running)") })
	c.write(release, "")
	assert.NoError(t, follower.Wait())
	contains(t, c.file(followed), "  1 round 1 prompt", "  2 bash "+command+" (running)\n  2 bash "+command+" (exit 4)\n  3 said: over\n  4 round 1 ended: ok\n")

	lines := strings.Split(strings.TrimSpace(c.run(0, "log", id, "--since", "2", "--json").stdout), "\n")
	assert.Equal(t, "lines", len(lines), 2)
	contains(t, lines[0], `"n":3`, `"text":"over"`)
}

func TestATasksFileOverridesTheFlags(t *testing.T) {
	t.Parallel()
	c := shared(t, kit.OpenCode)
	first, second := model.Script(kit.Say("1")), model.Script(kit.Say("2"))
	out := c.reading(fmt.Sprintf("\ufeff// two tasks\r\n[{\"Prompt\": %q, \"owner\": 1,}, {\"prompt\": %q, \"model\": \"mock/m\", \"readOnly\": false},]", first.Prompt, second.Prompt)).
		run(0, "--tasks", "-", "--model", "mock/alt", "--read-only", "--wait")
	contains(t, out.stderr, `unknown key "owner"`)
	for script, want := range map[*kit.Script][]any{first: {"alt", false}, second: {"m", true}} {
		request := script.Requests()[0]
		assert.Equal(t, "model, and whether it has a shell", []any{request.Model, slices.Contains(request.Tools, "bash")}, want)
	}
}
