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
	"de-run/internal/view"
)

// desk is a Source whose tasks a test sets, and the view that shows them.
type desk struct {
	t *testing.T
	*model
	tasks    []api.Task
	log      []api.Step
	refusal  error
	commands []string
}

func newDesk(t *testing.T, lang string, tasks ...api.Task) *desk {
	d := &desk{t: t, tasks: tasks}
	d.model = newModel(t.Context(), d, view.NewWords(api.Env{"DE_RUN_LANG=" + lang}))
	d.refresh()
	return d
}

func running(n int, name string) api.Task {
	return api.Task{TaskID: api.TaskID("run_a", n), Name: &name, Status: api.Running, UpdatedAt: api.Seconds(time.Now())}
}

func (d *desk) List() (*api.Listing, error) {
	l := &api.Listing{}
	for _, t := range d.tasks {
		shelf := &l.Active
		if t.Status.Ended() {
			shelf = &l.Recent
		}
		*shelf = append(*shelf, api.Row{Task: t})
	}
	return l, nil
}

func (d *desk) Open(id string) (*api.Task, []api.Step, error) {
	_, n := api.SplitID(id)
	return new(d.tasks[n-1]), d.log, nil
}

func (d *desk) Command(_ context.Context, id string, verb api.Verb, text string) (*api.Receipt, error) {
	d.commands = append(d.commands, strings.TrimSpace(fmt.Sprint(verb, " ", id, " ", text)))
	return &api.Receipt{TaskID: id, Status: api.Running}, d.refusal
}

// send gives a message, then those that follow from it, up to the timer that a reading sets.
func (d *desk) send(msg tea.Msg) {
	_, cmd := d.Update(msg)
	if _, timer := msg.(reading); cmd != nil && !timer {
		d.send(cmd())
	}
}

func (d *desk) refresh() { d.send(due{d.readings}) }

// keys presses each rune, and types each string.
func (d *desk) keys(keys ...any) {
	for _, key := range keys {
		text, typed := key.(string)
		for _, c := range text {
			d.send(tea.KeyPressMsg{Code: c, Text: string(c)})
		}
		if !typed {
			d.send(tea.KeyPressMsg{Code: key.(rune)})
		}
	}
}

var ourStyles = regexp.MustCompile("\x1b\\[(?:[127]|3[1236]|1;33)?m")

// screen is the text on the screen, which must fill it exactly and hold no control code but our styles.
func (d *desk) screen() string {
	d.t.Helper()
	text := ourStyles.ReplaceAllString(d.View().Content, "")
	lines := strings.Split(text, "\n")
	unfit := func(line string) bool {
		return ansi.StringWidth(line) > d.width || strings.ContainsFunc(line, unicode.IsControl)
	}
	if len(lines) != d.height || slices.ContainsFunc(lines, unfit) || strings.Contains(text, "<no value>") {
		d.t.Fatalf("unfit for %dx%d:\n%q", d.width, d.height, lines)
	}
	return text
}

func (d *desk) shows(patterns ...string) {
	d.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(d.screen()) {
			d.t.Errorf("want %q in:\n%s", pattern, d.screen())
		}
	}
}

func (d *desk) sent(want ...string) {
	d.t.Helper()
	if !slices.Equal(d.commands, want) {
		d.t.Errorf("sent %q, want %q", d.commands, want)
	}
	d.commands = nil
}

func TestRowsLineUpWithChineseNames(t *testing.T) {
	busy, asking := running(1, "修复登录"), running(2, "migrate")
	busy.Tokens, busy.StartedAt = 25240, new(api.Seconds(time.Now().Add(-150*time.Minute)))
	busy.Activity = &api.Activity{Calls: []api.Step{{Tool: "bash", Text: "make 测试", State: api.StepRunning}}}
	busy.Blocked = &api.Blocked{Kind: "stalled", Message: "no progress"}
	asking.Ask, asking.UpdatedAt = &api.Ask{Kind: api.AskQuestion, Text: "Which?"}, *busy.StartedAt
	newDesk(t, "en", busy, asking).shows("1 waiting for an answer", `
  STATUS   TASK      AGE    TOKENS  NOW
> running  migrate   2h30m  0       asks: Which\? *
  running  修复登录  2h30m  25.2k   \(stalled\) bash make 测试 \(running\)
`)
}

func TestNoTextActsOnTheTerminalOrLeavesTheScreen(t *testing.T) {
	evil := "a\x1b[2J\x1b[8m\x1b]52;c;eA==\a\x1bP\u009b1A\r\n\b\t\xff" + strings.Repeat("长👩‍💻", 90)
	live, ended := running(1, evil), running(2, "")
	call := api.Step{Kind: "tool", Tool: evil, Text: evil, Error: evil}
	live.Project, live.Prompt, live.Activity = evil, &evil, &api.Activity{Calls: []api.Step{call}}
	asking := live
	asking.TaskID, asking.Ask = api.TaskID("run_a", 3), &api.Ask{Kind: api.AskQuestion, Text: evil, Options: []string{evil}}
	ended.Status, ended.Title, ended.Cause, ended.Answer = api.Failed, evil, evil, evil
	ended.Check, ended.Changed = &api.Check{Command: evil, Output: evil, ExitCode: 1}, []api.Change{{Path: evil, Status: "added"}}
	for _, lang := range []string{"en", "zh"} {
		for _, size := range [][2]int{{80, 24}, {81, 90}, {200, 50}, {20, 6}, {3, 2}, {1, 1}} {
			d := newDesk(t, lang, live, ended, asking)
			d.log, d.refusal = []api.Step{{Kind: "prompt", Text: evil}, call, {Kind: "text", Text: evil}}, api.Usage("usage.other", "cause", evil)
			d.send(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
			for range d.tasks {
				for _, key := range []any{tea.KeyEnter, "g", "c", "n", "s", tea.KeyEnter, tea.KeyEscape, tea.KeyDown} {
					d.keys(key)
					d.send(tea.PasteMsg{Content: evil})
					d.screen()
				}
			}
		}
	}
}

func TestKeysActOnTheSelectedTaskWhereverItMoves(t *testing.T) {
	d := newDesk(t, "en", running(1, "one"), running(2, "two"), running(3, "three"))
	d.keys(tea.KeyDown)
	d.tasks[1].Status = api.OK
	d.refresh()
	d.shows(`three.*\n> ok +two`)
	d.keys("s", tea.KeyEnter, "继续 qc", tea.KeyLeft, tea.KeyLeft, tea.KeyBackspace, "，")
	d.shows("Continue two with", "> 继续，qc")
	if x := d.View().Cursor.X; x != 8 {
		t.Errorf("the cursor is in column %d", x)
	}
	d.keys(tea.KeyEnter, "k", "flater", tea.KeyEnter, "snever", tea.KeyEscape, "cn", "c", tea.KeyEnter, tea.KeyEscape, "a")
	d.shows("not waiting for an answer")
	d.keys("cy")
	d.sent("send task_a_2 继续，qc", "queue task_a_3 later", "cancel task_a_3")
}

func TestARefusedCommandSaysWhyAndKeepsItsText(t *testing.T) {
	d := newDesk(t, "en", running(1, "one"))
	d.refusal = api.Usage("usage.depth", "depth", 1, "limit", 1)
	d.keys("smy long text", tea.KeyEnter)
	d.shows("may not delegate", "next: do this work yourself")
	d.refusal = nil
	d.keys("s", tea.KeyEnter, "s")
	d.sent("send task_a_1 my long text", "send task_a_1 my long text")
	d.shows(`\n> $`)
}

func TestAnAnswerGoesOnlyToTheAskThatWasShown(t *testing.T) {
	d := newDesk(t, "en", running(1, "one"))
	ask := func(kind, text string) {
		d.tasks[0].Ask = &api.Ask{Kind: kind, Text: text}
		d.refresh()
	}
	ask(api.AskPermission, "bash "+strings.Repeat("echo; ", 40)+"rm -r build")
	d.keys("a")
	d.shows("rm -r build", "y allow")
	d.keys("y", "an")
	ask(api.AskQuestion, "Which?")
	d.keys("aB", tea.KeyEnter)
	d.sent("allow task_a_1", "deny task_a_1", "reply task_a_1 B")

	d.keys("athe first, be")
	ask(api.AskPermission, "bash rm -r src")
	d.shows("no longer waiting")
	d.keys("cyay, says the user who is still typing", tea.KeyEnter)
	d.sent()
}

func TestThePageFollowsStepsUnlessItIsScrolled(t *testing.T) {
	d := newDesk(t, "en", running(1, "one"))
	grow := func(to int) {
		for n := len(d.log) + 1; n <= to; n++ {
			d.log = append(d.log, api.Step{N: n, Kind: "tool", Tool: "read", Text: "f"})
		}
		d.refresh()
	}
	d.keys(tea.KeyEnter)
	grow(40)
	d.shows(` 40 read f\n─`)
	d.keys(tea.KeyUp)
	grow(50)
	d.shows(` 39 read f\n─`, "more below")
	d.keys(tea.KeyEnd)
	sentence := strings.Repeat("不能丢字", 30)
	d.tasks[0].Status, d.tasks[0].Answer = api.OK, "结论："+sentence
	grow(51)
	d.shows(` 51 read f\n\n结论：不能`)
	if !strings.Contains(strings.ReplaceAll(d.screen(), "\n", ""), sentence) {
		t.Errorf("wrapping lost part of the answer:\n%s", d.screen())
	}
}

func TestALongListScrolls(t *testing.T) {
	var tasks []api.Task
	for n := 1; n <= 100; n++ {
		tasks = append(tasks, running(n, fmt.Sprint("t", n)))
	}
	d := newDesk(t, "en", tasks...)
	d.keys(tea.KeyPgDown, tea.KeyPgDown)
	d.shows("41/100", `> running +t41 .*\n─`)
	d.keys(tea.KeyEnd)
	d.tasks = tasks[:2]
	d.refresh()
	d.shows(`t1 .*\n> running +t2 `)
	d.tasks = nil
	d.refresh()
	d.keys(tea.KeyEnter, "sfacy")
	d.shows("No tasks yet")
	d.sent()
}
