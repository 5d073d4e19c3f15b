// Package program is the body of de-run's main function. It picks the
// process's role, and wires streams and signals.
package program

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"de-run/internal/api"
	"de-run/internal/cli"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/logfile"
	"de-run/internal/proc"
	"de-run/internal/supervisor"
	"de-run/internal/timing"
)

// Parts is what a main function chooses.
type Parts struct {
	// Version is empty in a build that the linker has not named.
	Version string
	Timing  timing.Timing
	Drivers engine.Drivers
}

// Main plays the role that the first argument names, and returns the exit code.
func Main(parts Parts) int {
	role := ""
	if len(os.Args) > 1 {
		role = os.Args[1]
	}
	switch role {
	case proc.RoleGuard:
		return exitCode(proc.Guard(os.Stdin, os.Stdout, os.Stderr, parts.Timing.Proc))
	case proc.RoleDrain:
		return exitCode(proc.Drain(os.Stdin, os.Stdout))
	case proc.RoleDetach:
		return exitCode(proc.Relay())
	case proc.RoleSupervisor:
		return runSupervisor(parts)
	}
	return runCommand(parts)
}

func exitCode(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func runSupervisor(parts Parts) (exitCode int) {
	proc.HoldOwnProgram()
	// The caller that awaits the supervisor's first line may be gone by then.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	proc.ShedCallersAttributes()
	log := supervisorLog(os.Environ())
	slog.SetDefault(log)
	config := supervisor.Config{
		Env:     os.Environ(),
		Build:   thisBuild(parts.Version),
		Drivers: parts.Drivers,
		Timing:  parts.Timing,
		Log:     log,
	}
	err := supervisor.Run(ctx, config, os.Stdout)
	if err != nil {
		log.Error("the supervisor cannot run", "cause", err)
		return 1
	}
	return 0
}

// supervisorLog writes to the file that is also the supervisor's standard error, and keeps it within its limit.
func supervisorLog(env api.Env) *slog.Logger {
	var out io.Writer = os.Stderr
	bounded, err := logfile.Open(home.Dir(env.Get("DE_RUN_HOME")).Log())
	if err == nil {
		out = bounded
	}
	return slog.New(slog.NewTextHandler(out, nil))
}

func runCommand(parts Parts) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	cwd, _ := os.Getwd()         // without one, only absolute paths work
	return cli.Run(ctx, cli.Process{
		Args:    os.Args[1:],
		Env:     os.Environ(),
		Cwd:     cwd,
		Streams: cli.FileStreams(os.Stdin, os.Stdout, os.Stderr),
		Build:   thisBuild(parts.Version),
		Timing:  parts.Timing,
		Drivers: parts.Drivers,
	})
}

func thisBuild(version string) api.Build {
	build := api.Build{Version: version}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		build.Version = info.Main.Version
	}
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			build.Time = info.ModTime().UnixNano()
		}
	}
	return build
}
