// Package e2e drives the built binary against real engines and the scripted model.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

var (
	// scratch holds everything that the tests make.
	scratch string
	binary  string
	model   *testkit.Model

	sharedHomes = map[testkit.Engine]*testkit.Home{}
	helpers     sync.Map
)

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	if scratch, err = os.MkdirTemp("", "e2e"); err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return 1, err
	}
	if binary, err = buildProduct("de-run", "de-run/cmd/de-run"); err != nil {
		return 1, err
	}
	model = testkit.NewModel()
	defer model.Close()
	for _, engine := range testkit.Engines {
		if sharedHomes[engine], err = newHome(engine); err != nil {
			return 1, err
		}
	}
	code = m.Run()
	for _, home := range sharedHomes {
		err = errors.Join(err, closeHome(home))
	}
	races, _ := filepath.Glob(filepath.Join(scratch, "race.*"))
	for _, path := range races {
		report, _ := os.ReadFile(path)
		err = errors.Join(err, fmt.Errorf("a race in the binary:\n%s", report))
	}
	return code, err
}

// buildProduct gives the binary the race detector when the tests have it.
func buildProduct(name, pkg string, flags ...string) (string, error) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	return build(name, pkg, flags...)
}

func build(name, pkg string, flags ...string) (string, error) {
	path := filepath.Join(scratch, name)
	cmd := exec.Command("go", slices.Concat([]string{"build", "-o", path}, flags, []string{pkg})...)
	if !slices.Contains(flags, "-race") {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=") // as it is released, and as vet has cached it
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// helper builds a program of the test kit, once.
func helper(t *testing.T, name string) string {
	t.Helper()
	once, _ := helpers.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name, "de-run/internal/testkit/cmd/"+name) }))
	path, err := once.(func() (string, error))()
	assert.NoError(t, err)
	return path
}

func newHome(engine testkit.Engine) (*testkit.Home, error) {
	dir, err := os.MkdirTemp(scratch, engine.Name)
	if err != nil {
		return nil, err
	}
	home, err := testkit.NewHome(dir, engine, model.URL())
	if err != nil {
		return nil, err
	}
	home.Env = append(home.Env, "GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(scratch, "race"))
	return home, os.Mkdir(filepath.Join(dir, "project"), 0o700)
}

func closeHome(home *testkit.Home) error {
	cmd := exec.Command(binary, "shutdown", "--force")
	cmd.Env = home.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("shutdown: %w\n%s", err, out)
	}
	return nil
}
