package main

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/testkit"
)

// controlFile is the path of a file in the folder that a test controls. Without such a folder it is "", which no call can open.
func controlFile(name string) string {
	if dir := os.Getenv(testkit.StandInDirVar); dir != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

func isOn(name testkit.StandInSwitch) bool { return exists(controlFile(string(name))) }

func switchValue(name testkit.StandInSwitch) string {
	content, _ := os.ReadFile(controlFile(string(name))) // a switch that is off has no value
	return strings.TrimSpace(string(content))
}

func version() string { return cmp.Or(switchValue(testkit.ReportVersion), testkit.StandInVersion) }

// failingWhile has a route answer 500 while the switch is on.
func failingWhile(name testkit.StandInSwitch, serve route) route {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		if isOn(name) {
			return nil, bareStatus(http.StatusInternalServerError)
		}
		return serve(w, r)
	}
}

// hasFault reports whether the prompt's text names one of testkit's prompt faults.
func (p prompt) hasFault(fault string) bool {
	return slices.ContainsFunc(p.Parts, func(part part) bool { return strings.Contains(part.Text, fault) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
