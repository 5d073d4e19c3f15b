package workspace

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// settings override what would run the user's hooks, write beside their index,
// hide a change or alter the output.
var settings = []string{
	"-c", "core.hooksPath=/dev/null",
	"-c", "core.fsmonitor=",
	"-c", "core.splitIndex=false",
	"-c", "core.untrackedCache=false",
	"-c", "core.ignoreStat=false",
	"-c", "core.safecrlf=false",
	"-c", "core.quotePath=false",
	"-c", "core.longpaths=true",
	"-c", "diff.suppressBlankEmpty=false",
}

// git runs the git program in one directory.
type git struct {
	program string
	dir     string
	env     []string
	timing  timing.Workspace
}

// gitError is a git process that failed.
type gitError struct {
	code int
	text string
}

func (e *gitError) Error() string { return e.text }

// exitCode is git's exit status, or -1 when err is not one.
func exitCode(err error) int {
	if e, ok := errors.AsType[*gitError](err); ok {
		return e.code
	}
	return -1
}

// gitAt lets git find the repository at root by itself, since naming the git
// directory would skip its check of who owns it.
func (s Space) gitAt(root string) git {
	env := s.Env
	if env == nil {
		env = os.Environ()
	}
	g := git{program: findGit(env), dir: root, env: slices.DeleteFunc(slices.Clone(env), redirectsGit), timing: s.Timing}
	return g.with("GIT_CEILING_DIRECTORIES="+filepath.Dir(root), "GIT_LITERAL_PATHSPECS=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1")
}

// snapshotGit sees the task's files through the Store's index and objects.
func (s Space) snapshotGit(st *state) git {
	root := s.root(st)
	g := s.gitAt(root).with("GIT_OBJECT_DIRECTORY=" + s.path(objectsDir)).withIndex(s.path(indexFile))
	if st.hasCopy() {
		// Nothing depends on the worktree's .git file, which the task can break.
		return g.with("GIT_DIR="+st.Common, "GIT_WORK_TREE="+root)
	}
	return g
}

// redirectsGit picks out git's variables, such as those set inside a hook, except
// the ones that say how it is installed and configured.
func redirectsGit(variable string) bool {
	name, ok := strings.CutPrefix(strings.ToUpper(variable), "GIT_")
	return ok && !slices.ContainsFunc([]string{"CONFIG_", "EXEC_PATH=", "ATTR_NOSYSTEM=", "LFS_"},
		func(kept string) bool { return strings.HasPrefix(name, kept) })
}

// findGit searches the caller's PATH, which need not be this process's.
func findGit(env []string) string {
	for _, variable := range slices.Backward(env) {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.EqualFold(name, "PATH") {
			continue
		}
		for _, dir := range filepath.SplitList(value) {
			if !filepath.IsAbs(dir) {
				continue
			}
			if program, err := exec.LookPath(filepath.Join(dir, "git")); err == nil {
				return program
			}
		}
	}
	return "git"
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withIndex(path string) git { return g.with("GIT_INDEX_FILE=" + path) }

func (g git) run(ctx context.Context, args ...string) ([]byte, error) {
	return g.feed(ctx, nil, args...)
}

// feed gives git the records on its standard input, each ended by NUL. The output
// is returned even when git fails.
func (g git) feed(ctx context.Context, records []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, g.program, slices.Concat(settings, args)...)
	cmd.Dir = g.dir
	cmd.Env = g.env
	if len(records) > 0 {
		cmd.Stdin = strings.NewReader(strings.Join(records, "\x00") + "\x00")
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = g.timing.OutputDrain
	killTreeOnCancel(cmd, g.timing.KillTree)

	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, &gitError{-1, ctx.Err().Error()}
	case errors.Is(err, exec.ErrNotFound):
		return nil, api.Fail(api.KindWorkspace, "workspace.no_git")
	}
	text := strings.Join(strings.Fields(stderr.String()), " ")
	if text == "" {
		text = err.Error()
	}
	const most = 600 // the fatal line comes last, after any number of warnings
	text = strings.ToValidUTF8(text[max(0, len(text)-most):], "")
	return stdout.Bytes(), &gitError{cmd.ProcessState.ExitCode(), args[0] + ": " + text}
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	return strings.TrimSpace(string(out)), err
}

// list runs ls-files. An untracked nested repository is one name that ends in a slash.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, slices.Concat([]string{"ls-files", "-z"}, args)...)
	if err != nil || len(out) == 0 {
		return nil, err
	}
	return strings.Split(string(out[:len(out)-1]), "\x00"), nil
}

// blob is a file as git records it. The zero blob is a file that is absent.
type blob struct{ mode, id string }

const modeExecutable = "100755"

func (b blob) absent() bool  { return b == blob{} }
func (b blob) regular() bool { return strings.HasPrefix(b.mode, "100") }

// parseStaged reads a record of ls-files --stage.
func parseStaged(record string) (name string, b blob) {
	head, name, _ := strings.Cut(record, "\t")
	b.mode, head, _ = strings.Cut(head, " ")
	b.id, _, _ = strings.Cut(head, " ")
	return name, b
}

// setEntries writes index entries without looking at any file.
func (g git) setEntries(ctx context.Context, entries map[string]blob) error {
	records := make([]string, 0, len(entries))
	for name, b := range entries {
		records = append(records, b.mode+" "+b.id+"\t"+name)
	}
	if len(records) == 0 {
		return nil
	}
	_, err := g.feed(ctx, records, "update-index", "-z", "--index-info")
	return err
}

// updateEntries makes the index agree with the named files, present or not.
func (g git) updateEntries(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := g.feed(ctx, names, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

func (g git) dropEntries(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	_, err := g.feed(ctx, names, "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// writeTree allows missing objects, as a partial clone has them.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.line(ctx, "write-tree", "--missing-ok")
}
