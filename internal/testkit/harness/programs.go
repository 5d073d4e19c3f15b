package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

const (
	productPackage = "de-run/cmd/de-run"
	helperPackages = "de-run/internal/testkit/cmd/"
)

// programs builds each program once, in dir.
type programs struct {
	dir    string
	builds sync.Map
}

func (p *programs) path(pkg string) string { return filepath.Join(p.dir, filepath.Base(pkg)) }

func (p *programs) build(pkg string, flags ...string) (string, error) {
	once, _ := p.builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return testkit.Build(p.dir, pkg, flags...) }))
	return once.(func() (string, error))()
}

// Helper is the path of a program under internal/testkit/cmd.
func (c Caller) Helper(name string) string {
	c.T.Helper()
	path, err := c.programs.build(helperPackages + name)
	assert.NoError(c.T, err)
	return path
}

// WithoutRaceDetector runs the product as users get it, for a test of sizes. The detector takes minutes over megabytes of JSON.
// The supervisor is of the build that starts it, so the home must be private.
func (c Caller) WithoutRaceDetector() Caller {
	c.T.Helper()
	if raceFlags() == nil {
		return c
	}
	path, err := testkit.Build(c.Home.Dir, productPackage)
	assert.NoError(c.T, err)
	return c.Using(path)
}

func (c Caller) usingRetimed() Caller {
	c.T.Helper()
	path, err := c.programs.build(helperPackages+"retimed", raceFlags()...)
	assert.NoError(c.T, err)
	return c.Using(path)
}

// Durations is keyed by the path of a field of timing.Timing, such as "Task.Stall".
type Durations map[string]time.Duration

// Retimed runs a de-run with other durations. The supervisor takes them from the command that starts it, so the home must be private.
func (c Caller) Retimed(durations Durations) Caller {
	c.T.Helper()
	texts := map[string]string{}
	for name, duration := range durations {
		texts[name] = duration.String()
	}
	raw, err := json.Marshal(texts)
	assert.NoError(c.T, err)
	return c.usingRetimed().WithEnv("DE_RUN_TEST_TIMING=" + string(raw))
}

// AtVersion runs a de-run that takes itself for the release named.
func (c Caller) AtVersion(version string) Caller {
	c.T.Helper()
	return c.usingRetimed().WithEnv("DE_RUN_TEST_VERSION=" + version)
}

// WithEngineWrapper has de-run start a shell script in the engine's place. In the script, $engine is the engine.
func (c Caller) WithEngineWrapper(script string) Caller {
	c.T.Helper()
	// de-run tells the product by the file's name.
	wrapper := filepath.Join(c.Home.Dir, "wrapped-"+c.Home.Engine.Name)
	assert.NoError(c.T, testkit.WriteProgram(wrapper, "#!/bin/sh\nengine='"+c.Home.Command()+"'\n"+script+"\n"))
	return c.WithEnv("DE_RUN_ENGINE=" + wrapper)
}

// WithBackgroundChildren turns on the engine's background subagents, whatever de-run asks for.
// DevEco does so when the user has turned all experiments on. The file named gets what de-run asked for.
func (c Caller) WithBackgroundChildren(askedFile string) Caller {
	c.T.Helper()
	const name = "EXPERIMENTAL_BACKGROUND_SUBAGENTS"
	return c.WithEngineWrapper("echo $DEVECO_" + name + " >'" + c.Path(askedFile) + "'\n" + c.Home.Var(name, "true") + ` exec "$engine" "$@"`)
}

// WithFaultyProxy puts a proxy before the engine. SetProxyFault turns its faults on and off.
func (c Caller) WithFaultyProxy() Caller {
	c.T.Helper()
	return c.WithEnv("FAULTY_ENGINE="+c.Home.Command(), "FAULTY_DIR="+c.Home.Dir).WithEngineWrapper(`exec '` + c.Helper("faulty") + `' "$@"`)
}

// SetProxyFault turns on or off one of the faults that cmd/faulty lists.
func (c Caller) SetProxyFault(fault string, on bool) {
	c.T.Helper()
	path := filepath.Join(c.Home.Dir, fault)
	if on {
		c.Write(path, "")
	} else {
		assert.NoError(c.T, os.Remove(path))
	}
}
