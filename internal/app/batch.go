package app

import (
	"context"
	"encoding/json"
	"slices"

	"de-run/internal/api"
)

const maxTasksFileBytes = 16 << 20

// taskInputs returns one input for each task that a batch describes.
func (a *App) taskInputs(ctx context.Context, batch Batch) (inputs []api.TaskInput, warnings []api.Message, err error) {
	switch {
	case batch.Tasks != nil:
		inputs = batch.Tasks
	case batch.TasksFile != "":
		inputs, warnings, err = a.inputsFromTasksFile(ctx, batch.TasksFile, batch.Flags)
	default:
		inputs, warnings, err = a.inputsFromFlags(ctx, batch.Flags)
	}
	for i := range inputs {
		if inputs[i].Attempts != nil && !inputs[i].InPlace {
			inputs[i].Worktree = true
		}
	}
	return inputs, slices.Concat(batch.Warnings, warnings, api.UnusedOptions(inputs)), err
}

// inputsFromFlags makes as many tasks as there are directories or prompts.
func (a *App) inputsFromFlags(ctx context.Context, flags api.FlagValues) ([]api.TaskInput, []api.Message, error) {
	dirCount := len(flags.Texts("dir"))
	promptCount := len(PromptSources(flags))
	nameCount := len(flags.Texts("name"))
	taskCount := max(dirCount, promptCount, 1)
	switch {
	case dirCount > 1 && promptCount > 1 && dirCount != promptCount:
		return nil, nil, api.Usage("usage.pairs", "dirs", dirCount, "prompts", promptCount)
	case nameCount > 0 && nameCount != taskCount:
		return nil, nil, api.Usage("usage.one_each", "flag", "--name", "given", nameCount, "tasks", taskCount)
	}
	inputs, warnings, err := a.shareFlags(ctx, flags, taskCount)
	if err != nil {
		return nil, nil, err
	}
	// A session takes one task at a time, so the tasks after the last session get new ones.
	sessions := flags.Texts("session")
	for i := range inputs {
		inputs[i].Session = nthOrEmpty(sessions, i)
	}
	// A caller who gives both may well mean one task, with the file as material for the text.
	if len(flags.Texts("prompt")) > 0 && len(flags.Texts("prompt_file")) > 0 {
		warnings = append(warnings, api.NewMessage("input.prompt_and_file", "count", taskCount))
	}
	return inputs, warnings, nil
}

// inputsFromTasksFile applies each task's keys on top of what the flags give it.
func (a *App) inputsFromTasksFile(ctx context.Context, fileName string, flags api.FlagValues) ([]api.TaskInput, []api.Message, error) {
	if len(flags.Texts("dir")) > 1 || len(PromptSources(flags)) > 1 {
		return nil, nil, api.Usage("usage.tasks_and_lists")
	}
	if a.isJSONInPlaceOfPath(fileName) {
		return nil, nil, api.Usage("input.tasks_inline")
	}
	text, err := a.readText(ctx, fileName, maxTasksFileBytes, api.Usage("usage.tasks_size", "file", fileName))
	if err != nil {
		return nil, nil, err
	}
	file, err := parseTasksFile(text, fileName)
	if err != nil {
		return nil, nil, err
	}
	inputs, warnings, err := a.shareFlags(ctx, flags, len(file.tasks))
	if err != nil {
		return nil, nil, err
	}
	for i := range inputs {
		inputs[i].Session = onlyOrNth(flags.Texts("session"), i)
	}
	if err := file.applyTo(inputs); err != nil {
		return nil, nil, err
	}
	return inputs, append(warnings, file.warnings()...), nil
}

// shareFlags gives each task its flags, but for --session. The files that they name are read here,
// and not for each task, because one of them may be standard input.
func (a *App) shareFlags(ctx context.Context, flags api.FlagValues, taskCount int) ([]api.TaskInput, []api.Message, error) {
	// The last of several names or sessions does not win, since each stands for a task that the caller expects.
	for _, key := range []string{"session", "name"} {
		given := len(flags.Texts(key))
		if given > taskCount {
			return nil, nil, api.Usage("usage.one_each", "flag", "--"+key, "given", given, "tasks", taskCount)
		}
	}
	inputs, warnings, err := flags.Without("prompt", "prompt_file", "session").Inputs(taskCount)
	if err != nil {
		return nil, nil, err
	}
	var prompts []string
	for _, source := range PromptSources(flags) {
		prompt, err := a.readPrompt(ctx, source)
		if err != nil {
			return nil, nil, err
		}
		prompts = append(prompts, prompt)
	}
	schemas := map[string]json.RawMessage{}
	for i := range inputs {
		given := string(inputs[i].Schema)
		if schemas[given] == nil {
			schemas[given], err = a.readSchema(ctx, inputs[i].Schema)
		}
		if err != nil {
			return nil, nil, err
		}
		inputs[i].Schema = schemas[given]
		inputs[i].Prompt = onlyOrNth(prompts, i)
	}
	return inputs, warnings, nil
}

// PromptSources returns the uses of --prompt and --prompt-file as one list, in the order that they were given.
func PromptSources(flags api.FlagValues) (sources []PromptSource) {
	for _, value := range flags {
		switch value.Option.Key {
		case "prompt":
			sources = append(sources, PromptSource{Text: value.Text})
		case "prompt_file":
			sources = append(sources, PromptSource{File: value.Text})
		}
	}
	return sources
}

func onlyOrNth(list []string, n int) string {
	if len(list) == 1 {
		return list[0]
	}
	return nthOrEmpty(list, n)
}

func nthOrEmpty(list []string, n int) string {
	if n < len(list) {
		return list[n]
	}
	return ""
}
