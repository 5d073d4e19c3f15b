package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Engine is a program that plays one of the two products: a pinned OpenCode build, or the stand-in.
type Engine struct {
	// Name is the product, "deveco" or "opencode".
	Name    string
	Version string
	// StandIn is the path of the built stand-in, and empty for a real engine.
	StandIn string
	// IsCommand means that the engine is chosen as acp:COMMAND.
	IsCommand bool
}

// DevEco cannot be installed on Linux. It is built on OpenCode 1.17.9, so the
// nearest published build plays it, behind a launcher that renames its variables.
var (
	DevEco   = Engine{Name: "deveco", Version: "1.17.11"}
	OpenCode = Engine{Name: "opencode", Version: "1.19.5"}
)

// BuildStandIn builds the stand-in in dir. It plays OpenCode.
func BuildStandIn(dir string) (Engine, error) {
	path, err := Build(dir, "de-run/internal/testkit/cmd/standin")
	return Engine{Name: OpenCode.Name, Version: StandInVersion, StandIn: path}, err
}

// Playing is the stand-in as another product.
func (e Engine) Playing(product Engine) Engine {
	e.Name = product.Name
	return e
}

// IsReal reports whether the engine is a published build, which takes seconds to start.
func (e Engine) IsReal() bool { return e.StandIn == "" }

// Binary is the path of the engine's program.
func (e Engine) Binary() (string, error) {
	if !e.IsReal() {
		return e.StandIn, nil
	}
	if e.IsAgent() {
		return e.agentBinary()
	}
	root, err := Root()
	if err != nil {
		return "", err
	}
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	path := filepath.Join(root, "internal", "testkit", "engines", "node_modules",
		fmt.Sprintf("opencode-%s-%s-%s", e.Version, runtime.GOOS, arch), "bin", "opencode")
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("OpenCode %s is not installed; run `make engines`: %w", e.Version, err)
	}
	return path, nil
}

// Root is the checkout, found from the working directory.
func Root() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
}

// Build puts a main package's program in dir, and returns its path. It needs a Unix.
func Build(dir, pkg string, flags ...string) (string, error) {
	path := filepath.Join(dir, filepath.Base(pkg))
	// `go build` links every time, which takes seconds. `go run` caches what it links, and -exec has cp fetch that.
	cmd := exec.Command("go", slices.Concat([]string{"run", "-exec", "cp"}, flags, []string{pkg, path})...)
	if !slices.Contains(flags, "-race") {
		// These are the settings of a release, and of the packages that vet has cached.
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}
