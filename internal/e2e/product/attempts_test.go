package product

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// race is a run of attempts whose checks the test decides. Each check leaves its attempt's number in the file "attempt".
type race struct {
	harness.Caller
	t        *testing.T
	runID    string
	verdicts string
}

func startRace(t *testing.T, c harness.Caller, attempts int, flags ...string) race {
	t.Helper()
	r := race{Caller: c.InNewRepo("README", "x\n"), t: t, verdicts: t.TempDir()}
	check := fmt.Sprintf(`n=${DE_RUN_TASK##*_}; echo $n >attempt; v=%q; touch "$v/checking$n"; `+
		`until [ -s "$v/$n" ] || [ -s "$v/all" ]; do sleep 0.01; done; grep -qs pass "$v/$n" "$v/all"`, r.verdicts)
	args := []string{"--attempts", fmt.Sprint(attempts), "--name", "best", "--check", check, "--rounds", "1", "--prompt", kit.InlinePrompt(kit.Say("my try"))}
	r.runID = r.Snapshot(0, append(args, flags...)...).RunID
	return r
}

func (r race) id(n int) string { return api.TaskID(r.runID, n) }

// decide takes an attempt's number, or "all".
func (r race) decide(attempt any, verdict string) {
	r.Write(filepath.Join(r.verdicts, fmt.Sprint(attempt)), verdict)
}

func (r race) awaitChecks(attempts ...int) {
	for _, n := range attempts {
		harness.Eventually(r.t, "the check runs", func() bool { return r.Exists(filepath.Join(r.verdicts, fmt.Sprint("checking", n))) })
	}
}

// wantOneWinner returns the winner, once the copies of all other attempts are gone.
func (r race) wantOneWinner() (winner api.Task) {
	r.t.Helper()
	s := r.Snapshot(0, "wait", r.runID)
	assert.Equal(r.t, "ok attempts", s.Summary.OK, 1)
	winner = s.Tasks[slices.IndexFunc(s.Tasks, func(task api.Task) bool { return task.Status == api.OK })]
	for _, task := range s.Tasks {
		assert.Equal(r.t, "winner of "+task.TaskID, api.Value(task.Attempt.Winner), winner.TaskID)
		assert.Equal(r.t, task.TaskID+" is discarded", *task.Work == api.WorkDiscarded, task.TaskID != winner.TaskID)
	}
	harness.Eventually(r.t, "only the winner has work", func() bool {
		marks, _ := filepath.Glob(filepath.Join(r.Home.State(), "unapplied", "*"+r.runID[len("run_"):]+"*"))
		return len(marks) == 1
	})
	r.Run(0, "apply", r.runID)
	assert.Equal(r.t, "the applied work", r.Read("attempt"), fmt.Sprintln(winner.Attempt.N))
	return winner
}

func TestTheFirstOKAttemptWinsAndStandsForAll(t *testing.T) {
	t.Parallel()
	r := startRace(t, shared(t), 3)
	r.awaitChecks(1, 2, 3)
	copyOfThird := *r.Task(0, "status", r.id(3)).Worktree
	r.decide(1, "fail")
	r.Await(r.id(1), func(task api.Task) bool { return task.Status == api.Failed })
	r.Run(124, "wait", r.runID, "--any", "--timeout", "0")
	r.Run(124, "wait", "best", "--timeout", "0")
	assert.Contains(t, r.Run(2, "apply", "best").Stderr, "no attempt has won", "de-run wait")
	assert.Contains(t, r.Run(2, "--name", "best", "--prompt", "x").Stderr, "has not finished")

	r.decide(2, "pass")
	news := r.Snapshot(0, "wait", "--any")
	assert.Equal(t, "news", []any{len(news.Tasks), news.Tasks[0].TaskID, *news.Remaining}, []any{1, r.id(2), 0})
	out := r.Run(0, "wait", r.runID).Stdout
	assert.Contains(t, out, "ok "+r.id(2), "attempt 2 of 3 won", "my try")
	assert.Lacks(t, out, r.id(1), r.id(3))
	assert.Equal(t, "raw", r.Run(0, "wait", r.runID, "--raw"), harness.Output{Stdout: "my try\n"})
	assert.Equal(t, "by name", r.Task(0, "result", "best").TaskID, r.id(2))
	assert.Equal(t, "winner", r.wantOneWinner().TaskID, r.id(2))
	assert.Equal(t, "the third", r.Task(0, "status", r.id(3)).Status, api.Cancelled)
	harness.Eventually(t, "its copy is gone", func() bool { return !r.Exists(copyOfThird) })
	assert.Lacks(t, r.Run(0, "list", "--dir", ".").Stdout, "*")
	assert.Contains(t, r.Receipt(2, "send", r.id(1), "go on").ErrorHint, r.id(2))
	assert.Contains(t, r.Run(0, "retry", r.runID).Stdout, "2 discarded")

	// The winner stays the winner, and keeps its work, through a round that fails.
	r.decide(2, "fail")
	task := r.Task(1, "send", r.runID, kit.InlinePrompt(kit.Write("more", "x"), kit.Say("more")), "--wait")
	assert.Equal(t, "after a failure", []any{task.HasWon(), *task.Work}, []any{true, api.WorkUnapplied})
	r.Run(1, "wait", r.runID)
}

func TestAttemptsThatEndTogetherHaveOneWinner(t *testing.T) {
	t.Parallel()
	r := startRace(t, private(t), 6)
	r.awaitChecks(1, 2, 3, 4, 5, 6)
	r.decide("all", "pass")
	r.wantOneWinner()
}

func TestWithNoWinnerTheOutputSaysSoAndRetryRevivesTheAttemptsAndTheirChild(t *testing.T) {
	t.Parallel()
	r := startRace(t, shared(t), 3)
	review := model.Script(kit.Say("reviewed"))
	child := r.Start(review, "--after", "best")
	r.Run(0, "cancel", r.id(1))
	r.decide(2, "fail")
	r.Await(r.id(2), func(task api.Task) bool { return task.Status == api.Failed })
	assert.Equal(t, "the child, while one may win", r.Task(0, "status", child).Status, api.Queued)
	r.decide(3, "fail")
	assert.Contains(t, r.Run(1, "wait", r.runID).Stdout, "no attempt is ok", "de-run retry "+r.runID)
	assert.Contains(t, r.Run(2, "apply", r.runID).Stderr, "no attempt has won", "de-run retry "+r.runID)
	harness.FailedWith(t, r.AwaitEnd(api.Failed, child), api.KindDependency)

	r.decide(2, "")
	r.decide(3, "pass")
	r.Run(0, "retry", "best", child)
	r.AwaitEnd(api.OK, child)
	prompt := review.Requests()[0].Last("user")
	assert.Contains(t, prompt, r.id(3), "my try")
	assert.Lacks(t, prompt, r.id(1), r.id(2))
	assert.Equal(t, "winner", r.wantOneWinner().TaskID, r.id(3))
}

func TestAttemptsHaveOneWinnerAfterACrash(t *testing.T) {
	t.Parallel()
	r := startRace(t, private(t), 3)
	r.awaitChecks(1, 2, 3)
	_, guard, supervisor := r.PIDsBehind(r.id(1))
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor, guard)
	r.Run(1, "wait", r.runID)
	r.decide("all", "pass")
	r.Run(0, "recover", r.runID)
	r.wantOneWinner()
}

func TestAWinSurvivesACrashThatKeptItFromTheOthers(t *testing.T) {
	t.Parallel()
	r := startRace(t, private(t), 4, "--max-parallel", "2")
	r.decide(1, "fail")
	r.awaitChecks(1, 2, 3)
	_, guard, supervisor := r.PIDsBehind(r.id(2))
	database := home.Dir(r.Home.State()).Database() + "?_pragma=busy_timeout(5000)"
	execSQL(t, database, `CREATE TRIGGER untold BEFORE UPDATE OF state ON tasks
		WHEN new.n != 2 AND EXISTS (SELECT 1 FROM tasks WHERE n = 2 AND shelf = 'finished') BEGIN SELECT RAISE(ABORT, 'not stored'); END`)
	r.decide(2, "pass")
	r.AwaitEnd(api.OK, "best")
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, supervisor, guard)
	execSQL(t, database, `DROP TRIGGER untold`)

	r.decide("all", "pass")
	assert.Contains(t, r.Run(1, "wait", r.runID).Stdout, "orphaned", "de-run recover")
	r.Run(0, "recover", r.runID)
	assert.Equal(t, "winner", r.wantOneWinner().TaskID, r.id(2))
	assert.Equal(t, "rounds of the queued attempt", r.Task(0, "status", r.id(4)).Round, 0)
}

func TestEachItemHasItsOwnWinner(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "old\n", "b.txt", "old\n")
	prompt := kit.InlinePrompt(kit.Write("{}", "new\n"), kit.Say("done"))
	s := c.Snapshot(0, "--each", "*.txt", "--attempts", "2", "--name", "both", "--check", "grep new {}", "--prompt", prompt, "--wait")
	assert.Equal(t, "summary", s.Summary, api.Summary{Total: 4, OK: 2, Done: 4, Parallel: 4})
	assert.Equal(t, "by name", titlesOf(c.Snapshot(0, "result", "both")), []string{"a.txt", "b.txt"})
	c.Run(0, "apply", "both")
	assert.Equal(t, "files", c.Read("a.txt")+c.Read("b.txt"), "new\nnew\n")
}

func TestAttemptsNeedACheckAndASensibleNumber(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("README", "x\n")
	assert.Contains(t, c.Run(2, "--attempts", "3", "--prompt", "x").Stderr, "--attempts needs --check")
	for _, number := range []string{"0", "-1", "21"} {
		assert.Contains(t, c.Run(2, "--attempts", number, "--check", "true", "--prompt", "x").Stderr, "--attempts", "20")
	}
	assert.Contains(t, c.Run(2, "--attempts", "2", "--check", "true", "--prompt", "x", "--dir", t.TempDir()).Stderr, "leave out --worktree and --attempts")
	task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--attempts", "1", "--check", "true", "--setup", "true")
	assert.Equal(t, "one attempt is a plain task in a copy", []bool{task.Attempt == nil, task.Worktree != nil}, []bool{true, true})
}

func TestAttemptsNeverOverrideARefusalOfWorktrees(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("tasks.json", `{"defaults": {"attempts": 2}, "tasks": [{"worktree": false}]}`)
	for _, flags := range [][]string{{"--tasks", "tasks.json"}, {"--attempts", "2", "--worktree=false"}} {
		assert.Contains(t, c.Run(2, append(flags, "--check", "true", "--prompt", "x")...).Stderr, "worktree is false")
	}
	task := c.RunToEnd(api.OK, model.Script(kit.Say("done")), "--attempts", "1", "--check", "true", "--worktree=false")
	assert.Equal(t, "one attempt has a copy", task.Worktree != nil, false)
}

func TestAnErrorAfterAttemptsNamesTheItemOfTheFile(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("tasks.json", `[{"attempts": 3, "check": "true"}, {"after": "nobody"}]`)
	assert.Contains(t, c.Run(2, "--tasks", "tasks.json", "--prompt", "x").Stderr, "item 2: --after names no task")
}

func TestEachAndAttemptsOverMCPAndInWatch(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t).InNewRepo("a.txt", "old\n", "b.txt", "old\n"))
	task := toolArgs{"each": "*.txt", "attempts": 2, "check": "grep new {}", "prompt": kit.InlinePrompt(kit.Write("{}", "new\n"), kit.Say("done"))}
	started := h.callTool(false, "start", toolArgs{"tasks": []toolArgs{task}})
	h.Run(0, "wait", started.RunID)
	assert.Contains(t, h.callTool(false, "wait", toolArgs{"ids": []string{started.RunID}}).shown, "2 of 2 ended, 2 ok", "a.txt", "b.txt", "won")

	term := onTerminal(h.Caller, "watch", started.RunID)
	term.press("", "of 2 won]")
	term.leave("q")
}

func TestAttemptsBuildOnAParentAndHandOnlyTheWinnersWorkOn(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("README", "x\n")
	file := fmt.Sprintf(`[{"name": "base", "worktree": true, "prompt": %q},
		{"name": "best", "after": "base", "attempts": 3, "prompt": %q, "check": "test -f base && echo $DE_RUN_TASK >attempt"},
		{"name": "last", "after": "best", "worktree": true, "prompt": %q}]`,
		kit.InlinePrompt(kit.Write("base", "x\n"), kit.Say("done")), kit.InlinePrompt(kit.Say("done")), kit.InlinePrompt(kit.Bash("cp attempt seen"), kit.Say("done")))
	runID := c.WithStdin(file).Snapshot(0, "--tasks", "-", "--wait").RunID
	c.Run(0, "apply", runID)
	winner := c.Task(0, "status", "best").TaskID + "\n"
	assert.Equal(t, "files", []string{c.Read("base"), c.Read("attempt"), c.Read("seen")}, []string{"x\n", winner, winner})
}
