package product

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// planEntry is one task of a tasks file.
type planEntry struct {
	Name     string   `json:"name"`
	Prompt   string   `json:"prompt"`
	After    []string `json:"after,omitempty"`
	Worktree bool     `json:"worktree,omitempty"`
	ReadOnly bool     `json:"read_only,omitempty"`
}

func entryInCopy(name, command string, after ...string) planEntry {
	return planEntry{Name: name, Prompt: runsCommand(command).Prompt, After: after, Worktree: true}
}

func runEntries(c harness.Caller, code int, entries ...planEntry) api.Snapshot {
	c.T.Helper()
	text, err := json.Marshal(entries)
	assert.NoError(c.T, err)
	return c.Snapshot(code, "--tasks", c.Write(c.T.TempDir()+"/plan.json", string(text)), "--wait")
}

func workOfTasks(c harness.Caller, id string) (all []api.Work) {
	c.T.Helper()
	for _, task := range c.Snapshot(0, "status", id).Tasks {
		all = append(all, api.Value(task.Work))
	}
	return all
}

// runHintedCommands runs a hint of the form "de-run A && de-run B".
func runHintedCommands(c harness.Caller, task api.Task) {
	c.T.Helper()
	for command := range strings.SplitSeq(api.Value(task.ErrorHint), " && ") {
		c.Run(0, strings.Fields(command)[1:]...)
	}
}

func TestAPlansWorkPassesDownAndIsAppliedOnce(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n")
	review := model.Script(kit.Say("looks fine"))
	plan := runEntries(c, 0,
		planEntry{Name: "research", Prompt: runsCommand("echo notes >notes.txt").Prompt},
		entryInCopy("first", "cat notes.txt >>a.txt", "research"),
		planEntry{Name: "review", Prompt: review.Prompt, After: []string{"first"}, ReadOnly: true},
		entryInCopy("left", "echo left >>a.txt", "review"),
		entryInCopy("right", "cp a.txt b.txt", "first"),
		entryInCopy("join", "cat a.txt b.txt >c.txt; echo join >>a.txt", "left", "right"))
	assert.Contains(t, review.Requests()[0].Last("user"), "+notes\n", "do NOT hold")
	join := plan.Tasks[5]
	assert.Equal(t, "the join's own changes", changedPaths(join), []string{"a.txt", "c.txt"})
	assert.Equal(t, "the caller's file", c.Read("a.txt"), "base\n")
	assert.Equal(t, "added lines in the run's diff", strings.Count(c.Run(0, "diff", plan.RunID).Stdout, "\n+left\n"), 2)

	const want = "base\nnotes\nleft\njoin\n" + "base\nnotes\nleft\nbase\nnotes\n"
	applied := []api.Work{"", api.WorkApplied, "", api.WorkApplied, api.WorkApplied, api.WorkApplied}
	c.Run(0, "apply", "join")
	assert.Equal(t, "after the last task's apply", []any{c.Read("a.txt") + c.Read("c.txt"), workOfTasks(c, plan.RunID)}, []any{want, applied})
	assert.Contains(t, c.Run(0, "apply", plan.RunID).Stdout, "nothing")
	refused := c.Try("undo", "first")
	assert.Contains(t, refused.Stdout+refused.Stderr, "de-run undo "+join.TaskID)

	c.Run(0, "undo", "join")
	assert.Equal(t, "after its undo", []any{c.Read("a.txt"), c.Exists("b.txt"), workOfTasks(c, "first")}, []any{"base\n", false, []api.Work{api.WorkUnapplied}})
	assert.Contains(t, c.Run(0, "apply", plan.RunID, "--check", "true").Stdout, "tasks applied: 4 (files: 3); left: 0")
	assert.Equal(t, "after the run's apply", []any{c.Read("a.txt") + c.Read("c.txt"), workOfTasks(c, plan.RunID)}, []any{want, applied})
}

func TestAChildThatMendsItsParentPassesTheCheckForBoth(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("state", "good\n")
	plan := runEntries(c, 0, entryInCopy("break", "echo bad >state; echo x >feature"), entryInCopy("mend", "echo good again >state", "break"))
	c.Run(1, "apply", plan.RunID, "--check", "! test -e feature")
	assert.Equal(t, "when both fail", []any{c.Exists("feature"), workOfTasks(c, plan.RunID)}, []any{false, []api.Work{api.WorkUnapplied, api.WorkUnapplied}})
	assert.Contains(t, c.Run(0, "apply", plan.RunID, "--check", "grep -q good state").Stdout, "left: 0", "came with the apply of "+plan.Tasks[1].TaskID)
	assert.Equal(t, "when the child passes", []any{c.Read("feature"), workOfTasks(c, plan.RunID)}, []any{"x\n", []api.Work{api.WorkApplied, api.WorkApplied}})
}

func TestParentsThatConflictFailTheirChildWithAHintThatWorks(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n")
	second := model.Script(kit.Bash("echo two >a.txt"), kit.Say("done"), kit.Bash("echo both >a.txt"), kit.Say("resolved"))
	child := runsCommand("echo child >>a.txt")
	plan := runEntries(c, 1, entryInCopy("one", "echo one >a.txt"),
		planEntry{Name: "two", Prompt: second.Prompt, Worktree: true},
		planEntry{Name: "child", Prompt: child.Prompt, After: []string{"one", "two"}, Worktree: true})
	failed := plan.Tasks[2]
	harness.FailedWith(t, failed, api.KindDependency)
	assert.Contains(t, string(failed.Error), "a.txt")
	assert.Equal(t, "calls, copy and work", []any{child.Calls(), failed.Worktree, *failed.Work}, []any{0, (*string)(nil), api.WorkNone})
	for _, verb := range []string{"apply", "undo", "diff"} {
		c.Run(0, verb, "child")
	}

	runHintedCommands(c, failed)
	c.AwaitEnd(api.OK, "child")
	c.Run(0, "apply", plan.RunID)
	assert.Equal(t, "the file", c.Read("a.txt"), "both\nchild\n")
}

func TestAChildBeginsFromTheFilesAsTheyAreWhenItsParentsAreOK(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n", ".gitignore", ".env\n").WithEnv("DE_RUN_WORKTREES=" + t.TempDir())
	applied := c.RunToEnd(api.OK, runsCommand("echo applied >a.txt"), "--worktree").TaskID
	discarded := c.RunToEnd(api.OK, runsCommand("echo x >discarded.txt"), "--worktree").TaskID
	c.Run(0, "apply", applied)
	c.Run(0, "discard", applied, discarded)
	gate := make(chan struct{})
	slow := c.Start(model.Script(kit.Reply{Text: "done", Gate: gate}))
	id := c.Start(runsCommand("cat a.txt .env >seen.txt"), "--worktree", "--copy", ".env", "--after", applied, "--after", discarded, "--after", slow)
	waiting := c.Await(id, harness.BlockedBy(api.BlockedByParents))
	assert.Equal(t, "a waiting task's copy and work", []any{waiting.Worktree, *waiting.Work}, []any{(*string)(nil), api.WorkNone})
	c.Write("a.txt", "mine\n")
	c.Write(".env", "secret\n")
	close(gate)

	task := c.AwaitEnd(api.OK, id)
	assert.Equal(t, "warnings", task.Warnings, []string{"it began without the work of " + discarded + ", which was discarded"})
	c.Run(0, "apply", id)
	assert.Equal(t, "files", []any{c.Read("a.txt"), c.Read("seen.txt"), c.Exists("discarded.txt")}, []any{"mine\n", "mine\nsecret\n", false})

	outside := c.InNewDir("plain").Try("--prompt", "never sent", "--worktree", "--after", id)
	assert.Contains(t, outside.Stdout+outside.Stderr, "needs a git repository")
}

func TestALongDiffReachesAReviewerAsAFile(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a.txt", "base\n")
	parent := c.RunToEnd(api.OK, runsCommand("seq 5000 >a.txt"), "--worktree").TaskID
	review := model.Script(kit.Say("fine"))
	c.RunToEnd(api.OK, review, "--after", parent, "--read-only")
	prompt := review.Requests()[0].Last("user")
	assert.Lacks(t, prompt, "+4999")
	patch, err := os.ReadFile(regexp.MustCompile(`\S+\.diff`).FindString(prompt))
	assert.NoError(t, err)
	assert.Contains(t, string(patch), parent, "-base\n", "+5000\n")
}

func TestCleanAndDiscardKeepWhatAWaitingTaskNeeds(t *testing.T) {
	t.Parallel()
	c := private(t).InNewRepo("a.txt", "base\n")
	clean := func() api.Cleaned { return harness.RunJSON[api.Cleaned](c, 0, "clean", "--older-than", "0") }
	author := c.RunToEnd(api.OK, runsCommand("echo parent >a.txt"), "--worktree").TaskID
	review := c.RunToEnd(api.OK, model.Script(kit.Say("fine")), "--after", author, "--read-only").TaskID
	authorRun, _ := api.SplitID(author)
	reviewRun, _ := api.SplitID(review)
	gate := make(chan struct{})
	slow := c.Start(model.Script(kit.Reply{Text: "done", Gate: gate}))
	child := c.Start(runsCommand("echo child >>a.txt"), "--worktree", "--after", review, "--after", slow)

	refused := c.Run(2, "discard", author)
	assert.Contains(t, refused.Stdout+refused.Stderr, "waiting tasks need", "de-run wait "+child)
	cleaned := clean()
	assert.Equal(t, "removed and needed", [][]string{cleaned.Removed, cleaned.Needed}, [][]string{{}, {reviewRun}})
	assert.Contains(t, c.Run(0, "clean", "--older-than", "0").Stdout, "come after them (they go with those): "+reviewRun)
	close(gate)
	c.AwaitEnd(api.OK, child)

	c.Run(0, "apply", author)
	c.Run(0, "discard", author)
	cleaned = clean()
	assert.Equal(t, "while the child has work", []any{len(cleaned.Removed), cleaned.Needed}, []any{2, []string{authorRun}})
	c.Run(0, "apply", child)
	assert.Equal(t, "the file", c.Read("a.txt"), "parent\nchild\n")
	cleaned = clean()
	assert.Equal(t, "in the end", []int{len(cleaned.Removed), len(cleaned.Kept)}, []int{2, 0})
}
