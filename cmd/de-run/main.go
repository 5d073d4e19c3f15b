// De-run lets a coding agent hand work to background sub-agents on DevEco Code or OpenCode.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"de-run/internal/api"
	"de-run/internal/cli"
	"de-run/internal/proc"
	"de-run/internal/supervisor"
)

// version is set by the linker in a release.
var version string

func main() {
	var err error
	switch role := append(os.Args, "")[1]; role {
	case proc.RoleGuard:
		err = proc.Guard(os.Stdin, os.Stdout, os.Stderr)
	case proc.RoleDetach:
		err = proc.Relay()
	case proc.RoleSupervisor:
		// The caller that awaits the first line may be gone by then.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		err = supervisor.Run(ctx, os.Environ(), build(), os.Stdout)
	default:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		context.AfterFunc(ctx, stop) // a second Ctrl-C kills
		os.Exit(cli.Run(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, os.Environ(), build()))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func build() api.Build {
	b := api.Build{Version: version}
	if info, ok := debug.ReadBuildInfo(); ok && b.Version == "" {
		b.Version = info.Main.Version
	}
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			b.Time = info.ModTime().UnixNano()
		}
	}
	return b
}
