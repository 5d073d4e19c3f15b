package app

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"de-run/internal/api"
)

// applyProgress is how far an apply with a check has come. It is in a file until the caller has had the report.
type applyProgress struct {
	file string
	// FailedBefore says, by directory, whether the check failed before the first task there.
	FailedBefore map[string]bool `json:"failed_before"`
	// Tasks has each task that was merged, whether or not it was then taken back.
	Tasks map[string]takenTask `json:"tasks"`
}

type takenTask struct {
	// Ends tells the work that was merged from that of a later round.
	Ends   int         `json:"ends"`
	Result api.Applied `json:"result"`
}

// progressFile is the same for the same apply, however its tasks were named. It lies in a run's folder, and goes with the run.
func (a *App) progressFile(targets []workTarget, options ApplyOptions) string {
	identity := fmt.Sprintf("%q %v %v", options.checks(), options.Markers, options.Force)
	for _, t := range targets {
		identity += " " + t.TaskID
	}
	return filepath.Join(a.Home.Run(targets[0].RunID), "apply-"+shortHash(identity)+".json")
}

// ForgetProgress ends an apply for good, so that the same command starts afresh.
func ForgetProgress(report *api.ApplyReport) {
	if report.ProgressFile != "" {
		_ = os.Remove(report.ProgressFile) // there is none if no check ran
	}
}

// loadProgress starts afresh if the file cannot be read, which costs only some checks run twice.
func loadProgress(file string) *applyProgress {
	stored := &applyProgress{file: file}
	data, err := os.ReadFile(file)
	if err == nil && json.Unmarshal(data, stored) == nil && stored.FailedBefore != nil && stored.Tasks != nil {
		return stored
	}
	return &applyProgress{file: file, FailedBefore: map[string]bool{}, Tasks: map[string]takenTask{}}
}

func (p *applyProgress) resultOf(step *applyStep) (result api.Applied, found bool) {
	taken, found := p.Tasks[step.TaskID]
	return taken.Result, found && taken.Ends == step.Ends
}

func (p *applyProgress) record(steps ...*applyStep) error {
	for _, step := range steps {
		p.Tasks[step.TaskID] = takenTask{Ends: step.Ends, Result: step.result}
	}
	return p.save()
}

func (p *applyProgress) save() error {
	data, err := json.Marshal(p)
	if err == nil {
		err = os.WriteFile(p.file+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(p.file+".new", p.file)
	}
	if err != nil {
		return filesFault(err)
	}
	return nil
}
