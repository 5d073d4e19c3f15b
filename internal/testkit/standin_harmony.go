package testkit

import "fmt"

// These switches make the stand-in play what DevEco does in a HarmonyOS project.
const (
	// HarmonyTools offers arkts_check, switch_cwd, build_project and the tools that touch a device.
	HarmonyTools StandInSwitch = "harmony-tools"
	// ShellOnlyPath holds a folder that goes on the PATH of the bash tool alone, as that of devecocli does.
	ShellOnlyPath StandInSwitch = "shell-only-path"
)

// BrokenArkTS is the text that arkts_check takes for an error.
const BrokenArkTS = "let x: any"

// TakesSecondsFormat ends a command that the stand-in takes to need so many seconds, without waiting for them.
const TakesSecondsFormat = " # takes %d s"

// SlowBash runs a command, unless that many seconds are more than the bash tool's limit.
func SlowBash(command string, seconds int) Reply {
	return Bash(command + fmt.Sprintf(TakesSecondsFormat, seconds))
}
