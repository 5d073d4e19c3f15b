package product

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// meter counts what a job costs a main agent: its commands, and the bytes that they print.
type meter struct {
	harness.Caller
	commands, bytes int
}

// count runs a command that the job needs, and returns its standard output.
func (m *meter) count(code int, args ...string) string {
	m.T.Helper()
	out := m.Run(code, args...)
	m.commands = m.commands + 1
	m.bytes = m.bytes + len(out.Stdout) + len(out.Stderr)
	return out.Stdout
}

func (m *meter) within(commands, bytes int) {
	m.T.Helper()
	m.T.Logf("%d commands, %d bytes", m.commands, m.bytes)
	if m.commands > commands || m.bytes > bytes {
		m.T.Errorf("want at most %d commands and %d bytes", commands, bytes)
	}
}

var runID = regexp.MustCompile(`run_[0-9a-f]{12}`)

func TestBudgetFourReviewsReadAsTheyFinish(t *testing.T) {
	t.Parallel()
	m := meter{Caller: shared(t)}
	var args, answers []string
	gates := make([]chan struct{}, 4)
	for i := range gates {
		gates[i] = make(chan struct{})
		answers = append(answers, strings.Repeat(fmt.Sprint("finding ", i, "\n"), 100)+"end")
		args = append(args, "--prompt", model.Script(kit.Reply{Text: answers[i], Gate: gates[i]}).Prompt)
	}
	run := runID.FindString(m.count(0, args...))
	for left, i := range slices.Backward([]int{1, 3, 0, 2}) {
		close(gates[i])
		out := m.count(0, "wait", run, "--any")
		assert.Contains(t, out, answers[i], fmt.Sprint(left, " remaining"))
		assert.Equal(t, "reports", strings.Count(out, "\nend\n"), 1)
	}
	m.within(5, len(strings.Join(answers, ""))+1500)
	drained := m.Snapshot(0, "wait", run, "--any")
	assert.Equal(t, "with none left", []any{drained.Tasks, *drained.Remaining}, []any{[]api.Task{}, 0})
}

func TestBudgetSeeWhatATaskDoesAndRedirectIt(t *testing.T) {
	t.Parallel()
	m := meter{Caller: shared(t).InNewRepo("src/cart_test.go", "want 3\n")}
	edit := kit.Call("edit", kit.Args{"filePath": m.Path("src/cart_test.go"), "oldString": "3", "newString": "4"})
	edit.Text = "Let me make this consistent."
	id := m.Start(model.Script(kit.Bash("exit 1"), kit.Read(m.Path("src/cart_test.go")), edit, kit.Bash("sleep 300")), "--name", "cart")
	m.Await(id, func(t api.Task) bool { return t.Activity != nil && len(t.Activity.Calls) == 4 })

	assert.Contains(t, m.count(0, "status", "cart"), "bash exit 1 (exit 1)", "edit src/cart_test.go", "bash sleep 300 (running)", "s ago")
	assert.Contains(t, m.count(0, "send", "cart", "leave the test alone "+model.Script(kit.Say("fixed")).Prompt), `"interrupted":true`)
	m.within(2, 1000)
	m.AwaitEnd(api.OK, id)
}

func TestBudgetARepeatedCallIsVisible(t *testing.T) {
	t.Parallel()
	c := shared(t)
	script := model.Script(append(slices.Repeat([]kit.Reply{kit.Bash("ls missing")}, 29), kit.Reply{Stall: true})...)
	id := c.Start(script)
	c.Await(id, func(t api.Task) bool { return t.Activity != nil && t.Activity.Repeats == 29 })
	assert.Contains(t, c.Run(0, "status", id).Stdout, "same call 29 times: bash ls missing")

	// A wait that runs out prints a line for the task, and no more.
	out := c.Run(124, "wait", id, "--timeout", "0.1")
	assert.Equal(t, "lines, and stderr in a pipe", []any{strings.Count(out.Stdout, "\n"), out.Stderr}, []any{2, ""})
	assert.Contains(t, out.Stdout, "de-run wait "+id, "ls missing")
	c.Run(0, "cancel", id)
}

func TestBudgetALongPromptArrivesByteForByte(t *testing.T) {
	t.Parallel()
	c := shared(t)
	script := model.Script(kit.Reply{Text: "read", Repeat: true})
	prompt := "--model x -m pytest\r\n" + strings.Repeat("- 'single' \"double\" `back` $(sub) \\n %s 中文\t\n", 198) + script.Prompt + "\n"
	file := c.Write(t.TempDir()+"/prompt.md", prompt)
	for i, m := range []*meter{{Caller: c}, {Caller: c.WithStdin(prompt)}, {Caller: c}} {
		run := runID.FindString(m.count(0, [][]string{{"--prompt-file", file}, {"--prompt", "-"}, {"--prompt", prompt}}[i]...))
		m.within(1, 299)
		c.Run(0, "wait", run)
		c.WithStdin(prompt).Run(0, "send", run, "-", "--wait")
		c.Run(0, "send", run, prompt, "--wait")
	}
	assert.Equal(t, "calls", script.Calls(), 9)
	for _, request := range script.Requests() {
		assert.Equal(t, "prompt", request.Last("user"), prompt)
	}
}

func TestBudgetFindThisProjectsTasksAmongOthers(t *testing.T) {
	t.Parallel()
	c := private(t)
	mine := c.InNewRepo("sub/file", "")
	theirs := c.InNewRepo()
	script := model.Script(kit.Reply{Text: "hi", Repeat: true})
	read := mine.Task(0, "--prompt", "审查支付模块 "+script.Prompt, "--name", "审查", "--wait").TaskID
	unread := mine.In(mine.Path("sub")).Start(script, "--name", "review")
	mine.Await(unread, func(t api.Task) bool { return t.Status == api.OK })
	others := theirs.Snapshot(0, append(slices.Repeat([]string{"--prompt", script.Prompt}, 49), "--wait")...)
	theirReview := theirs.RunToEnd(api.OK, script, "--name", "review").TaskID

	m := meter{Caller: mine}
	lines := strings.Split(m.count(0, "list", "--dir", "."), "\n")
	m.within(1, 1000)
	assert.Equal(t, "rows", []string{lines[0][:len(unread)+7], lines[1][:len(read)+7], lines[2]}, []string{"*  ok  " + unread, "   ok  " + read, "* unread: de-run result ID"})
	assert.Contains(t, lines[0], "review  repo")
	assert.Contains(t, lines[1], "审查    repo", "审查支付模块")
	assert.Equal(t, "all projects", harness.RunJSON[api.Listing](c, 0, "list").Summary, api.ListSummary{Recent: 10, TotalRecent: 52})

	// Names belong to a project, and an ID may be cut short.
	assert.Equal(t, "my review", mine.Task(0, "result", "review").TaskID, unread)
	assert.Equal(t, "unread after result", mine.Task(0, "status", "review").Unread, false)
	assert.Equal(t, "their review", theirs.Task(0, "status", "review").TaskID, theirReview)
	assert.Contains(t, theirs.Run(2, "cancel", "审查").Stderr, "another project", read)
	assert.Equal(t, "a prefix", c.Snapshot(0, "status", others.RunID[:12]).RunID, others.RunID)
	assert.Equal(t, "an exact ID that is also a prefix", len(c.Snapshot(0, "status", others.Tasks[0].TaskID).Tasks), 1)
	assert.Contains(t, c.Run(2, "status", others.Tasks[0].TaskID[:12]).Stderr, "more than one")
	assert.Equal(t, "several IDs", c.Snapshot(0, "wait", read, theirReview, read).Summary.Total, 2)

	live := mine.Start(model.Script(kit.Reply{Stall: true}), "--name", "review")
	assert.Equal(t, "the newest wins", mine.Task(0, "status", "review").TaskID, live)
	assert.Contains(t, mine.Run(2, "--prompt", "x", "--name", "review").Stderr, live)
	assert.Lacks(t, c.Run(0, "list", "--json", "--brief").Stdout+c.Run(0, "status", read, "--json", "--brief").Stdout, `"prompt"`, `"pending"`, `"history"`, `"final_result"`)

	assert.Equal(t, "nothing is 30 days old", harness.RunJSON[api.Cleaned](c, 0, "clean").Removed, []string{})
	assert.Equal(t, "dry run", len(harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dry-run").Removed), 4)
	assert.Equal(t, "one project", len(harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0", "--dir", theirs.Dir).Removed), 2)
	assert.Equal(t, "its folder", c.Exists(home.Dir(c.Home.State()).Run(others.RunID)), false)
	c.Run(0, "clean", "--older-than", "0")
	assert.Equal(t, "only the live task is left", harness.RunJSON[api.Listing](c, 0, "list").Summary, api.ListSummary{Active: 1})
}

func TestBudgetALongAnswerIsCutWithItsPath(t *testing.T) {
	t.Parallel()
	c := shared(t)
	answer := strings.Repeat("一行 of a long report\n", 1460) + "the end"
	long := model.Script(kit.Reply{Text: answer, Repeat: true})
	s := c.Snapshot(0, "--prompt", long.Prompt, "--prompt", long.Prompt, "--prompt", model.Script(kit.Say("a short one")).Prompt)
	id := s.Tasks[0].TaskID
	for _, ref := range []string{id, s.RunID} {
		out := c.Run(0, "wait", ref).Stdout
		if n := utf8.RuneCountInString(out); n >= 8000 || n < 7000 {
			t.Errorf("%d characters, want a little under 8000", n)
		}
		assert.Equal(t, "the whole", c.Read(regexp.MustCompile(`are in (.*)\]`).FindStringSubmatch(out)[1]), answer+"\n")
		assert.Equal(t, "the short answer is there", strings.Contains(out, "a short one"), ref == s.RunID)
	}
	assert.Equal(t, "--raw", c.Run(0, "result", id, "--raw").Stdout, answer+"\n")
	assert.Equal(t, "--json", c.Task(0, "result", id).Answer, answer)
	assert.Equal(t, "--truncate 0 has it once", strings.Count(c.Run(0, "result", id, "--truncate", "0").Stdout, answer), 1)
	assert.Contains(t, c.Run(0, "result", id, "--truncate", "5").Stdout, "\n一行 of\n…\n")

	file, err := os.Create(t.TempDir() + "/out")
	assert.NoError(t, err)
	defer file.Close()
	cmd := c.Command("result", id)
	cmd.Stdout = file
	assert.NoError(t, cmd.Run())
	assert.Contains(t, c.Read(file.Name()), answer)
}

func TestTextFromAModelIsNeverControlCodes(t *testing.T) {
	t.Parallel()
	c := shared(t)
	const hostile = "a\x1b[2Jb\x1b]0;title\ac\rd\u009b31me\b\x1b]unclosed f"
	id := c.RunToEnd(api.OK, model.Script(kit.Bash("true '"+hostile+"'"), kit.Say(hostile))).TaskID
	for _, args := range [][]string{{"result", id}, {"status", id}, {"log", id}, {"result", id, "--json"}, {"log", id, "--json"}} {
		out := c.Run(0, args...).Stdout
		assert.Lacks(t, out, "\x1b", "\r", "\u009b", "\a", "\b")
		assert.Contains(t, out, "unclosed f")
	}
	assert.Equal(t, "JSON keeps the text", c.Task(0, "result", id).Answer, hostile)
}

func TestLogNumbersStepsAndFollows(t *testing.T) {
	t.Parallel()
	c := shared(t)
	release := t.TempDir() + "/go"
	command := "until [ -e " + release + " ]; do sleep 0.05; done; exit 4"
	id := c.Start(model.Script(kit.Bash(command), kit.Say("over")))
	followed := t.TempDir() + "/followed"
	file, err := os.Create(followed)
	assert.NoError(t, err)
	defer file.Close()
	follower := c.Command("log", id, "--follow")
	follower.Stdout = file
	assert.NoError(t, follower.Start())
	harness.Eventually(t, "the running call in the log", func() bool { return strings.Contains(c.Read(followed), "(running)") })
	c.Write(release, "")
	assert.NoError(t, follower.Wait())
	assert.Contains(t, c.Read(followed), "  1 round 1 prompt", "  2 bash "+command+" (running)\n  2 bash "+command+" (exit 4)\n  3 said: over\n  4 round 1 ended: ok\n")

	lines := strings.Split(strings.TrimSpace(c.Run(0, "log", id, "--since", "2", "--json").Stdout), "\n")
	assert.Equal(t, "lines", len(lines), 2)
	assert.Contains(t, lines[0], `"n":3`, `"text":"over"`)
}

func TestATasksFileOverridesTheFlags(t *testing.T) {
	t.Parallel()
	c := shared(t)
	first := model.Script(kit.Say("1"))
	second := model.Script(kit.Say("2"))
	out := c.WithStdin(fmt.Sprintf("\ufeff// two tasks\r\n[{\"Prompt\": %q, \"owner\": 1,}, {\"prompt\": %q, \"model\": \"mock/m\", \"readOnly\": false},]", first.Prompt, second.Prompt)).
		Run(0, "--tasks", "-", "--model", "mock/alt", "--read-only", "--wait")
	assert.Contains(t, out.Stderr, `unknown key "owner"`)
	for script, want := range map[*kit.Script][]any{first: {"alt", false}, second: {"m", true}} {
		request := script.Requests()[0]
		assert.Equal(t, "model, and whether it has a shell", []any{request.Model, slices.Contains(request.Tools, "bash")}, want)
	}
}

func TestAStallIsShown(t *testing.T) {
	t.Parallel()
	c := private(t).Retimed(harness.Durations{"Task.Stall": 3 * time.Second})
	id := c.Start(model.Script(kit.Reply{Text: "thinking aloud", Stall: true}))
	// An engine that has just started may itself be silent for that long.
	c.Await(id, func(t api.Task) bool { return *t.FinalResult != "" })
	assert.Equal(t, "streamed text", *c.Await(id, harness.BlockedBy("stalled")).FinalResult, "thinking aloud")
	c.Run(0, "cancel", id)
}
