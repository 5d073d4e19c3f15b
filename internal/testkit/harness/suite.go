// Package harness drives the built de-run binary as a main agent would. The
// packages under internal/e2e are built on it: see docs/testing.md.
package harness

import (
	"errors"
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

// Suite is what the tests of one package share.
type Suite struct {
	Model   *testkit.Model
	StandIn testkit.Engine

	programs *programs
	// scratch holds everything that the tests make.
	scratch string

	mu          sync.Mutex
	sharedHomes map[testkit.Engine]*testkit.Home
}

// Main is the body of a TestMain. It calls ready before the first test, and exits.
func Main(m *testing.M, ready func(*Suite)) {
	code, err := runSuite(m, ready)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(m *testing.M, ready func(*Suite)) (code int, err error) {
	temporary, err := os.MkdirTemp("", "e2e")
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temporary)) }()
	s := &Suite{Model: testkit.NewModel(), sharedHomes: map[testkit.Engine]*testkit.Home{}}
	defer s.Model.Close()
	s.scratch, err = filepath.EvalSymlinks(temporary)
	if err != nil {
		return 1, err
	}
	s.programs = &programs{dir: s.scratch}
	if _, err := s.programs.build(productPackage, raceFlags()...); err != nil {
		return 1, err
	}
	s.StandIn, err = testkit.BuildStandIn(s.scratch)
	if err != nil {
		return 1, err
	}
	ready(s)
	code = m.Run()
	for _, home := range s.sharedHomes {
		err = errors.Join(err, s.shutDown(home))
	}
	return code, errors.Join(err, s.racesInTheBinary())
}

func (s *Suite) raceLog() string { return filepath.Join(s.scratch, "race") }

func (s *Suite) racesInTheBinary() error {
	paths, err := filepath.Glob(s.raceLog() + ".*")
	for _, path := range paths {
		report, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, fmt.Errorf("a race in the binary:\n%s", report))
	}
	return err
}

// Engines has every engine, by the name that tests give it.
func (s *Suite) Engines() map[string]testkit.Engine {
	return map[string]testkit.Engine{"deveco": testkit.DevEco, "opencode": testkit.OpenCode, "standin": s.StandIn, "acp": testkit.OpenCodeOverACP}
}

// Shared is a caller in the home and the directory that the package's tests share, with one supervisor and one warm engine.
func (s *Suite) Shared(t *testing.T, engine testkit.Engine) Caller {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sharedHomes[engine] == nil {
		home := s.newHome(t, engine)
		// Otherwise one test's scripted refusals would hold up the tasks of the others.
		home.Env = append(home.Env, "DE_RUN_RATE=mock=off")
		s.sharedHomes[engine] = home
	}
	return s.callerIn(t, s.sharedHomes[engine])
}

// Private is a caller with a home of its own, for a test that disturbs or counts what is in it.
func (s *Suite) Private(t *testing.T, engine testkit.Engine) Caller {
	t.Helper()
	home := s.newHome(t, engine)
	t.Cleanup(func() { assert.NoError(t, s.shutDown(home)) })
	return s.callerIn(t, home)
}

func (s *Suite) callerIn(t *testing.T, home *testkit.Home) Caller {
	return Caller{T: t, Home: home, Dir: projectIn(home), Env: home.Env, Program: s.programs.path(productPackage), programs: s.programs}
}

func projectIn(home *testkit.Home) string { return filepath.Join(home.Dir, "project") }

func (s *Suite) newHome(t *testing.T, engine testkit.Engine) *testkit.Home {
	t.Helper()
	dir, err := os.MkdirTemp(s.scratch, engine.Name)
	assert.NoError(t, err)
	home, err := testkit.NewHome(dir, engine, s.Model.URL())
	assert.NoError(t, err)
	home.Env = append(home.Env, "GORACE=atexit_sleep_ms=0 log_path="+s.raceLog())
	assert.NoError(t, os.Mkdir(projectIn(home), 0o700))
	return home
}

func (s *Suite) shutDown(home *testkit.Home) error {
	cmd := exec.Command(s.programs.path(productPackage), "shutdown", "--force")
	cmd.Env = home.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("shutdown: %w\n%s", err, out)
	}
	return nil
}

// raceFlags give the product the race detector when the tests have it.
func raceFlags() []string {
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return []string{"-race"}
	}
	return nil
}
