package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
)

// Git runs the filters that a config and .gitattributes name, and a task can change both, or the script behind a filter.
// So the git that de-run runs for a confined task is confined too.

// filterStores are the folders of a git directory in which the filters of Git LFS and git-annex keep contents.
var filterStores = []string{"lfs", "annex"}

// recordSandbox puts the task's sandbox in the Store, since some operations know nothing else of the task.
func (s Space) recordSandbox() error {
	if s.Confinement == nil {
		return nil
	}
	forGit := api.Confinement{Writable: slices.Clone(s.Confinement.Writable), Temp: s.Confinement.Temp}
	if r, isRepo := findRepo(checkoutRoot(s.Dir)); isRepo {
		if proc.IsOnPath("git-lfs", api.Env(s.Env).Get("PATH"), "/") {
			// Git LFS makes this folder at its first use, and could not from inside the sandbox.
			_ = os.Mkdir(filepath.Join(r.common, "lfs"), 0o777)
		}
		for _, name := range filterStores {
			forGit.Writable = append(forGit.Writable, home.Canonical(filepath.Join(r.common, name)))
		}
	}
	return writeGob(s.path(sandboxFile), forGit)
}

// sandboxForGit has the Store, and those of the task's places that are there now. It is nil for a free task.
func (s Space) sandboxForGit() *api.Confinement {
	if s.Store == "" || !exists(s.path(sandboxFile)) {
		return nil
	}
	var sandbox api.Confinement
	_ = readGob(s.path(sandboxFile), &sandbox) // a damaged record opens only the Store
	if sandbox.Temp != "" && home.MakePrivateDir(sandbox.Temp) != nil {
		sandbox.Writable = slices.DeleteFunc(sandbox.Writable, func(place string) bool { return place == sandbox.Temp })
	}
	resolver := home.Resolver{}
	sandbox.Writable = slices.DeleteFunc(sandbox.Writable, func(place string) bool {
		_, err := os.Stat(place)
		return err != nil || resolver.Canonical(place) != place
	})
	sandbox.Writable = append(sandbox.Writable, home.Canonical(s.Store))
	return &sandbox
}

// unconfined is for the commands that must write to the caller's repository. They may not be ones that run a filter.
func (g git) unconfined() git {
	g.sandbox = nil
	return g
}

// runToEnd runs a git command, in the sandbox if there is one.
func (g git) runToEnd(cmd *exec.Cmd) error {
	if g.sandbox == nil {
		return cmd.Run()
	}
	cmd.Env = api.Env(cmd.Env).InSandbox(g.sandbox)
	if err := proc.StartInSandbox(cmd, g.sandbox.Writable); err != nil {
		return err
	}
	return cmd.Wait()
}
