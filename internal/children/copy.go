package children

import (
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/task"
)

// EndInCopy ends what a task that has ended left running in its copy. A process must both come from the
// task and use the copy: the caller's own shell may sit there, and a daemon elsewhere may serve other tasks.
func (r *Registry) EndInCopy(taskID string, history []task.Round, copyRoot string) error {
	return proc.EndChosen(proc.Choice{
		TagPrefix: r.prefix,
		IsChosen:  func(p proc.Description) bool { return comesFromTask(p, taskID, history) && usesFolder(p, copyRoot) },
		IsSpared:  servesDevice,
	}, r.timing)
}

// comesFromTask knows a check or a setup by its variable. An engine's tag is shared
// with other tasks, so its process must also have started during one of this task's rounds.
func comesFromTask(p proc.Description, taskID string, history []task.Round) bool {
	if p.Env.Get(api.TaskVar) == taskID {
		return true
	}
	return slices.ContainsFunc(history, func(round task.Round) bool {
		return round.ProcessTag == p.Tag && p.StartedBetween(api.Time(round.StartedAt), api.Time(round.EndedAt))
	})
}

func usesFolder(p proc.Description, root string) bool {
	return slices.ContainsFunc(append([]string{p.Dir, p.Program}, p.Args...), func(text string) bool {
		// Linux marks a directory that was removed.
		text = strings.TrimSuffix(text, " (deleted)") + string(filepath.Separator)
		return strings.Contains(text, root+string(filepath.Separator))
	})
}

// servesDevice knows an emulator, and the servers that talk to devices. They take minutes to start, and the user shares them.
func servesDevice(p proc.Description) bool {
	// A script's name follows that of its interpreter.
	names := append([]string{p.Name}, p.Args[:min(len(p.Args), 2)]...)
	return slices.ContainsFunc(names, func(path string) bool {
		name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
		return strings.HasPrefix(name, "emulator") || strings.HasPrefix(name, "qemu-system") || name == "hdc" || name == "adb"
	})
}
