package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/shell"
)

// multiplyTasks makes of each planned task one for each of its items and attempts, and attaches their files. tasksFile only tells where an error is.
func (a *App) multiplyTasks(
	ctx context.Context, inputs []api.TaskInput, planned []api.NewTask, files *attachmentReader, tasksFile string,
) ([]api.NewTask, []api.Message, error) {
	finder := &itemFinder{App: a}
	var tasks []api.NewTask
	totalBytes := 0
	for i := range planned {
		items, err := finder.itemsFor(ctx, &inputs[i], &planned[i])
		if err != nil {
			return nil, nil, inTask(err, i, len(planned), tasksFile)
		}
		first := len(tasks) + 1
		count := len(items) * max(api.Value(inputs[i].Attempts), 1)
		if len(tasks)+count > maxTasks {
			return nil, nil, api.Usage("usage.too_many", "count", len(tasks)+count, "limit", maxTasks)
		}
		if count > 1 && inputs[i].Session != "" {
			return nil, nil, inTask(api.Usage("each.session"), i, len(planned), tasksFile)
		}
		if count > 1 && inputs[i].Name != "" {
			planned[i].Spec.Namesakes = api.TaskRange{First: first, Last: first + count - 1}
		}
		for _, item := range items {
			forItem, err := taskForItem(planned[i], inputs[i].Title, item)
			if err != nil {
				return nil, nil, inTask(err, i, len(planned), tasksFile)
			}
			forItem.Files, err = files.readAll(ctx, inputs[i].Files, &forItem.Spec)
			if err != nil {
				return nil, nil, inTask(err, i, len(planned), tasksFile)
			}
			attempts := withAttempts(forItem, inputs[i].Attempts, len(tasks)+1)
			totalBytes += len(attempts) * sizeOfTask(&forItem)
			if totalBytes > maxRunBytes {
				return nil, nil, api.Usage("usage.run_size")
			}
			tasks = append(tasks, attempts...)
		}
	}
	return tasks, finder.warnings, nil
}

func sizeOfTask(t *api.NewTask) int {
	return len(t.Prompt) + len(t.Spec.Schema) + len(t.Spec.Title+t.Spec.Setup) + len(strings.Join(t.Spec.Checks(), ""))
}

func hasPlaceholder(text string) bool { return strings.Contains(text, shell.Placeholder) }

func commandsHavePlaceholder(spec *api.Spec) bool {
	return hasPlaceholder(spec.Setup) || slices.ContainsFunc(spec.Checks(), hasPlaceholder)
}

// taskForItem puts an item in the place of each {}. With no item it returns the task as it is.
func taskForItem(t api.NewTask, givenTitle, item string) (api.NewTask, error) {
	if item == "" {
		return t, nil
	}
	if strings.Count(t.Prompt, shell.Placeholder)*len(item) > maxPromptBytes {
		return t, api.Usage("usage.prompt_size")
	}
	t.Prompt = strings.ReplaceAll(t.Prompt, shell.Placeholder, item)
	spec := &t.Spec
	spec.Item = item
	spec.Title = strings.TrimSpace(givenTitle + " " + item)
	if hasPlaceholder(givenTitle) {
		spec.Title = strings.ReplaceAll(givenTitle, shell.Placeholder, item)
	}
	commands, err := withItem(spec, append([]string{spec.Setup, spec.Check}, spec.MoreChecks...))
	if err != nil {
		return t, err
	}
	spec.Setup, spec.Check, spec.MoreChecks = commands[0], commands[1], commands[2:]
	return t, checkPrompt(t.Prompt)
}

// withItem returns the commands with the task's item, quoted, in the place of each {}.
func withItem(spec *api.Spec, commands []string) (filled []string, err error) {
	item := shell.Item{Text: spec.Item, IsPath: isPathIn(spec.Dir, spec.Item)}
	for _, command := range commands {
		command, staysText := shell.WithItem(command, item)
		if !staysText {
			return nil, api.Usage("each.not_text", "item", api.Clip(spec.Item, 200), "command", api.Clip(command, 200), "variable", shell.ItemReference())
		}
		filled = append(filled, command)
	}
	return filled, nil
}

func isPathIn(dir, path string) bool {
	_, err := os.Lstat(filepath.Join(dir, path))
	return err == nil
}

// changesForTask gives {} in the new checks of a send or a retry the meaning that it had at the task's start. changes may be nil.
func changesForTask(changes *api.OptionChanges, spec *api.Spec) (*api.OptionChanges, error) {
	if changes == nil || spec.Item == "" {
		return changes, nil
	}
	own := *changes
	var err error
	own.Checks, err = withItem(spec, changes.Checks)
	return &own, err
}
