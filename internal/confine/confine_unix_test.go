//go:build unix

package confine

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/api"
	"de-run/internal/engine/opencode"
	"de-run/internal/home"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// inScratchHome has a project, and a go on its PATH.
func inScratchHome(t *testing.T, variables ...string) (Policy, *api.Spec) {
	userHome := home.Canonical(t.TempDir())
	project := filepath.Join(userHome, "project")
	assert.NoError(t, os.Mkdir(project, 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(project, "go"), nil, 0o700))
	env := api.Env{"HOME=" + userHome, "PATH=" + project, "TMPDIR=" + t.TempDir()}
	policy := Policy{Home: home.Dir(filepath.Join(userHome, "state")), Env: append(env, variables...), Drivers: opencode.Drivers(timing.Default().Engine), Timing: timing.Default()}
	return policy, &api.Spec{Dir: project, Project: project, Engine: api.Engine{Name: "opencode"}}
}

func TestOnlyTheCachesInUseAreOpenedAndMade(t *testing.T) {
	policy, spec := inScratchHome(t)
	inHome := func(path string) string { return filepath.Join(policy.Env.Home(), path) }
	assert.NoError(t, os.Mkdir(inHome(".gradle"), 0o700))
	assert.NoError(t, policy.Plan(t.Context(), spec))
	ready, err := policy.Ready(t.Context(), spec, spec.Confinement)
	assert.NoError(t, err)
	for path, want := range map[string]bool{
		"go/pkg/mod/x": true, ".gradle/x": true, ".local/share/opencode/opencode.db": true,
		"go/bin/x": false, ".npm/x": false, ".cache/opencode/packages/x": false, ".config/opencode/x": false, "project2": false,
	} {
		assert.Equal(t, path, ready.Allows(inHome(path)), want)
	}
}

func TestACacheThatWouldOpenTooMuchIsLeftOut(t *testing.T) {
	policy, spec := inScratchHome(t, "GOCACHE=off", "GOMODCACHE=/")
	policy.Env = policy.Env.With("GRADLE_USER_HOME", spec.Dir)
	spec.ReadOnly = true
	assert.NoError(t, policy.Plan(t.Context(), spec))
	assert.Equal(t, "writable", []bool{spec.Confinement.Allows(policy.Home.Database()), spec.Confinement.Allows(spec.Dir)}, []bool{false, false})
}

func TestATemporaryFolderThatIsOpenToOthersIsRefused(t *testing.T) {
	policy, spec := inScratchHome(t)
	assert.NoError(t, policy.Plan(t.Context(), spec))
	assert.NoError(t, os.Mkdir(spec.Confinement.Temp, 0o700))
	assert.NoError(t, os.Chmod(spec.Confinement.Temp, 0o777))
	_, err := policy.Ready(t.Context(), spec, spec.Confinement)
	assert.Equal(t, "code", api.AsFault(err, api.KindCrash, "none").Code, "confine.no_temp")
}

func TestAWarningNamesAPlaceThatStartWouldTake(t *testing.T) {
	policy, spec := inScratchHome(t)
	assert.NoError(t, policy.Plan(t.Context(), spec))
	inHome := func(path string) string { return filepath.Join(policy.Env.Home(), path) }
	assert.NoError(t, os.Mkdir(inHome("my notes"), 0o700))
	for path, want := range map[string]string{
		"my notes/new/file": "--allow-write '" + inHome("my notes") + "'",
		".tool/cache/file":  "--allow-write " + inHome(".tool"),
		".toolrc":           "--allow-write " + inHome(".toolrc"),
	} {
		assert.Equal(t, path, policy.Warnings(t.Context(), spec, []string{inHome(path)})[0].Args["flags"], want)
	}
	assert.Equal(t, "for the database", policy.Warnings(t.Context(), spec, []string{policy.Home.Database()})[0].Code, "confine.refused_closed")
	assert.Equal(t, "for a place that is writable", len(policy.Warnings(t.Context(), spec, []string{inHome("project/script.sh")})), 0)
}
