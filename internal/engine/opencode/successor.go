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
func (d driver) Successor(launch engine.Launch, notes string) (name string, noteLater func()) {
	if d.name != openCodeName {
		return "", nil
	}
	isVersion2, noteLater := d.isVersion2(launch, notes)
	if isVersion2 {
		return successorName, noteLater
	}
	return "", noteLater
}

// isVersion2 goes by the program's npm package where it can, since asking takes a second or more.
func (d driver) isVersion2(launch engine.Launch, notes string) (is bool, noteLater func()) {
	target, _ := filepath.EvalSymlinks(launch.Path) // a program that is gone is refused when it starts
	target = filepath.ToSlash(target)
	command := strings.ToLower(strings.TrimSuffix(filepath.Base(launch.Path), filepath.Ext(launch.Path)))
	switch {
	case strings.Contains(target, "/node_modules/@opencode/cli"):
		return true, nil
	case strings.Contains(target, "/node_modules/opencode-"):
		return false, nil
	case command != openCodeName && command != successorName:
		return false, nil // a wrapper of the user's own may take any argument for an order to serve
	}
	major, noteLater := d.notedMajorVersion(launch, notes)
	return major >= 2, noteLater
}

// notedMajorVersion is 0 for a program that does not tell. That is noted too, so that no later start waits for it.
func (d driver) notedMajorVersion(launch engine.Launch, notes string) (major int, noteLater func()) {
	info, err := os.Stat(launch.Path)
	if err != nil {
		return 0, nil
	}
	notePath := versionNotePath(launch, notes)
	stamp := fmt.Sprintf("%d %d ", info.Size(), info.ModTime().UnixNano())
	note, _ := os.ReadFile(notePath) // there is none at first
	noted, isCurrent := strings.CutPrefix(string(note), stamp)
	major, err = strconv.Atoi(noted)
	if isCurrent && err == nil {
		return major, nil
	}
	major = d.askMajorVersion(launch)
	write := func() error {
		// Only the last folder is made: a command that is refused must leave no state folder.
		_ = os.Mkdir(notes, 0o700)
		return os.WriteFile(notePath, []byte(stamp+strconv.Itoa(major)), 0o600)
	}
	err = write()
	if err != nil {
		return major, func() { _ = write() } // at worst the program is asked again
	}
	return major, nil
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
