package workspace

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// files maps paths to contents. A content may start with one of the marks below.
type files map[string]string

const (
	gone       = "<gone>"
	executable = "<executable>"
	link       = "<link>"
)

// ten is long enough for edits at its two ends to be separate hunks.
const ten = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func swap(text, old, with string) string { return strings.Replace(text, old, with, 1) }
func dos(text string) string             { return strings.ReplaceAll(text, "\n", "\r\n") }

// checkout is a folder of files, with a scratch home for git.
type checkout struct {
	t    *testing.T
	root string
	env  []string
}

func wantFault(t *testing.T, err error, code string) {
	t.Helper()
	if f, ok := errors.AsType[*api.Fault](err); !ok || f.Code != code || f.Kind != api.KindWorkspace {
		t.Fatalf("got error %v, want %s", err, code)
	}
}

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	assert.NoError(t, err)
	return dir
}

func newFolderOf(t *testing.T, initial files) checkout {
	t.Helper()
	home := tempDir(t)
	c := checkout{t, filepath.Join(home, "项目 app"), []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=",
		// Newer versions of git would go on in the background after a commit.
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=maintenance.auto", "GIT_CONFIG_VALUE_0=false",
	}}
	assert.NoError(t, os.Mkdir(c.root, 0o755))
	c.write(initial)
	return c
}

// newRepo commits the files. Each setting is a key, a space and a value.
func newRepo(t *testing.T, initial files, config ...string) checkout {
	t.Helper()
	c := newFolderOf(t, initial)
	c.git("init", "--template=", "--initial-branch=main")
	for _, setting := range config {
		key, value, _ := strings.Cut(setting, " ")
		c.git("config", key, value)
	}
	c.commit()
	return c
}

func (c checkout) at(root string) checkout {
	c.root = root
	return c
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	return c.gitWithInput("", args...)
}

func (c checkout) gitWithInput(input string, args ...string) string {
	c.t.Helper()
	out, err := c.run(input, "git", args...)
	if err != nil {
		c.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return out
}

func (c checkout) sh(script string) string {
	c.t.Helper()
	out, err := c.run("", "sh", "-ec", script)
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (c checkout) run(input, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.root
	cmd.Env = c.env
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c checkout) commit() {
	c.t.Helper()
	c.git("add", "-A")
	c.git("commit", "--allow-empty", "-m", "commit")
}

func (c checkout) write(changes files) {
	c.t.Helper()
	for name, text := range changes {
		if text == gone {
			assert.NoError(c.t, os.RemoveAll(under(c.root, name)))
		}
	}
	for name, text := range changes {
		if text == gone {
			continue
		}
		file := under(c.root, name)
		assert.NoError(c.t, os.MkdirAll(filepath.Dir(file), 0o755))
		assert.NoError(c.t, os.RemoveAll(file))
		if target, ok := strings.CutPrefix(text, link); ok {
			assert.NoError(c.t, os.Symlink(target, file))
		} else if script, ok := strings.CutPrefix(text, executable); ok {
			assert.NoError(c.t, os.WriteFile(file, []byte(script), 0o755))
		} else {
			assert.NoError(c.t, os.WriteFile(file, []byte(text), 0o644))
		}
	}
}

// read returns every file, apart from those in a .git below the root.
func (c checkout) read() files {
	c.t.Helper()
	found := files{}
	assert.NoError(c.t, filepath.WalkDir(c.root, func(file string, d fs.DirEntry, err error) error {
		assert.NoError(c.t, err)
		if d.Name() == ".git" && file != c.root {
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if d.IsDir() {
			return nil
		}
		name := filepath.ToSlash(file[len(c.root)+1:])
		info, err := d.Info()
		assert.NoError(c.t, err)
		if isLink(info) {
			target, err := os.Readlink(file)
			found[name] = link + target
			return err
		}
		data, err := os.ReadFile(file)
		if found[name] = string(data); info.Mode()&0o100 != 0 {
			found[name] = executable + found[name]
		}
		return err
	}))
	return found
}

func (c checkout) gitFiles() files { return c.at(filepath.Join(c.root, ".git")).read() }

func (c checkout) space(sub string, worktree bool) Space {
	limits := timing.Default().Workspace
	limits.InPlaceSnapshot = time.Minute // a busy machine must not cost a test its snapshot
	return Space{Dir: under(c.root, sub), Store: filepath.Join(tempDir(c.t), "store"), Worktree: worktree, Env: c.env, Timing: limits, EngineFiles: engineFiles}
}

// start creates the space and takes its baseline, and returns the task's files.
func (c checkout) start(s Space) checkout {
	c.t.Helper()
	_, err := Create(c.t.Context(), []Space{s})
	assert.NoError(c.t, err)
	assert.NoError(c.t, s.TakeBaseline(c.t.Context()))
	return c.at(s.Root())
}

func (c checkout) worktree() (Space, checkout) {
	c.t.Helper()
	s := c.space(".", true)
	return s, c.start(s)
}

func summary(changes []api.Change) []string {
	if changes == nil {
		return nil
	}
	lines := []string{}
	for _, c := range changes {
		lines = append(lines, c.Status+" "+c.Path)
	}
	return lines
}

func wantChanges(t *testing.T, s Space, want ...string) {
	t.Helper()
	changes, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changes", summary(changes), append([]string{}, want...))
}

func applyCleanly(t *testing.T, s Space) Outcome {
	t.Helper()
	result, err := s.Apply(t.Context(), ApplyOptions{})
	assert.NoError(t, err)
	if len(result.Conflicts) > 0 {
		t.Fatalf("conflicts: %q", result.Conflicts)
	}
	return result
}

var engineFiles = []string{"opencode.json", "opencode.jsonc", ".opencode", "deveco.json", "deveco.jsonc", ".deveco", "AGENTS.md"}

func undoCleanly(t *testing.T, s Space) Outcome {
	t.Helper()
	result, err := s.Undo(t.Context())
	assert.NoError(t, err)
	if !result.Done {
		t.Fatalf("conflicts: %q", result.Conflicts)
	}
	return result
}

func syncCopy(t *testing.T, s Space) Outcome {
	t.Helper()
	result, err := s.Sync(t.Context())
	assert.NoError(t, err)
	return result
}

// endRound makes the calls that follow a round, and returns the paths that each warning names.
func endRound(t *testing.T, s Space) map[string]string {
	t.Helper()
	_, err := s.Changes(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, s.DeliverBranches(t.Context()))
	warnings, err := s.Warnings(t.Context())
	assert.NoError(t, err)
	return pathsByCode(warnings)
}

func pathsByCode(messages []api.Message) map[string]string {
	paths := map[string]string{}
	for _, m := range messages {
		paths[strings.TrimPrefix(m.Code, "workspace.")] = m.Args["paths"]
	}
	return paths
}

// killedAt runs do with a space that stops dead before its nth write, and reports whether it got that far.
func killedAt(s Space, n int, do func(Space)) (killed bool) {
	s.beforeWrite = func() {
		if n == 0 {
			killed = true
			runtime.Goexit()
		}
		n--
	}
	var wg sync.WaitGroup
	wg.Go(func() { do(s) })
	wg.Wait()
	return killed
}
