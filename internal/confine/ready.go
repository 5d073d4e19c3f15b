package confine

import (
	"context"
	"os"
	"slices"
	"sync"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// Proof remembers that the sandbox was seen to hold on this machine. The zero value is ready for use.
type Proof struct {
	mu       sync.Mutex
	isProven bool
}

// Require runs the probe until it has passed once.
func (p *Proof) Require(dir home.Dir, limits timing.Proc) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isProven {
		return nil
	}
	if err := proc.ProbeSandbox(string(dir), limits); err != nil {
		return Unavailable(err)
	}
	p.isProven = true
	return nil
}

// Ready goes before each process of a task, since the disk and the caller's config may have changed since its start.
// It makes the folders that are missing, and returns what the guard is to enforce. planned is one of the task's own.
func (p Policy) Ready(ctx context.Context, spec *api.Spec, planned *api.Confinement) (*api.Confinement, error) {
	if err := p.closedPlaces(ctx, spec).checkAll(planned.Writable); err != nil {
		return nil, err
	}
	// Other users can write beside this folder, and could have made it first.
	if err := home.MakePrivateDir(planned.Temp); err != nil {
		return nil, api.Usage("confine.no_temp", "path", planned.Temp, "cause", err)
	}
	ready := &api.Confinement{Temp: planned.Temp}
	resolver := home.Resolver{}
	for _, place := range planned.Writable {
		if resolved := resolver.Canonical(place); resolved != place {
			return nil, api.Usage("confine.became_link", "place", place, "path", resolved)
		}
		isCallersOwn := place == spec.Dir || slices.Contains(spec.AllowWrite, place)
		if !isCallersOwn {
			_ = os.MkdirAll(place, 0o700) // what cannot be made is left out, and the tool that needs it says so
		}
		if _, err := os.Stat(place); err == nil {
			ready.Writable = append(ready.Writable, place)
		}
	}
	return ready, nil
}

// CheckWithin refuses a caller that is confined to outer a task that could write more than the caller can. outer is nil for a free caller.
func CheckWithin(outer *api.Confinement, spec *api.Spec) error {
	if outer == nil {
		return nil
	}
	widest := spec.SetupConfinement()
	if widest == nil {
		return api.Usage("confine.free_task")
	}
	for _, place := range widest.Writable {
		if !outer.Allows(place) {
			return api.Usage("confine.wider_task", "place", place)
		}
	}
	return nil
}
