package main

import (
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"de-run/internal/panics"
	"de-run/internal/testkit"
)

// newLargeTree commits the source of Go's standard library, and packs it as a clone would be packed.
func (b *bench) newLargeTree() string {
	const fewestFiles = 10_000
	goRoot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	u := b.newUser()
	u.project = must(os.MkdirTemp(b.scratch, "tree"))
	check(os.CopyFS(u.project, os.DirFS(filepath.Join(goRoot, "src"))))
	u.git("init", "-q")
	u.git("-c", "core.bigFileThreshold=0", "add", ".") // writes one pack, in place of a file for each object
	u.git("commit", "-qm", "first")
	u.git("repack", "-qd")
	files := strings.Count(u.git("ls-files"), "\n")
	if files < fewestFiles {
		log.Panicf("%s/src has only %d files", goRoot, files)
	}
	fmt.Printf("  The repository has %d files.\n", files)
	return u.project
}

func (u *user) git(args ...string) string {
	return u.run("git", append([]string{"-c", "user.name=b", "-c", "user.email=", "-c", "gc.auto=0"}, args...)...)
}

// newOwner is a user whose project is a clone of the large tree.
func (c *contest) newOwner() *user {
	u := c.newUserOf(c.engine)
	clone := filepath.Join(u.Dir, "large")
	u.git("clone", "-q", c.tree, clone)
	u.project = clone
	// Git reads again each file that is of the same second as its index, which is rare in a checkout that is in use.
	time.Sleep(time.Second)
	u.git("status")
	return u
}

// work is a task of five shell calls. Four read, and the last writes a file.
type work struct{ prompt, file string }

func (b *bench) newWork() work {
	file := rand.Text() + ".txt"
	script := b.model.Script(
		testkit.Bash("ls sort"), testkit.Bash("cat go.mod"), testkit.Bash("grep -n 'func Sort' sort/sort.go"), testkit.Bash("head sort/search.go"),
		testkit.Bash("echo done >"+file), testkit.Say(answer),
	)
	return work{prompt: script.Prompt, file: file}
}

func (b *bench) newBatch() (batch []work) {
	for range batchSize {
		batch = append(batch, b.newWork())
	}
	return batch
}

func (w work) wantIn(dir string) { must(os.Stat(filepath.Join(dir, w.file))) }

// wantReported fails unless de-run's output has the answer and lists the changed file.
func (w work) wantReported(out string) {
	wantAnswer(out)
	if !strings.Contains(out, w.file) {
		log.Panicf("%s is not among the changes in: %s", w.file, out)
	}
}

func (f *floor) do(w work) {
	wantAnswer(f.task(w.prompt))
	w.wantIn(f.dir)
}

// runArguments gives a title, as de-run does: without it the engine spends a model call on one.
func runArguments(prompt string) []string {
	return []string{"run", "--title", "bench", "--model", "mock/m", prompt}
}

func (u *user) runEngine(dir string, w work) {
	wantAnswer(u.run(u.Command(), append(runArguments(w.prompt), "--dir", dir)...))
	w.wantIn(dir)
}

// inWorktree times `git worktree add` and a job there. The worktree's removal is not timed.
func (u *user) inWorktree(name string, job func(dir string)) *variant {
	return &variant{name: name, run: func() time.Duration {
		dir := must(os.MkdirTemp(u.Dir, "worktree"))
		defer u.git("worktree", "remove", "--force", dir)
		began := time.Now()
		u.git("worktree", "add", "-q", "--detach", dir)
		job(dir)
		return time.Since(began)
	}}
}

// mergeBatch does each piece of work in a worktree, commits it there, and merges all of the branches in one call.
func (u *user) mergeBatch(batch []work, do func(dir string, w work)) {
	var tasks errgroup.Group
	tasks.SetLimit(batchParallel)
	var adding sync.Mutex
	merge := []string{"merge", "-q", "--no-edit"}
	for i, w := range batch {
		branch := fmt.Sprint("task", i)
		merge = append(merge, branch)
		tasks.Go(panics.Catching(func() error {
			dir := filepath.Join(u.Dir, branch)
			// Two of these can fail on each other's half-written entry. The checkout, which is the slow part, needs no lock.
			func() {
				adding.Lock()
				defer adding.Unlock()
				u.git("worktree", "add", "-q", "--no-checkout", "-b", branch, dir)
			}()
			u.git("-C", dir, "reset", "-q", "--hard")
			do(dir, w)
			u.git("-C", dir, "add", "--all")
			u.git("-C", dir, "commit", "-qm", branch)
			return nil
		}))
	}
	check(tasks.Wait())
	u.git(merge...)
	for _, w := range batch {
		w.wantIn(u.project)
	}
}
