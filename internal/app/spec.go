package app

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

const maxNameBytes = 64

// planTask checks one task's input, and reads the files that it names. planRun fills in the fields of Spec that belong to the run.
func (a *App) planTask(ctx context.Context, input api.TaskInput) (api.NewTask, error) {
	input.Session = strings.TrimSpace(input.Session)
	input.Model = strings.TrimSpace(input.Model)
	dir, err := a.workDirectory(input.Dir)
	if err != nil {
		return api.NewTask{}, err
	}
	if err := checkFormats(&input); err != nil {
		return api.NewTask{}, err
	}
	if err := input.ApplyRules(); err != nil {
		return api.NewTask{}, err
	}
	if input.InPlace && api.Value(input.Attempts) > 1 {
		return api.NewTask{}, api.Usage("attempts.in_place")
	}
	if _, err := api.ParseLocks(input.Lock); err != nil {
		return api.NewTask{}, err
	}
	// An existing session keeps its own rules and directory, so neither protection would hold.
	needsNewSession := input.ReadOnly || input.Worktree
	if needsNewSession && input.Session != "" {
		return api.NewTask{}, api.Usage("usage.session_rules")
	}
	if input.NoDevice && input.Session != "" {
		return api.NewTask{}, api.Usage("harmony.no_device_session")
	}
	input.Schema, err = a.readSchema(ctx, input.Schema)
	if err != nil {
		return api.NewTask{}, err
	}
	prompt, err := a.promptOf(ctx, &input)
	if err != nil {
		return api.NewTask{}, err
	}
	spec := api.Spec{
		Dir:     dir,
		Project: workspace.Project(dir),
		Title:   cmp.Or(input.Title, input.Name, filepath.Base(dir)),
		Name:    input.Name,
		Session: input.Session,
		Options: input.Options,
	}
	spec.OwnRepository = input.Worktree
	if copiesDir := a.Env.Get("DE_RUN_WORKTREES"); copiesDir != "" && input.Worktree {
		spec.CopiesDir = home.Canonical(a.absolutePath(copiesDir))
	}
	return api.NewTask{Spec: spec, Prompt: prompt}, nil
}

func (a *App) promptOf(ctx context.Context, input *api.TaskInput) (string, error) {
	switch {
	case input.PromptFile == "":
		return input.Prompt, checkPrompt(input.Prompt)
	case input.Prompt == "":
		return a.readPrompt(ctx, PromptSource{File: input.PromptFile})
	}
	return "", api.Usage("usage.exclusive", "flag", "prompt", "other", "prompt_file")
}

// checkFormats checks the options whose text must have a certain form, which their tags cannot say.
func checkFormats(input *api.TaskInput) error {
	switch {
	case input.Name != "" && !isValidName(input.Name):
		return api.Usage("usage.name", "value", input.Name)
	case runtime.GOOS == "windows" && (slices.ContainsFunc(input.Checks(), hasSeveralLines) || hasSeveralLines(input.Setup)):
		return api.Usage("usage.one_line")
	}
	return nil
}

// checkForEngine refuses the options that the task's engine cannot honour.
func checkForEngine(driver engine.Driver, spec *api.Spec) error {
	// An agent's models have whatever names it gives them.
	isModel := func(name string) bool { return isProviderAndModel(name) || isAgent(driver) && name != "" }
	wrongFallback := slices.IndexFunc(spec.FallbackModels, func(model string) bool { return !isModel(model) || strings.Contains(model, ",") })
	switch {
	case spec.Model != "" && !isModel(spec.Model):
		return api.Usage("usage.model", "value", spec.Model)
	case wrongFallback >= 0:
		return api.Usage("retry.fallback_format", "value", api.Clip(spec.FallbackModels[wrongFallback], 200))
	}
	return driver.ValidateSpec(spec)
}

// isValidName admits a name that needs no quoting in a command, and cannot be taken for an ID or a flag.
func isValidName(name string) bool {
	isAmbiguous := looksLikeID(name) || strings.HasPrefix(name, "-")
	return len(name) <= maxNameBytes && !isAmbiguous && consistsOf(name, isNameCharacter)
}

func isNameCharacter(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("._-", c)
}

func isProviderAndModel(text string) bool {
	provider, model, _ := strings.Cut(text, "/")
	return provider != "" && model != ""
}

func hasSeveralLines(command string) bool {
	return strings.ContainsAny(strings.TrimSpace(command), "\r\n")
}

// consistsOf reports whether text has at least one character, and only allowed ones.
func consistsOf(text string, allowed func(rune) bool) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return !allowed(c) })
}
