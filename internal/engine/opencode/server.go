package opencode

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/engine/driverkit"
	"de-run/internal/panics"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// server is a running engine.
type server struct {
	*client
	name, path, version string
	// logPath is where the engine's output goes.
	logPath  string
	userHome string
	// variableSecrets are those of the engine's environment, which any command can print.
	variableSecrets driverkit.Secrets
	// ownDir is the HarmonyOS directory that the engine was started in, or "".
	ownDir string
	// confinement is nil for an engine that has no sandbox.
	confinement *api.Confinement
	// loginPath is the engine's file of logins.
	loginPath string
	child     *proc.Child
	output    *output
	stream    stream
	// optionalRoutes are those that only some engines have, as far as this one does.
	optionalRoutes []string
	// namedConfig is the config file that the environment names, or "".
	namedConfig  string
	configKeeper *configKeeper
	trimmed      *trimmedCatalogue
	// readyAt is when the engine became ready for work. What it starts after that is not part of it.
	readyAt time.Time
	// unreachable is set when the server was stopped for not answering.
	unreachable atomic.Bool
}

func (d driver) Start(ctx context.Context, launch engine.Launch, host engine.Host) (engine.Process, error) {
	s, err := spawnServer(launch, host, d.newTrimmedCatalogue(launch, host), d.timing)
	if fault, explained := errors.AsType[*api.Fault](err); explained {
		return nil, fault
	}
	if err != nil {
		return nil, api.Fail(api.KindEngine, "engine.cannot_run", "path", launch.Path, "cause", err)
	}
	s.namedConfig = variable(launch, "CONFIG")
	s.ownDir = launch.OwnDir
	s.confinement = launch.Confinement
	s.loginPath = loginPath(launch)
	s.configKeeper = d.configKeeper
	if launch.OwnDir != "" {
		s.stream.cliFinder = &cliFinder{engine: s.child, timing: d.timing, launch: launch, notePath: cliNotePath(launch, host.Notes)}
	}
	context.AfterFunc(ctx, s.child.Stop)
	err = s.awaitHealth()
	if err == nil {
		err = s.checkAPIOnce(host.Cache)
	}
	if err != nil {
		if s.hasExited() {
			err = errors.Join(err, engine.ErrExitedEarly)
		}
		s.child.Stop()
		forgetVersion(launch, host.Notes)
		return nil, err
	}
	s.readyAt = time.Now()
	go func() {
		// No round can be followed without the stream.
		if panics.CatchIn(s.followStream) != nil {
			s.child.Stop()
		}
	}()
	return s, nil
}

func spawnServer(launch engine.Launch, host engine.Host, trimmed *trimmedCatalogue, limits timing.Engine) (*server, error) {
	// An engine scans and watches its working directory, so one that is shared gets an empty one.
	emptyDir := cmp.Or(trimmed.workDir(), filepath.Join(host.Folder, "cwd"))
	if err := os.MkdirAll(emptyDir, 0o700); err != nil {
		return nil, err
	}
	if err := trimmed.fillWhole(); err != nil {
		return nil, err
	}
	if err := makeConfigDir(launch); err != nil {
		return nil, err
	}
	addr, err := freeAddress()
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	s := &server{
		client:   newClient(addr, launch.Name, password, limits),
		name:     launch.Name,
		path:     launch.Path,
		userHome: launch.Env.Home(),
		logPath:  filepath.Join(host.Folder, "serve.log"),
		trimmed:  trimmed,

		variableSecrets: driverkit.SecretsIn(launch.Env),
	}
	pipe, err := s.captureOutput()
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	_, port, _ := net.SplitHostPort(addr)
	s.child, err = host.Spawn(proc.Spec{
		Argv:            []string{launch.Path, "serve", "--hostname", "127.0.0.1", "--port", port},
		Dir:             cmp.Or(launch.OwnDir, emptyDir),
		Env:             withHarmonyTools(trimmed.withPath(serverEnv(launch, password)), launch, limits),
		Addr:            addr,
		ShutdownRequest: fmt.Appendf(nil, "POST /global/dispose HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nContent-Length: 0\r\n\r\n", addr, s.auth),
	}, pipe)
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.Done()
		s.close()
		trimmed.remove()
	}()
	return s, nil
}

// freeAddress picks the port, since the engine takes 0 to mean 4096, which the user's own server may want.
func freeAddress() (string, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer probe.Close()
	return probe.Addr().String(), nil
}

// awaitHealth trusts the ready line, since the port accepts before it serves. It also
// asks now and then, so that an engine which prints another line is refused by name.
func (s *server) awaitHealth() error {
	deadline := time.After(s.timing.Ready)
	readyLine := s.output.ready
	pause := s.timing.ReadyProbe
	callLimit := s.timing.ReadyProbeCall
	for {
		select {
		case <-readyLine:
			readyLine = nil
			pause = s.timing.HealthRetry
			callLimit = s.timing.HealthCall
		case <-time.After(pause):
		case <-s.Done():
			code, _ := s.child.Wait()
			return api.Fail(api.KindEngine, "engine.exited", "path", s.path, "code", code, "output", s.lastOutput(), "log", s.logPath)
		case <-deadline:
			return api.Fail(api.KindEngine, "engine.not_ready", "path", s.path, "output", s.lastOutput(), "log", s.logPath)
		}
		version, err := s.health(callLimit)
		if err == nil {
			s.version = version
			return nil
		}
		if reply, ok := errors.AsType[*httpError](err); ok && reply.status < http.StatusInternalServerError {
			return api.Fail(api.KindEngine, "engine.other_api", "path", s.path, "cause", err)
		}
	}
}

func (s *server) health(limit time.Duration) (version string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var health struct{ Version string }
	err = s.get(ctx, "/global/health", "", &health)
	return health.Version, err
}

// Ping implements engine.Pinger.
func (s *server) Ping() error {
	_, err := s.health(s.timing.HealthCall)
	if err != nil && !s.hasExited() {
		return api.Fail(api.KindEngine, "supervisor.engine_frozen", "pid", s.child.PID)
	}
	return nil
}

func (s *server) Info() engine.ProcessInfo {
	return engine.ProcessInfo{Name: s.name, Version: s.version, PID: s.child.PID, Tag: s.child.Tag, Log: s.logPath}
}

func (s *server) SweepFrom(since time.Time) { s.child.SweepFrom(since) }

func (s *server) Done() <-chan struct{} { return s.child.Done() }

func (s *server) Wait() error {
	_, err := s.child.Wait()
	return err
}

func (s *server) hasExited() bool {
	select {
	case <-s.Done():
		return true
	default:
		return false
	}
}
