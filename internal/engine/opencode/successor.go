package opencode

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"de-run/internal/engine"
	"de-run/internal/proc"
)

// successorName is the driver of OpenCode 2, and a second name under which that installs its program.
const successorName = "opencode2"

// Successor implements engine.Superseded. OpenCode 2 has none of the API that this driver speaks.
func (d driver) Successor(launch engine.Launch, notes string) string {
	if d.name == openCodeName && d.isVersion2(launch, notes) {
		return successorName
	}
	return ""
}

// isVersion2 goes by the program's npm package where it can, since asking takes a second or more.
func (d driver) isVersion2(launch engine.Launch, notes string) bool {
	target, _ := filepath.EvalSymlinks(launch.Path) // a program that is gone is refused when it starts
	target = filepath.ToSlash(target)
	command := strings.ToLower(strings.TrimSuffix(filepath.Base(launch.Path), filepath.Ext(launch.Path)))
	switch {
	case strings.Contains(target, "/node_modules/@opencode/cli"):
		return true
	case strings.Contains(target, "/node_modules/opencode-"):
		return false
	case command != openCodeName && command != successorName:
		return false // a wrapper of the user's own may take any argument for an order to serve
	}
	return d.notedMajorVersion(launch, notes) >= 2
}

// notedMajorVersion is 0 for a program that does not tell. That is noted too, so that no later start waits for it.
func (d driver) notedMajorVersion(launch engine.Launch, notes string) int {
	info, err := os.Stat(launch.Path)
	if err != nil {
		return 0
	}
	notePath := versionNotePath(launch, notes)
	stamp := fmt.Sprintf("%d %d ", info.Size(), info.ModTime().UnixNano())
	note, _ := os.ReadFile(notePath) // there is none at first
	noted, isCurrent := strings.CutPrefix(string(note), stamp)
	major, err := strconv.Atoi(noted)
	if isCurrent && err == nil {
		return major
	}
	major = d.askMajorVersion(launch)
	// At worst the program is asked again. A missing state folder is not made, since the command may yet be refused.
	_ = os.Mkdir(notes, 0o700)
	_ = os.WriteFile(notePath, []byte(stamp+strconv.Itoa(major)), 0o600)
	return major
}

func (d driver) askMajorVersion(launch engine.Launch) int {
	ctx, cancel := context.WithTimeout(context.Background(), d.timing.HealthCall)
	defer cancel()
	cmd := proc.Command(ctx, inheritedEnv(launch), launch.Path, "--version")
	cmd.WaitDelay = d.timing.OutputDrain
	out, _ := cmd.Output() // a failure shows as no version
	match := regexp.MustCompile(`(?im)^(?:opencode\S* )?v?(\d+)\.\d+\.\d+`).FindSubmatch(out)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1])) // they are digits
	return major
}

// forgetVersion is for a program that failed to start. A version manager's shim stays the same file when the version behind it changes.
func forgetVersion(launch engine.Launch, notes string) {
	_ = os.Remove(versionNotePath(launch, notes)) // most programs have no note
}

func versionNotePath(launch engine.Launch, notes string) string {
	sum := sha256.Sum256([]byte(launch.Path))
	return filepath.Join(notes, fmt.Sprintf("version-%x", sum[:8]))
}
