package watch

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/view"
)

// fixture is a Source whose tasks a test sets, and the view that shows them.
type fixture struct {
	t *testing.T
	*model
	tasks       []api.Task
	log         []api.Step
	answeredAsk string
	sentFiles   []api.Attachment
	commandErr  error
	commands    []string
	applied     bool
}

func newFixture(t *testing.T, lang string, tasks ...api.Task) *fixture {
	f := &fixture{t: t, tasks: tasks}
	f.model = newModel(t.Context(), Config{Source: f, Messages: view.NewMessages(api.Env{"DE_RUN_LANG=" + lang})})
	f.refresh()
	return f
}

func runningTask(n int, name string) api.Task {
	return api.Task{TaskID: api.TaskID("run_a", n), Name: &name, Status: api.Running, Tokens: new(0), UpdatedAt: api.Seconds(time.Now())}
}

func (f *fixture) List() (*api.Listing, error) {
	l := &api.Listing{}
	for _, t := range f.tasks {
		group := &l.Active
		if t.Status.Ended() {
			group = &l.Recent
		}
		*group = append(*group, api.Row{Task: t})
	}
	return l, nil
}

func (f *fixture) TaskAndSteps(id string) (*api.Task, []api.Step, error) {
	_, n := api.SplitID(id)
	return new(f.tasks[n-1]), f.log, nil
}

func (f *fixture) Command(_ context.Context, command api.Command) (*api.Receipt, error) {
	f.commands = append(f.commands, strings.TrimSpace(fmt.Sprint(command.Verb, " ", command.TaskID, " ", command.Text)))
	f.answeredAsk = command.AskID
	f.sentFiles = command.Files
	return &api.Receipt{TaskID: command.TaskID, Status: api.Running}, f.commandErr
}

func (f *fixture) Diff(_ context.Context, id string, all bool) (*api.Diff, error) {
	diff := api.TaskDiff{TaskID: id}
	if all || !f.applied {
		diff.Changed = []api.Change{{Path: "a", Status: "modified"}}
		diff.Patch = new("diff --git a/a b/a\n-old\n+new\x1b]0;title\a\n" + strings.Repeat(" context\n", 40) + "+last\n")
	}
	return &api.Diff{Tasks: []api.TaskDiff{diff}}, f.commandErr
}

func (f *fixture) Apply(_ context.Context, id string) (*api.ApplyReport, error) {
	f.commands = append(f.commands, "apply "+id)
	f.applied = true
	applied := api.Applied{TaskID: id, Status: api.OK, Applied: true, Changed: []api.Change{{Path: "a", Status: "modified"}}}
	return &api.ApplyReport{OneTask: true, Tasks: []api.Applied{applied}}, f.commandErr
}

func (f *fixture) Undo(_ context.Context, id string) (*api.Undone, error) {
	f.commands = append(f.commands, "undo "+id)
	return &api.Undone{TaskID: id, Undone: true, Changed: []api.Change{{Path: "a", Status: "modified"}}}, f.commandErr
}

func (f *fixture) Discard(_ context.Context, id string) (*api.Discarded, error) {
	f.commands = append(f.commands, "discard "+id)
	return &api.Discarded{OneTask: true, Tasks: []api.Receipt{{TaskID: id}}}, f.commandErr
}

// send gives a message, then those that follow from it, up to the timer that a refresh sets.
func (f *fixture) send(msg tea.Msg) {
	_, cmd := f.Update(msg)
	if _, setsTimer := msg.(refreshResult); cmd != nil && !setsTimer {
		f.send(cmd())
	}
}

func (f *fixture) refresh() { f.send(refreshDue{after: f.refreshCount}) }

// press presses each rune, and types each string.
func (f *fixture) press(keys ...any) {
	for _, key := range keys {
		text, typed := key.(string)
		for _, c := range text {
			f.send(tea.KeyPressMsg{Code: c, Text: string(c)})
		}
		if !typed {
			f.send(tea.KeyPressMsg{Code: key.(rune)})
		}
	}
}

var ourStyles = regexp.MustCompile("\x1b\\[(?:[127]|3[1236]|1;33)?m")

// screen is the text on the screen, which must fill it exactly and hold no control code but our styles.
func (f *fixture) screen() string {
	f.t.Helper()
	text := ourStyles.ReplaceAllString(f.View().Content, "")
	lines := strings.Split(text, "\n")
	unfit := func(line string) bool {
		return ansi.StringWidth(line) > f.width || strings.ContainsFunc(line, unicode.IsControl)
	}
	if len(lines) != f.height || slices.ContainsFunc(lines, unfit) || strings.Contains(text, "<no value>") {
		f.t.Fatalf("unfit for %dx%d:\n%q", f.width, f.height, lines)
	}
	return text
}

func (f *fixture) assertShows(patterns ...string) {
	f.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(f.screen()) {
			f.t.Errorf("want %q in:\n%s", pattern, f.screen())
		}
	}
}

func (f *fixture) assertSent(want ...string) {
	f.t.Helper()
	if !slices.Equal(f.commands, want) {
		f.t.Errorf("sent %q, want %q", f.commands, want)
	}
	f.commands = nil
}

func TestRowsLineUpWithChineseNames(t *testing.T) {
	busy := runningTask(1, "修复登录")
	asking := runningTask(2, "migrate")
	busy.Tokens = new(25240)
	busy.StartedAt = new(api.Seconds(time.Now().Add(-150 * time.Minute)))
	busy.Activity = &api.Activity{Calls: []api.Step{{Tool: "bash", Text: "make 测试", State: api.StepRunning}}}
	busy.Blocked = &api.Blocked{Kind: "stalled", Message: "no progress"}
	asking.Ask = &api.Ask{Kind: api.AskQuestion, Text: "Which?"}
	asking.UpdatedAt = *busy.StartedAt
	newFixture(t, "en", busy, asking).assertShows("1 waiting for an answer", `
  STATUS   TASK      AGE    TOKENS  NOW
> running  migrate   2h30m  0       asks: Which\? *
  running  修复登录  2h30m  25.2k   \(stalled\) bash make 测试 \(running\)
`)
}

func TestNoTextActsOnTheTerminalOrLeavesTheScreen(t *testing.T) {
	hostile := "a\x1b[2J\x1b[8m\x1b]52;c;eA==\a\x1bP\u009b1A\r\n\b\t\xff" + strings.Repeat("长👩‍💻", 90)
	live := runningTask(1, hostile)
	ended := runningTask(2, "")
	call := api.Step{Kind: "tool", Tool: hostile, Text: hostile, Error: hostile}
	live.Project = hostile
	live.Prompt = &hostile
	live.Activity = &api.Activity{Calls: []api.Step{call}}
	asking := live
	asking.TaskID = api.TaskID("run_a", 3)
	asking.Ask = &api.Ask{Kind: api.AskQuestion, Text: hostile, Options: []string{hostile}}
	ended.Status = api.Failed
	ended.Title = hostile
	ended.Cause = hostile
	ended.Answer = hostile
	ended.Check = &api.Check{Command: hostile, Output: hostile, ExitCode: 1}
	ended.Changed = []api.Change{{Path: hostile, Status: "added"}}
	for _, lang := range []string{"en", "zh"} {
		for _, size := range [][2]int{{80, 24}, {81, 90}, {200, 50}, {20, 6}, {3, 2}, {1, 1}} {
			f := newFixture(t, lang, live, ended, asking)
			f.log = []api.Step{{Kind: "prompt", Text: hostile}, call, {Kind: "text", Text: hostile}}
			f.commandErr = api.Usage("usage.other", "cause", hostile)
			f.send(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
			for range f.tasks {
				for _, key := range []any{tea.KeyEnter, "g", "c", "n", "s", tea.KeyEnter, tea.KeyEscape, tea.KeyDown} {
					f.press(key)
					f.send(tea.PasteMsg{Content: hostile})
					f.screen()
				}
			}
		}
	}
}

func TestKeysActOnTheSelectedTaskWhereverItMoves(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "one"), runningTask(2, "two"), runningTask(3, "three"))
	f.press(tea.KeyDown)
	f.tasks[1].Status = api.OK
	f.refresh()
	f.assertShows(`three.*\n> ok +two`)
	f.press("s", tea.KeyEnter, "继续 qc", tea.KeyLeft, tea.KeyLeft, tea.KeyBackspace, "，")
	f.assertShows("Continue two with", "> 继续，qc")
	if x := f.View().Cursor.X; x != 8 {
		t.Errorf("the cursor is in column %d", x)
	}
	f.press(tea.KeyEnter, "k", "flater", tea.KeyEnter, "tnow", tea.KeyEnter, "snever", tea.KeyEscape, "cn", "c", tea.KeyEnter, tea.KeyEscape, "a")
	f.assertShows("not waiting for an answer")
	f.press("cy")
	f.assertSent("send task_a_2 继续，qc", "queue task_a_3 later", "steer task_a_3 now", "cancel task_a_3")
}

func TestRetryIsOfferedForATaskThatIsNotOK(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "one"))
	f.tasks[0].Status = api.Failed
	f.refresh()
	f.assertShows("r retry")
	f.press("rn", "ry")
	f.assertSent("retry task_a_1")
}

func TestARefusedCommandSaysWhyAndKeepsItsText(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "one"))
	f.commandErr = api.Usage("usage.depth", "depth", 1, "limit", 1)
	f.press("smy long text", tea.KeyEnter)
	f.assertShows("may not delegate", "next: do this work yourself")
	f.commandErr = nil
	f.press("s", tea.KeyEnter, "s")
	f.assertSent("send task_a_1 my long text", "send task_a_1 my long text")
	f.assertShows(`\n> $`)
}

func TestAnAnswerGoesOnlyToTheAskThatWasShown(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "one"))
	ask := func(kind, text string) {
		f.tasks[0].Ask = &api.Ask{ID: "id of " + text, Kind: kind, Text: text}
		f.refresh()
	}
	ask(api.AskPermission, "bash "+strings.Repeat("echo; ", 40)+"rm -r build")
	f.press("a")
	f.assertShows("rm -r build", "y allow")
	f.press("y", "an")
	ask(api.AskQuestion, "Which?")
	f.press("aB", tea.KeyEnter)
	f.assertSent("allow task_a_1", "deny task_a_1", "reply task_a_1 B")
	assert.Equal(t, "the ask that the answer names", f.answeredAsk, "id of Which?")

	f.press("athe first, be")
	ask(api.AskPermission, "bash rm -r src")
	f.assertShows("no longer waiting")
	f.press("cyay, says the user who is still typing", tea.KeyEnter)
	f.assertSent()
}

func TestThePageFollowsStepsUnlessItIsScrolled(t *testing.T) {
	f := newFixture(t, "en", runningTask(1, "one"))
	grow := func(to int) {
		for n := len(f.log) + 1; n <= to; n++ {
			f.log = append(f.log, api.Step{N: n, Kind: "tool", Tool: "read", Text: "f"})
		}
		f.refresh()
	}
	f.press(tea.KeyEnter)
	grow(40)
	f.assertShows(` 40 read f\n─`)
	f.press(tea.KeyUp)
	grow(50)
	f.assertShows(` 39 read f\n─`, "more below")
	f.press(tea.KeyEnd)
	sentence := strings.Repeat("不能丢字", 30)
	f.tasks[0].Status = api.OK
	f.tasks[0].Answer = "结论：" + sentence
	grow(51)
	f.assertShows(` 51 read f\n\n结论：不能`)
	if !strings.Contains(strings.ReplaceAll(f.screen(), "\n", ""), sentence) {
		t.Errorf("wrapping lost part of the answer:\n%s", f.screen())
	}
}

func TestALongListScrolls(t *testing.T) {
	var tasks []api.Task
	for n := 1; n <= 100; n++ {
		tasks = append(tasks, runningTask(n, fmt.Sprint("t", n)))
	}
	f := newFixture(t, "en", tasks...)
	f.press(tea.KeyPgDown, tea.KeyPgDown)
	f.assertShows("41/100", `> running +t41 .*\n─`)
	f.press(tea.KeyEnd)
	f.tasks = tasks[:2]
	f.refresh()
	f.assertShows(`t1 .*\n> running +t2 `)
	f.tasks = nil
	f.refresh()
	f.press(tea.KeyEnter, "sfacy")
	f.assertShows("No tasks yet")
	f.assertSent()
}
