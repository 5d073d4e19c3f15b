// De-run lets a coding agent hand work to background sub-agents on DevEco Code or OpenCode.
package main

import (
	"os"

	"de-run/internal/engine/acp"
	"de-run/internal/engine/opencode"
	"de-run/internal/program"
	"de-run/internal/timing"
)

// version is set by the linker in a release.
var version string

func main() {
	durations := timing.Default()
	drivers := append(opencode.Drivers(durations.Engine), acp.Drivers(durations.Engine)...)
	os.Exit(program.Main(program.Parts{Version: version, Timing: durations, Drivers: drivers}))
}
