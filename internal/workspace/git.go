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
	"-c", "hook.post-index-change.enabled=false",
	"-c", "hook.reference-transaction.enabled=false",
	"-c", "core.fsmonitor=",
	"-c", "core.splitIndex=false",
	"-c", "index.sparse=false",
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
	// sandbox is nil for a free task.
	sandbox *api.Confinement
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
	env := api.Env(s.Env)
	if env == nil {
		env = os.Environ()
	}
	g := git{program: findGit(env), dir: root, env: slices.DeleteFunc(env.WithoutGitRepository(), redirectsGit), timing: s.Timing}
	g.sandbox = s.sandboxForGit()
	return g.with("GIT_CEILING_DIRECTORIES="+filepath.Dir(root), "GIT_LITERAL_PATHSPECS=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1")
}

// callerGit sees the caller's files, and writes objects to the Store.
func (s Space) callerGit(st *state) git {
	return s.gitAt(st.Origin).with("GIT_OBJECT_DIRECTORY=" + s.path(objectsDir))
}

// snapshotGit sees the task's files through the Store's index and objects.
func (s Space) snapshotGit(st *state) git {
	root := s.root(st)
	g := s.gitAt(root).with("GIT_OBJECT_DIRECTORY=" + s.path(objectsDir)).withIndex(s.path(indexFile))
	if st.hasCopy() {
		// Filters and ignore rules are the caller's, so nothing depends on the copy's .git, which the task can change.
		return g.with("GIT_DIR="+st.Common, "GIT_WORK_TREE="+root)
	}
	return g
}

// copyGit sees the copy as the task does. The result is false if the task has deleted its .git.
func (s Space) copyGit(st *state) (git, bool) {
	root := s.root(st)
	dir := filepath.Join(root, ".git")
	if st.isLinkedWorktree() {
		dir = s.linkedEntry(st)
	} else if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		dir = ""
	}
	return s.gitAt(root).with("GIT_DIR="+dir, "GIT_WORK_TREE="+root), dir != "" && exists(filepath.Join(dir, "HEAD"))
}

// redirectsGit picks out git's variables, such as those set inside a hook, except
// the ones that say how it is installed and configured.
func redirectsGit(variable string) bool {
	name, ok := strings.CutPrefix(strings.ToUpper(variable), "GIT_")
	return ok && !slices.ContainsFunc([]string{"CONFIG_", "EXEC_PATH=", "ATTR_NOSYSTEM=", "LFS_"},
		func(kept string) bool { return strings.HasPrefix(name, kept) })
}

// findGit searches the caller's PATH, which need not be this process's. It returns nothing if there is no git.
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
	program, _ := exec.LookPath("git")
	return program
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) withIndex(path string) git { return g.with("GIT_INDEX_FILE=" + path) }

func (g git) run(ctx context.Context, args ...string) ([]byte, error) {
	return g.pipe(ctx, "", args...)
}

// feed gives git the records on its standard input, each ended by NUL. With no records, git is not run.
func (g git) feed(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := g.pipe(ctx, strings.Join(records, "\x00")+"\x00", args...)
	return err
}

// pipe returns git's output even when git fails.
func (g git) pipe(ctx context.Context, input string, args ...string) ([]byte, error) {
	if g.program == "" {
		return nil, failure("workspace.no_git")
	}
	// Git LFS makes the hooks folder if it can, and on Windows /dev/null is a path like any other.
	// No system can make a folder where a file is, such as git's own program.
	noHooks := []string{"-c", "core.hooksPath=" + g.program}
	cmd := exec.CommandContext(ctx, g.program, slices.Concat(noHooks, settings, args)...)
	cmd.Dir = g.dir
	cmd.Env = g.env
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = g.timing.OutputDrain
	killTreeOnCancel(cmd, g.timing.KillTree)

	err := g.runToEnd(cmd)
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, &gitError{code: -1, text: ctx.Err().Error()}
	}
	text := strings.Join(strings.Fields(stderr.String()), " ")
	if text == "" {
		text = err.Error()
	}
	const most = 600 // the fatal line comes last, after any number of warnings
	text = strings.ToValidUTF8(text[max(0, len(text)-most):], "")
	return stdout.Bytes(), &gitError{code: cmd.ProcessState.ExitCode(), text: args[0] + ": " + text}
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	return strings.TrimSpace(string(out)), err
}

// list runs ls-files. An untracked nested repository is one name that ends in a slash.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, slices.Concat([]string{"ls-files", "-z"}, args)...)
	return splitRecords(out), err
}

func splitRecords(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

// ref is one of a repository's references.
type ref struct {
	id string
	// target is what a symbolic ref points at.
	target     string
	checkedOut bool
}

// refs lists the refs that have one of the prefixes, by their full names.
func (g git) refs(ctx context.Context, prefixes ...string) (map[string]ref, error) {
	const format = "--format=%(refname) %(objectname) %(symref) %(if)%(worktreepath)%(then)out%(end)"
	out, err := g.run(ctx, slices.Concat([]string{"for-each-ref", format}, prefixes)...)
	refs := map[string]ref{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), " "); len(fields) == 4 {
			refs[fields[0]] = ref{id: fields[1], target: fields[2], checkedOut: fields[3] != ""}
		}
	}
	return refs, err
}

// commit makes a commit in de-run's name, since the caller may have none set.
func (g git) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	g = g.with("GIT_AUTHOR_NAME=de-run", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=de-run", "GIT_COMMITTER_EMAIL=")
	return g.line(ctx, append(args, tree)...)
}
