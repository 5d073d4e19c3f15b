package supervisor

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"de-run/internal/api"
	"de-run/internal/children"
	"de-run/internal/engine"
	"de-run/internal/panics"
	"de-run/internal/proc"
)

// engineStarter gives each engine that a driver starts a tag, a folder and a record.
type engineStarter struct {
	folder   string
	notes    string
	registry *children.Registry
	cache    engine.FeatureCache
	log      *slog.Logger
}

func (s engineStarter) start(ctx context.Context, driver engine.Driver, launch engine.Launch) (engine.Process, error) {
	tag := s.registry.NewTag()
	host := engine.Host{
		Folder: filepath.Join(s.folder, tag),
		Notes:  s.notes,
		Cache:  s.cache,
		Spawn: func(spec proc.Spec, output *os.File) (*proc.Child, error) {
			spec.Tag = tag
			spec.Confinement = launch.Confinement
			return s.registry.StartEngine(spec, output)
		},
	}
	var process engine.Process
	err := panics.Catch(func() (err error) {
		process, err = driver.Start(ctx, launch, host)
		return err
	})
	if err == nil {
		return recordedProcess{Process: process, registry: s.registry}, nil
	}
	// A driver that panicked has not stopped what it spawned.
	s.registry.Stop(tag)
	_, unproven := s.registry.Wait(tag)
	if unproven != nil {
		s.log.Error("an engine that failed to start may still run", "cause", unproven)
		// AsFault drops ErrExitedEarly, so that the pool starts no second engine beside this one.
		return nil, api.AsFault(err, api.KindEngine, "supervisor.failed")
	}
	return nil, err
}

// recordedProcess is an engine whose Wait also strikes it from the registry.
type recordedProcess struct {
	engine.Process
	registry *children.Registry
}

func (p recordedProcess) Wait() error {
	_, err := p.registry.Wait(p.Info().Tag)
	return err
}

// Leftovers implements engine.LeftoverLister, which the embedded interface would hide.
func (p recordedProcess) Leftovers() ([]proc.Worker, error) {
	if lister, canList := p.Process.(engine.LeftoverLister); canList {
		return lister.Leftovers()
	}
	return nil, nil
}

// Ping implements engine.Pinger, which the embedded interface would hide.
func (p recordedProcess) Ping() error {
	if pinger, canPing := p.Process.(engine.Pinger); canPing {
		return pinger.Ping()
	}
	return nil
}
