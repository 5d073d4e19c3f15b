package app

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"de-run/internal/api"
)

// The limits on one run.
const (
	maxTasks    = 1000
	maxParallel = 6
	// maxRunBytes bounds the prompts, schemas and commands, since one prompt given to many directories is sent once for each.
	maxRunBytes = 64 << 20
)

// Batch describes a run: by Tasks, or else by Flags with or without a TasksFile.
type Batch struct {
	Tasks []api.TaskInput

	// Flags describe the tasks, or give the defaults for those of TasksFile.
	Flags     api.FlagValues
	TasksFile string

	// Parallel is nil for the default.
	Parallel *int

	// RunID is empty for a new one. A run that is stored under it already is returned, and nothing more starts.
	RunID string
	// MayCopyLate lets Start return while slow copies are still being made.
	MayCopyLate bool

	// Warnings are the front end's own, for the receipt.
	Warnings []api.Message
}

// Start stores a run and returns its first snapshot. If one task is bad, none starts.
func (a *App) Start(ctx context.Context, batch Batch) (*api.Snapshot, error) {
	if err := a.checkDepth(); err != nil {
		return nil, err
	}
	files := a.newAttachmentReader()
	tasks, warnings, err := a.planRun(ctx, batch, files)
	if err != nil {
		return nil, err
	}
	runID := cmp.Or(batch.RunID, api.NewID("run_"))
	if err := a.resolveParents(runID, tasks, batch.TasksFile); err != nil {
		return nil, err
	}
	needsCopies := slices.ContainsFunc(tasks, func(t api.NewTask) bool { return t.Spec.Worktree })
	start := &api.Start{RunID: runID, Tasks: tasks, MayCopyLate: batch.MayCopyLate && needsCopies}
	start.Contents = files.contents
	response, err := a.callSupervisor(ctx, api.Request{Start: start})
	if err != nil {
		return nil, err
	}
	snapshot, err := a.loadSnapshot([]string{runID})
	if err != nil {
		return nil, AfterStart(runID, err)
	}
	for _, warning := range slices.Concat(warnings, response.Notes, a.harmonyWarnings(runID, tasks)) {
		snapshot.Warnings = append(snapshot.Warnings, a.messages.Render(warning))
	}
	return snapshot, nil
}

// AfterStart explains an error that came once a run was stored. A caller who saw only the error would start the run again.
func AfterStart(runID string, err error) error {
	return errors.Join(api.Fail(api.KindCrash, "input.started_unseen", "run", runID), err)
}

// planRun turns a batch into the tasks that the supervisor is asked for.
func (a *App) planRun(ctx context.Context, batch Batch, files *attachmentReader) ([]api.NewTask, []api.Message, error) {
	parallel, parallelWarnings, err := chooseParallel(batch.Parallel)
	if err != nil {
		return nil, nil, err
	}
	inputs, inputWarnings, err := a.taskInputs(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	a.fillSessionDirs(ctx, inputs)
	tasks, err := a.planTasks(ctx, inputs, batch.TasksFile)
	if err != nil {
		return nil, nil, err
	}
	if err := batch.Flags.CheckUsed(inputs); err != nil {
		return nil, nil, err
	}
	engineWarnings, err := a.assignEngines(inputs, tasks, batch.TasksFile)
	if err != nil {
		return nil, nil, err
	}
	if err := a.planSandboxes(ctx, tasks, batch.TasksFile); err != nil {
		return nil, nil, err
	}
	tasks, itemWarnings, err := a.multiplyTasks(ctx, inputs, tasks, files, batch.TasksFile)
	if err != nil {
		return nil, nil, err
	}
	origin := a.projectOf(".")
	for i := range tasks {
		spec := &tasks[i].Spec
		spec.Origin = origin
		spec.Parallel = parallel
	}
	return tasks, slices.Concat(parallelWarnings, inputWarnings, itemWarnings, engineWarnings), nil
}

func chooseParallel(requested *int) (parallel int, warnings []api.Message, err error) {
	switch {
	case requested == nil:
		return maxParallel, nil, nil
	case *requested < 1:
		return 0, nil, api.Usage("usage.positive", "name", "--max-parallel", "value", *requested)
	case *requested > maxParallel:
		return maxParallel, []api.Message{api.NewMessage("usage.clamped", "limit", maxParallel)}, nil
	}
	return *requested, nil, nil
}

// planTasks plans each task, and checks the limits that they share. tasksFile only tells where an error is.
func (a *App) planTasks(ctx context.Context, inputs []api.TaskInput, tasksFile string) ([]api.NewTask, error) {
	if len(inputs) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(inputs), "limit", maxTasks)
	}
	var tasks []api.NewTask
	nameTaken := map[string]bool{}
	totalBytes := 0
	for i, input := range inputs {
		planned, err := a.planTask(ctx, input)
		if err != nil {
			return nil, inTask(err, i, len(inputs), tasksFile)
		}
		if input.Name != "" && nameTaken[input.Name] {
			return nil, inTask(api.Usage("usage.name_twice", "name", input.Name), i, len(inputs), tasksFile)
		}
		nameTaken[input.Name] = true
		totalBytes += sizeOfTask(&planned)
		if totalBytes > maxRunBytes {
			return nil, api.Usage("usage.run_size")
		}
		planned.InputIndex = i
		tasks = append(tasks, planned)
	}
	return tasks, nil
}

// inTask says which task of a run an error is in, where the caller could not tell.
func inTask(err error, index, taskCount int, tasksFile string) error {
	switch {
	case tasksFile != "":
		return withLocation(err, api.NewMessage("usage.in_item", "file", tasksFile, "n", index+1))
	case taskCount > 1:
		return withLocation(err, api.NewMessage("usage.in_task", "n", index+1))
	}
	return err
}

// withLocation says where in the caller's input an error is.
func withLocation(err error, where api.Message) error {
	fault := api.AsFault(err, api.KindUsage, "usage.other")
	fault.Where = &where
	return fault
}
