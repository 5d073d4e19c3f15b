//go:build unix

package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
	"de-run/internal/workspace"
)

func TestWhereAHarmonyCopyGoes(t *testing.T) {
	// The test's own folder has a name that is too long for Windows's limit.
	top, err := os.MkdirTemp("/tmp", "h")
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(top)) })
	t.Chdir(top)
	assert.NoError(t, exec.Command("git", "init", "-q", "app").Run())
	assert.NoError(t, os.Mkdir("open", 0o700))
	assert.NoError(t, os.Chmod("open", 0o777))
	assert.NoError(t, os.Symlink("app", "link"))
	assert.NoError(t, os.WriteFile("file", nil, 0o600))
	long := strings.Repeat("x", 60)

	for _, test := range []struct{ system, dir, state, others, wantIn, wantWarning string }{
		{system: "linux", state: long, others: "other", wantIn: long},
		{system: "windows", state: "state", others: "other", wantIn: "state"},
		{system: "windows", state: long, others: long + "2 other", wantIn: "other"},
		{system: "windows", state: long, wantIn: long, wantWarning: "harmony.path_too_long"},
		{system: "darwin", state: "张三", others: "张三2 open link file other", wantIn: "other"},
		{system: "darwin", state: "张三", others: "open link file", wantIn: "张三", wantWarning: "harmony.path_not_ascii"},
		{system: "darwin", dir: "鸿蒙", state: "state", others: "other", wantIn: "state", wantWarning: "harmony.folder_not_ascii"},
	} {
		var others []string
		for name := range strings.FieldsSeq(test.others) {
			others = append(others, filepath.Join(top, name))
		}
		space := workspace.Space{Dir: filepath.Join(top, "app", test.dir), Store: filepath.Join(top, test.state), Worktree: true}
		placed, warning := placeForHvigor(space, others, test.system)
		var code string
		if warning != nil {
			code = warning.Code
		}
		folder, _, _ := strings.Cut(strings.TrimPrefix(placed.Root(), top+"/"), "/")
		assert.Equal(t, "folder and warning", []string{folder, code}, []string{test.wantIn, test.wantWarning})
	}
	info, err := os.Stat("other")
	assert.NoError(t, err)
	assert.Equal(t, "mode", info.Mode().Perm(), 0o700)
}
