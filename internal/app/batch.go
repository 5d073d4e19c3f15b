package app

import (
	"context"
	"slices"

	"de-run/internal/api"
)

const maxTasksFileBytes = 16 << 20

// taskInputs returns one input for each task that a batch describes.
func (a *App) taskInputs(ctx context.Context, batch Batch) ([]api.TaskInput, []api.Message, error) {
	if batch.Tasks != nil {
		return batch.Tasks, nil, nil
	}
	fromFlags, err := a.inputsFromFlags(ctx, batch.Flags)
	if err != nil || batch.TasksFile == "" {
		return fromFlags, nil, err
	}
	if len(fromFlags) > 1 {
		return nil, nil, api.Usage("usage.tasks_and_lists")
	}
	text, err := a.readText(ctx, batch.TasksFile, maxTasksFileBytes, api.Usage("usage.tasks_size", "file", batch.TasksFile))
	if err != nil {
		return nil, nil, err
	}
	parser := tasksFileParser{fileName: batch.TasksFile, defaults: fromFlags[0]}
	inputs, err := parser.parse(text)
	return inputs, parser.warnings, err
}

// inputsFromFlags pairs the directories, prompts, sessions and names in order. A single
// directory or prompt serves every task, as every other flag does.
func (a *App) inputsFromFlags(ctx context.Context, flags api.FlagValues) ([]api.TaskInput, error) {
	shared := flags.Input()
	// The files are read here, and not for each task, because one of them may be standard input.
	schema, err := a.readSchema(ctx, shared.Schema)
	if err != nil {
		return nil, err
	}
	shared.Schema = schema
	shared.PromptFile = ""

	dirs := flags.Texts("dir")
	sessions := flags.Texts("session")
	names := flags.Texts("name")
	sources := PromptSources(flags)
	count := max(len(dirs), len(sources), 1)
	switch {
	case len(dirs) > 1 && len(sources) > 1 && len(dirs) != len(sources):
		return nil, api.Usage("usage.pairs", "dirs", len(dirs), "prompts", len(sources))
	case len(sessions) > count:
		return nil, api.Usage("usage.one_each", "flag", "--session", "given", len(sessions), "tasks", count)
	case len(names) > 0 && len(names) != count:
		return nil, api.Usage("usage.one_each", "flag", "--name", "given", len(names), "tasks", count)
	}
	var prompts []string
	for _, source := range sources {
		prompt, err := a.readPrompt(ctx, source)
		if err != nil {
			return nil, err
		}
		prompts = append(prompts, prompt)
	}

	inputs := slices.Repeat([]api.TaskInput{shared}, count)
	for i := range inputs {
		inputs[i].Dir = onlyOrNth(dirs, i)
		inputs[i].Prompt = onlyOrNth(prompts, i)
		inputs[i].Session = nthOrEmpty(sessions, i)
		inputs[i].Name = nthOrEmpty(names, i)
	}
	return inputs, nil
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
