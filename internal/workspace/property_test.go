package workspace

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

const quickCases = 25

// For a longer search: go test ./internal/workspace -run NeverLost -rapid.checks=700 -rapid.seed=0
func TestTheCallersWorkIsNeverLost(t *testing.T) {
	defaults := map[string]string{"rapid.checks": strconv.Itoa(quickCases), "rapid.seed": "1", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		assert.NoError(t, flag.Set(name, value))
	}
	t.Parallel()
	template := newRepo(t, files{".gitignore": "*.gen\n", "a": ten, "b": "b\n" + ten, "d/c": "c\n", "bin": "\x00"})
	template.sh("git branch old; echo later >>b; echo e >d/e; git add -A; git commit -m later")

	reached := map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		reached["cases"]++
		w := &world{T: rt, caller: newFolderOf(t, nil), touched: map[string]bool{}, reached: reached}
		defer func() { _ = removeAll(filepath.Dir(w.caller.root)) }()
		w.must(os.CopyFS(w.caller.root, os.DirFS(template.root)))
		if w.chance(5, "autocrlf") {
			w.caller.git("config", "core.autocrlf", "true")
		}
		w.drawCallersTree()
		if w.chance(5, "in place") {
			w.playInPlace()
		} else {
			w.playInCopy()
		}
		w.same("a staging folder is left", slices.ContainsFunc(stagingPlaces(w.space.newLayout()), exists), false)
	})

	t.Log(reached)
	for _, situation := range situations() {
		if reached[situation] == 0 && reached["cases"] >= quickCases && !t.Failed() {
			t.Errorf("no story reached %q, so the test says nothing of it", situation)
		}
	}
}

// situations are what the stories must reach between them.
func situations() []string {
	all := []string{"apply killed halfway", "undo killed halfway", "apply conflicted", "apply needed force", "undone", "undone in place"}
	for _, kind := range kindsOfWork {
		all = append(all, kind.name)
	}
	return all
}

// kindsOfWork are what a caller may have that no commit holds. The stash comes first, as it would take the others with it.
var kindsOfWork = []struct{ name, command string }{
	{"stashed", "echo caller-stashed >>a; git stash"},
	{"staged", "echo caller-staged >>d/c; git add d/c"},
	{"unstaged", "echo caller-unstaged >>a"},
	{"untracked", "echo caller-untracked >new"},
	{"ignored", "echo caller-ignored >out.gen"},
	{"binary", `printf '\0caller-binary\n' >bin`},
	{"renamed", "git mv d/e d/moved"},
}

func (w *world) drawCallersTree() {
	for _, kind := range kindsOfWork {
		if w.chance(2, kind.name) {
			w.caller.sh(kind.command)
			w.reached[kind.name]++
		}
	}
	w.act(w.caller, "caller", callerCommands, 4)
}

var (
	paths          = []string{"a", "b", "d/c", "d/e", "bin", "new", "d", "a/x", "out.gen"}
	callerCommands = []string{"git add -A", "git add a new", "git add -A; git reset", "git stash", "git mv b moved", "git commit -am more", "git gc --prune=now"}
	// tidyCommands change files, and nothing of the repository that undo would have to restore.
	tidyCommands = []string{"git checkout -- .", "git clean -fd", "git checkout old -- ."}
	taskCommands = []string{
		"git checkout -- .; git clean -fd", "git stash -u", "git stash; git stash pop", "git reset --hard", "git add -A; git commit -m work",
		"git checkout -b topic", "git checkout old", "git checkout main", "git reset --hard HEAD~1", "git reset HEAD~1", "git commit -a --amend -m all",
		"git mv b renamed", "git branch -D main old", "git stash clear", "git gc --prune=now", "rm -rf .git",
	}
)

// world is one drawn story. Each line that anybody writes is unique, so it can be looked for afterwards.
type world struct {
	*rapid.T
	caller checkout
	space  Space
	lines  int
	// touched has the paths that the task has edited on purpose.
	touched map[string]bool
	// git is the caller's repository as the caller last left it.
	git files
	// reached counts the situations, over all stories.
	reached map[string]int
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) same(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) chance(oneIn int, label string) bool {
	return rapid.IntRange(1, oneIn).Draw(w.T, label) == oneIn
}

// act makes some edits and runs some commands, which may fail as they would for anybody.
func (w *world) act(c checkout, who string, commands []string, most int) {
	for range rapid.IntRange(0, most).Draw(w.T, who+" acts") {
		if len(commands) == 0 || !w.chance(3, "git") {
			w.edit(c, who)
			continue
		}
		command := rapid.SampledFrom(commands).Draw(w.T, "command")
		_, _ = c.run("", "sh", "-c", command)
		if who == "task" && strings.Contains(command, "git mv") {
			w.touched["b"] = true
			w.touched["renamed"] = true
		}
	}
}

func (w *world) edit(c checkout, who string) {
	name := rapid.SampledFrom(paths).Draw(w.T, "path")
	current := c.read()
	w.lines++
	line := fmt.Sprintf("%s-%d\n", who, w.lines)
	text := strings.TrimPrefix(current[name], executable)
	if strings.HasPrefix(text, link) {
		text = ""
	}
	versions := map[string]string{
		"append": text + line, "prepend": line + text, "replace": line, "delete": gone,
		"binary": "\x00" + line, "chmod": executable + text, "link": link + "nowhere", "CRLF": dos(swap(text, "\r", "") + line),
	}
	how := rapid.SampledFrom([]string{"append", "prepend", "append", "prepend", "replace", "delete", "binary", "chmod", "link", "CRLF"}).Draw(w.T, "edit")
	changes := files{name: versions[how]}
	for other := range current {
		if strings.HasPrefix(name, other+"/") || strings.HasPrefix(other, name+"/") {
			changes[other] = gone
		}
	}
	if _, present := current[name]; !present && how == "delete" {
		return
	}
	c.write(changes)
	for name := range changes {
		w.touched[name] = w.touched[name] || who == "task"
	}
}

// assertGitUntouched covers the caller's index, HEAD, stash, refs, config and objects.
// The task's own branch may arrive with its objects, and may follow the task from round to round.
func (w *world) assertGitUntouched(when string) {
	w.Helper()
	callers := func(all files) files {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(name, _ string) bool {
			_, existed := w.git[name]
			return !existed && strings.HasPrefix(name, "objects/") || strings.HasSuffix(name, "refs/heads/topic")
		})
		return all
	}
	w.same("the caller's git "+when, callers(w.caller.gitFiles()), callers(w.git))
}

func (w *world) start(worktree bool) checkout {
	w.space = w.caller.space(".", worktree)
	w.space.Store = filepath.Join(filepath.Dir(w.caller.root), "store")
	_, err := Create(w.Context(), []Space{w.space})
	w.must(err)
	w.must(w.space.TakeBaseline(w.Context()))
	return w.caller.at(w.space.Root())
}

func (w *world) endRound() {
	_, err := w.space.Changes(w.Context())
	w.must(err)
	w.must(w.space.DeliverBranches(w.Context()))
}

// merges counts what an apply or an undo has recorded. One of the two changes when a merge becomes final.
func (w *world) merges() [2]int {
	st, err := w.space.load()
	w.must(err)
	return [2]int{len(st.Applies), len(st.Undos)}
}

// merge runs an apply or an undo, perhaps after a first try that is killed.
func (w *world) merge(label string, do func(Space) (Outcome, error)) (Outcome, error) {
	defer w.assertGitUntouched("after " + label)
	if w.chance(3, "no kill in "+label) {
		return do(w.space)
	}
	before := w.caller.read()
	mergesBefore := w.merges()
	var outcome Outcome
	var err error
	try := func(s Space) { outcome, err = do(s) }
	// The kill moves on by a drawn stride until it falls after the last write, so that it reaches every point of a merge of any size.
	stride := rapid.IntRange(1, 6).Draw(w.T, "stride")
	for write := rapid.IntRange(0, 5).Draw(w.T, "first kill"); killedAt(w.space, write, try); write += stride {
		w.assertGitUntouched("after a killed " + label)
		if w.merges() != mergesBefore {
			w.rollBackByAnotherTask()
			return Outcome{Done: true}, nil
		}
		if !maps.Equal(withoutStaging(w.caller.read()), before) {
			w.reached[label+" killed halfway"]++
		}
		if w.chance(3, "repeat at once") {
			return do(w.space)
		}
		w.rollBackByAnotherTask()
		w.same("the caller's files after a killed "+label, w.caller.read(), before)
	}
	return outcome, err
}

func withoutStaging(all files) files {
	maps.DeleteFunc(all, func(name, _ string) bool { return strings.HasPrefix(name, stagingDir) })
	return all
}

// rollBackByAnotherTask may itself be killed first.
func (w *world) rollBackByAnotherTask() {
	if w.chance(3, "kill the rollback") {
		killedAt(w.anotherTask(), rapid.IntRange(0, 8).Draw(w.T, "write"), func(s Space) { _ = s.TakeBaseline(w.Context()) })
	}
	w.must(w.anotherTask().TakeBaseline(w.Context()))
}

func (w *world) anotherTask() Space {
	other := w.space
	other.Worktree = false
	store, err := os.MkdirTemp(filepath.Dir(w.caller.root), "other")
	w.must(err)
	other.Store = store
	return other
}

func (w *world) undo() Outcome {
	outcome, err := w.merge("undo", func(s Space) (Outcome, error) { return s.Undo(w.Context()) })
	w.must(err)
	return outcome
}

// undoAfterEdits has the caller go on working first. Undo keeps those edits, or changes nothing.
func (w *world) undoAfterEdits() {
	w.act(w.caller, "later", nil, 3)
	edited := w.caller.read()
	if w.undo().Done {
		w.same("what the caller wrote later", linesBy("later", w.caller.read()), linesBy("later", edited))
	} else {
		w.same("the caller's files after undo's conflict", w.caller.read(), edited)
	}
}

func (w *world) apply(options ApplyOptions) (Outcome, error) {
	return w.merge("apply", func(s Space) (Outcome, error) { return s.Apply(w.Context(), options) })
}

func takesBack(err error) bool {
	f, ok := errors.AsType[*api.Fault](err)
	return ok && f.Code == "workspace.takes_back"
}

// linesBy lists the lines that somebody wrote and that the files hold, ignored ones apart.
func linesBy(who string, all files) []string {
	var lines []string
	for name, text := range all {
		for line := range strings.FieldsSeq(strings.NewReplacer(executable, "", "\x00", "").Replace(text)) {
			if strings.HasPrefix(line, who+"-") && name != "out.gen" {
				lines = append(lines, line)
			}
		}
	}
	return sortedSet(lines)
}

func (w *world) playInCopy() {
	before := w.caller.read()
	w.git = w.caller.gitFiles()
	task := w.start(true)
	w.act(task, "task", taskCommands, 6)
	w.edit(task, "task")
	w.endRound()
	w.same("the caller's files after the round", w.caller.read(), before)
	w.assertGitUntouched("after the round")

	w.act(w.caller, "meanwhile", callerCommands, 3)
	before = w.caller.read()
	w.git = w.caller.gitFiles()
	synced := w.chance(4, "sync")
	if synced {
		if _, err := w.space.Sync(w.Context()); !takesBack(err) {
			w.must(err)
		}
		w.act(task, "task", taskCommands, 1)
		w.endRound()
	}

	options := ApplyOptions{Markers: w.chance(3, "markers")}
	outcome, err := w.apply(options)
	if takesBack(err) {
		w.same("the caller's files after a refusal", w.caller.read(), before)
		w.reached["apply needed force"]++
		options.Force = true
		outcome, err = w.apply(options)
	}
	w.must(err)
	after := w.caller.read()
	if !outcome.Done {
		w.same("the caller's files after a conflict", after, before)
		w.reached["apply conflicted"]++
		return
	}
	if !options.Force && !synced {
		for name, text := range before {
			if !w.touched[name] && name != "moved" {
				w.same("the file "+name+", which the task did not edit", after[name], text)
			}
		}
	}
	if !synced {
		w.same("what the caller wrote meanwhile", linesBy("meanwhile", after), linesBy("meanwhile", before))
	}
	if !options.Markers {
		w.same("what the task wrote", linesBy("task", after), linesBy("task", task.read()))
	}

	w.caller.write(files{"later": "mine"})
	before["later"] = "mine"
	after["later"] = "mine"
	w.same("undo's conflicts", w.undo().Conflicts, []string(nil))
	w.same("the caller's files after undo", w.caller.read(), before)
	w.reached["undone"]++
	_, err = w.space.Apply(w.Context(), options)
	w.must(err)
	w.same("the caller's files after another apply", w.caller.read(), after)
	w.undoAfterEdits()
}

func (w *world) playInPlace() {
	before := w.caller.read()
	w.git = w.caller.gitFiles()
	w.start(false)
	w.assertGitUntouched("after the baseline")
	w.act(w.caller, "task", tidyCommands, 5)
	w.git = w.caller.gitFiles()
	w.endRound()
	after := w.caller.read()
	w.same("undo's conflicts", w.undo().Conflicts, []string(nil))
	// No snapshot holds an ignored file, or line ends that git converts.
	restorable := func(all files) files {
		all = maps.Clone(all)
		if w.touched["out.gen"] {
			delete(all, "out.gen")
		}
		for name, text := range all {
			if strings.Contains(w.git["config"], "autocrlf") {
				all[name] = strings.ReplaceAll(text, "\r", "")
			}
		}
		return all
	}
	w.same("the caller's files after undo", restorable(w.caller.read()), restorable(before))
	if w.space.Work() != WorkUnapplied {
		return
	}
	w.reached["undone in place"]++
	_, err := w.apply(ApplyOptions{})
	w.must(err)
	w.same("the caller's files after apply", w.caller.read(), after)
	w.undoAfterEdits()
}
