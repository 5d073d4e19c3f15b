// Package confine decides what a task's sandbox leaves writable, and what no sandbox may open. The guard enforces it.
package confine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/harmony"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// Policy works for one caller of one state folder.
type Policy struct {
	Home    home.Dir
	Env     api.Env
	Drivers engine.Drivers
	Timing  timing.Timing
}

// Plan gives a task its Confinement and, if it works in a copy, the folder for that.
// The task has its engine already, and its AllowWrite has paths without links.
func (p Policy) Plan(ctx context.Context, spec *api.Spec) error {
	if err := proc.SandboxSupport(); err != nil {
		return Unavailable(err)
	}
	driver, _ := p.Drivers.Named(spec.Engine.Name) // a driver that this build lacks is nil
	confinable, isConfinable := driver.(engine.Confinable)
	if !isConfinable {
		return api.Usage("confine.engine_unknown", "name", spec.Engine.Name)
	}
	var needed []string
	if spec.Worktree {
		spec.CopiesDir = p.copiesDir(spec)
	}
	switch {
	case spec.ReadOnly:
	case spec.Worktree:
		needed = append(needed, spec.CopiesDir)
	default:
		needed = append(needed, spec.Dir)
	}
	resolver := home.Resolver{}
	temp := p.tempDir()
	needed = append(needed, spec.AllowWrite...)
	needed = append(needed, temp)
	needed = append(needed, canonical(resolver, confinable.StateFolders(engine.Launch{Engine: spec.Engine, Env: p.Env}))...)

	closed := p.closedPlaces(ctx, spec)
	if err := closed.checkAll(needed); err != nil {
		return err
	}
	confinement := &api.Confinement{Temp: temp}
	// A cache is only a help, so one that cannot be had is left out.
	caches := slices.DeleteFunc(canonical(resolver, buildCaches(p.Env)), func(cache string) bool {
		return closed.check(cache) != nil || api.Holds(cache, spec.Project) || !p.Env.Confinement().Allows(cache)
	})
	for _, place := range slices.Concat(needed, caches) {
		// JSON would store such a path as another.
		if !utf8.ValidString(place) {
			return api.Usage("confine.not_text", "path", strconv.Quote(place))
		}
		if !slices.Contains(confinement.Writable, place) {
			confinement.Writable = append(confinement.Writable, place)
		}
	}
	spec.Confinement = confinement
	return nil
}

// Unavailable is the refusal of a system that cannot confine a task.
func Unavailable(cause error) *api.Fault { return api.Usage("confine.unavailable", "cause", cause) }

// copiesDir holds the confined copies of one project, and nothing else: their snapshots, and the copies of free tasks, lie elsewhere.
// One engine can then serve copies that are made after it has started.
func (p Policy) copiesDir(spec *api.Spec) string {
	parent := spec.CopiesDir
	if parent == "" {
		parent = p.Home.ConfinedCopies()
	}
	needsOtherPlace := spec.CopiesDir == "" && !harmony.IsASCII(parent) && harmony.IsProject(spec.Dir, p.Env.Home())
	if needsOtherPlace {
		others := home.OtherCopiesDirs(p.Env)
		suitsHvigor := func(dir string) bool { return harmony.IsASCII(dir) && home.MakePrivateDir(dir) == nil }
		if i := slices.IndexFunc(others, suitsHvigor); i >= 0 {
			parent = others[i]
		}
	}
	sum := sha256.Sum256([]byte(spec.Project))
	return filepath.Join(home.Canonical(parent), fmt.Sprintf("sandbox-%x", sum[:5]))
}

// tempDir is not the caller's whole temporary folder, in which projects and other programs' files lie.
// It is not in the state folder either, whose path may be too long for the sockets that tests make.
func (p Policy) tempDir() string {
	if outer := p.Env.Confinement(); outer != nil && outer.Temp != "" {
		return outer.Temp
	}
	parent := p.Env.Get("TMPDIR")
	if !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	return filepath.Join(home.Canonical(filepath.Clean(parent)), "de-run-sandbox-"+strconv.Itoa(os.Getuid()))
}

// canonical leaves out what is not an absolute path, such as the "off" of GOCACHE.
func canonical(resolver home.Resolver, paths []string) (resolved []string) {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			resolved = append(resolved, resolver.Canonical(filepath.Clean(path)))
		}
	}
	return resolved
}
