package opencode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/panics"
)

// directory is the engine's instance for one path, with the catalog that it had when it was loaded.
type directory struct {
	catalog
	server *server
	path   string
	// realPath is where path led when it was loaded.
	realPath string
	// refreshErr is why DevEco did not refresh its providers.
	refreshErr error
}

// Load must come before the directory's first prompt: an abort that hits the
// providers' lazy set-up breaks every later round there.
func (s *server) Load(dir string) (engine.Directory, error) { return s.loadDirectory(dir, false) }

// Refresh can renew only DevEco's own provider. The others keep their logins until the directory is unloaded.
func (d *directory) Refresh() (engine.Directory, error) { return d.server.loadDirectory(d.path, true) }

// CheckCatalogue implements engine.CatalogueChecker.
func (d *directory) CheckCatalogue() error { return d.server.trimmed.prepare(d.path, d.server.version) }

func (s *server) loadDirectory(path string, loginChanged bool) (engine.Directory, error) {
	if err := s.trimmed.prepare(path, s.version); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.timing.SlowCall)
	defer cancel()
	defer s.configKeeper.keep(append(projectConfigs(path), s.namedConfig))()
	defer s.stream.toolCalls.beginLoad(path)()
	d := &directory{server: s, path: path, realPath: home.Canonical(path)}
	err := d.loadCatalog(ctx, loginChanged)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, api.Fail(api.KindEngine, "engine.slow_load", "dir", path, "seconds", s.timing.SlowCall.Seconds(), "log", s.logPath)
	}
	if err != nil {
		return nil, s.callFault(err)
	}
	if err := s.trimmed.confirm(d.providersInUse()); err != nil {
		return nil, err
	}
	s.stream.toolCalls.setServers(path, d.config.configuredServers)
	d.lacksOwnProvider = d.isLoggedOutOfDevEco() && d.allowsProvider(devEcoName) && s.hasDevEcoLogin()
	return d, nil
}

func (d *directory) loadCatalog(ctx context.Context, loginChanged bool) error {
	if err := d.loadModels(ctx); err != nil {
		return err
	}
	if err := d.refreshDevEcoModels(ctx, loginChanged); err != nil {
		return err
	}
	var calls errgroup.Group
	calls.Go(panics.Catching(func() error { return d.server.get(ctx, "/config", d.path, &d.config) }))
	calls.Go(panics.Catching(func() error { return d.server.get(ctx, "/agent", d.path, &d.agents) }))
	return calls.Wait()
}

// Unload waits for the event that marks the end, since the call may return before the work is done.
// It has as long as a load, since the engine's one thread may be loading other directories first.
func (d *directory) Unload() error {
	// The engine would follow the link, and unload a directory in which other tasks may be at work.
	if now := home.Canonical(d.path); now != d.realPath {
		return fmt.Errorf("it now leads to %s", now)
	}
	ctx, cancel := context.WithTimeout(d.server.ctx, d.server.timing.SlowCall)
	defer cancel()
	inbox := newInbox()
	d.server.stream.watch(d.path, inbox)
	defer d.server.stream.unwatch(inbox)
	if err := d.server.post(ctx, "/instance/dispose", d.path, nil, nil); err != nil {
		return err
	}
	for {
		select {
		case <-inbox.ready:
			if slices.ContainsFunc(inbox.take(), func(e *event) bool { return e.Type == eventDisposed }) {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
