package workspace

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// For a longer search: go test ./internal/workspace -run NeverLost -rapid.checks=2000 -rapid.seed=0
func TestTheCallersWorkIsNeverLost(t *testing.T) {
	defaults := map[string]string{"rapid.checks": "20", "rapid.seed": "1", "rapid.nofailfile": "true"}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		assert.NoError(t, flag.Set(name, value))
	}
	t.Parallel()
	template := newRepo(t, files{".gitignore": "*.gen\n", "a": ten, "b": "b\n" + ten, "d/c": "c\n", "bin": "\x00"})
	template.sh("git branch old; echo later >>b; echo e >d/e; git add -A; git commit -m later")

	rapid.Check(t, func(rt *rapid.T) {
		w := &world{T: rt, caller: newFolderOf(t, nil), touched: map[string]bool{}}
		defer func() { _ = removeAll(filepath.Dir(w.caller.root)) }()
		w.must(os.CopyFS(w.caller.root, os.DirFS(template.root)))
		if w.chance(5, "autocrlf") {
			w.caller.git("config", "core.autocrlf", "true")
		}
		w.act(w.caller, "caller", callerCommands, 5)
		if w.chance(5, "in place") {
			w.playInPlace()
		} else {
			w.playInCopy()
		}
	})
}

var (
	paths          = []string{"a", "b", "d/c", "d/e", "bin", "new", "d", "a/x", "out.gen"}
	callerCommands = []string{"git add -A", "git add a new", "git add -A; git reset", "git stash", "git mv b moved", "git commit -am more", "git gc --prune=now"}
	taskCommands   = []string{
		"git checkout -- .; git clean -fd", "git stash -u", "git stash; git stash pop", "git reset --hard", "git add -A; git commit -m work",
		"git checkout -b topic", "git checkout old", "git checkout main", "git reset --hard HEAD~1", "git reset HEAD~1", "git commit -a --amend -m all",
		"git mv b renamed", "git branch -D main old", "git gc --prune=now", "rm -rf .git",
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

// gitState is the caller's index, HEAD, stash and refs, less the branch that a task may add.
func (w *world) gitState() files {
	state := w.caller.gitFiles()
	maps.DeleteFunc(state, func(name, _ string) bool {
		return strings.HasPrefix(name, "objects/") || strings.HasSuffix(name, "refs/heads/topic")
	})
	return state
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

// merge runs an apply or an undo, perhaps after a first try that is killed.
func (w *world) merge(label string, do func(Space) (Outcome, error)) (Outcome, error) {
	if w.chance(2, "kill "+label) {
		before := w.caller.read()
		work := w.space.Work()
		var outcome Outcome
		var err error
		if !killedAt(w.space, rapid.IntRange(0, 12).Draw(w.T, "write"), func(s Space) { outcome, err = do(s) }) {
			return outcome, err
		}
		// Whoever comes next recovers, be it another task.
		other := w.caller.space(".", false)
		w.must(other.TakeBaseline(w.Context()))
		if w.space.Work() != work {
			return Outcome{Done: true}, nil
		}
		w.same("the caller's files after a killed "+label, w.caller.read(), before)
	}
	return do(w.space)
}

func (w *world) undo() {
	outcome, err := w.merge("undo", func(s Space) (Outcome, error) { return s.Undo(w.Context()) })
	w.must(err)
	w.same("undo's conflicts", outcome.Conflicts, []string(nil))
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
	before, gitBefore := w.caller.read(), w.gitState()
	task := w.start(true)
	w.act(task, "task", taskCommands, 6)
	w.edit(task, "task")
	w.endRound()
	w.same("the caller's files after the round", w.caller.read(), before)
	w.same("the caller's git after the round", w.gitState(), gitBefore)

	w.act(w.caller, "meanwhile", callerCommands, 3)
	before, gitBefore = w.caller.read(), w.gitState()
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
		options.Force = true
		outcome, err = w.apply(options)
	}
	w.must(err)
	after := w.caller.read()
	if !outcome.Done {
		w.same("the caller's files after a conflict", after, before)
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
	w.undo()
	w.same("the caller's files after undo", w.caller.read(), before)
	_, err = w.apply(options)
	w.must(err)
	w.same("the caller's files after another apply", w.caller.read(), after)
	w.same("the caller's git", w.gitState(), gitBefore)
}

func (w *world) playInPlace() {
	before, gitBefore := w.caller.read(), w.gitState()
	w.start(false)
	w.act(w.caller, "task", nil, 5)
	w.endRound()
	after := w.caller.read()
	w.undo()
	undone := w.caller.read()
	// No snapshot holds an ignored file, or line ends that git converts.
	comparable := func(all files) files {
		all = maps.Clone(all)
		delete(all, "out.gen")
		for name, text := range all {
			if strings.Contains(gitBefore["config"], "autocrlf") {
				all[name] = strings.ReplaceAll(text, "\r", "")
			}
		}
		return all
	}
	w.same("the caller's files after undo", comparable(undone), comparable(before))
	if w.space.Work() == WorkUnapplied {
		_, err := w.apply(ApplyOptions{})
		w.must(err)
	}
	w.same("the caller's files after apply", w.caller.read(), after)
	w.same("the caller's git", w.gitState(), gitBefore)
	w.same("a staging folder is left", slices.ContainsFunc(stagingPlaces(w.space.newLayout()), exists), false)
}
