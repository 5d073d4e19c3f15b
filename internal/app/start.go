package app

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
	"de-run/internal/schema"
	"de-run/internal/workspace"
)

const (
	defaultTimeout = 900
	defaultRounds  = 3
	// A year. Any more could overflow a duration.
	maxTimeout = 365 * 24 * 3600
	// maxRun bounds what one prompt given to many directories adds up to.
	maxRun = 64 << 20
)

// Batch describes a run in one of three ways: Items, a TasksFile, or lists that are paired in order.
type Batch struct {
	Items []Item

	// Flags is what each task of a file or the lists starts from.
	Flags           Item
	TasksFile       string
	Dirs            []string
	Prompts         []Text
	Sessions, Names []string

	// Parallel is nil for the default.
	Parallel *int
}

// Start stores a run and returns its receipt. One bad task starts none.
func (a *App) Start(ctx context.Context, b Batch) (*api.Snapshot, error) {
	if err := a.mayDelegate(); err != nil {
		return nil, err
	}
	p := planner{App: a, parallel: maxParallel, engines: map[string]api.Engine{}, origin: a.project(".")}
	tasks, err := p.plan(ctx, b)
	if err != nil {
		return nil, err
	}
	runID := api.NewID("run_")
	resp, err := a.call(ctx, api.Request{Start: &api.Start{RunID: runID, Tasks: tasks}})
	if err != nil {
		return nil, err
	}
	snapshot, err := a.snapshot([]string{runID})
	if err != nil {
		return nil, err
	}
	for _, note := range append(p.warnings, resp.Notes...) {
		snapshot.Warnings = append(snapshot.Warnings, a.words.Say(note))
	}
	return snapshot, nil
}

type planner struct {
	*App
	parallel int
	origin   string
	engines  map[string]api.Engine
	warnings []api.Message
}

func (p *planner) plan(ctx context.Context, b Batch) ([]api.NewTask, error) {
	if b.Parallel != nil {
		if *b.Parallel < 1 {
			return nil, api.Usage("usage.positive", "name", "--max-parallel", "value", *b.Parallel)
		}
		if p.parallel = min(*b.Parallel, maxParallel); *b.Parallel > maxParallel {
			p.warnings = append(p.warnings, api.NewMessage("usage.clamped", "limit", maxParallel))
		}
	}
	items, err := p.items(ctx, b)
	if err != nil {
		return nil, err
	}
	if len(items) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(items), "limit", maxTasks)
	}
	tasks, size := make([]api.NewTask, len(items)), 0
	for i := range items {
		t := &tasks[i]
		if *t, err = p.task(ctx, &items[i]); err == nil && t.Spec.Name != "" && slices.ContainsFunc(tasks[:i], func(other api.NewTask) bool { return other.Spec.Name == t.Spec.Name }) {
			err = api.Usage("usage.name_twice", "name", t.Spec.Name)
		}
		switch size += len(t.Prompt) + len(t.Spec.Schema); {
		case err != nil && b.TasksFile != "":
			return nil, place(err, api.NewMessage("usage.in_item", "file", b.TasksFile, "n", i+1))
		case err != nil && len(items) > 1:
			return nil, place(err, api.NewMessage("usage.in_task", "n", i+1))
		case err != nil:
			return nil, err
		case size > maxRun:
			return nil, api.Usage("usage.run_size")
		}
	}
	if b.Flags.Rounds != nil && !slices.ContainsFunc(items, func(it Item) bool { return it.Check != "" }) {
		return nil, api.Usage("usage.needs", "verb", "start", "flag", "--rounds", "other", "--check")
	}
	// Last, so that bad input is named even on a machine with no engine.
	for i := range tasks {
		if tasks[i].Spec.Engine, err = p.engine(items[i].Engine); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}

func (p *planner) items(ctx context.Context, b Batch) ([]Item, error) {
	if b.Items != nil {
		return b.Items, nil
	}
	var err error
	if b.Flags.Schema, err = p.schema(ctx, b.Flags.Schema); err != nil {
		return nil, err
	}
	items, err := p.pair(ctx, b)
	if err != nil || b.TasksFile == "" {
		return items, err
	}
	if len(items) > 1 {
		return nil, api.Usage("usage.tasks_and_lists")
	}
	text, err := p.readText(ctx, b.TasksFile, maxTasksFile, api.Usage("usage.tasks_size", "file", b.TasksFile))
	if err != nil {
		return nil, err
	}
	file := tasksFile{name: b.TasksFile, flags: items[0]}
	items, err = file.parse(text)
	p.warnings = append(p.warnings, file.warnings...)
	return items, err
}

// pair matches the lists in order. A single directory or prompt serves every task.
func (p *planner) pair(ctx context.Context, b Batch) ([]Item, error) {
	n := max(len(b.Dirs), len(b.Prompts), 1)
	switch {
	case len(b.Dirs) > 1 && len(b.Prompts) > 1 && len(b.Dirs) != len(b.Prompts):
		return nil, api.Usage("usage.pairs", "dirs", len(b.Dirs), "prompts", len(b.Prompts))
	case len(b.Sessions) > n:
		return nil, api.Usage("usage.one_each", "flag", "--session", "given", len(b.Sessions), "tasks", n)
	case len(b.Names) > 0 && len(b.Names) != n:
		return nil, api.Usage("usage.one_each", "flag", "--name", "given", len(b.Names), "tasks", n)
	}
	prompts := make([]string, len(b.Prompts))
	for i, text := range b.Prompts {
		var err error
		if prompts[i], err = p.prompt(ctx, text); err != nil {
			return nil, err
		}
	}
	shared := func(list []string, i int) string {
		if len(list) == 1 {
			return list[0]
		}
		return at(list, i)
	}
	items := slices.Repeat([]Item{b.Flags}, n)
	for i := range items {
		it := &items[i]
		it.Dir, it.Prompt, it.Session, it.Name = shared(b.Dirs, i), shared(prompts, i), at(b.Sessions, i), at(b.Names, i)
	}
	return items, nil
}

func at(list []string, i int) string {
	if i < len(list) {
		return list[i]
	}
	return ""
}

func (p *planner) engine(choice string) (api.Engine, error) {
	if found, known := p.engines[choice]; known {
		return found, nil
	}
	found, fellBack, err := p.findEngine(choice)
	if p.engines[choice] = found; fellBack {
		p.warnings = append(p.warnings, api.NewMessage("engine.fallback"))
	}
	return found, err
}

func (p *planner) task(ctx context.Context, it *Item) (t api.NewTask, err error) {
	t.Spec = api.Spec{
		Name: it.Name, Origin: p.origin, Session: strings.TrimSpace(it.Session), Model: strings.TrimSpace(it.Model), Agent: it.Agent,
		Timeout: *cmp.Or(it.Timeout, new(defaultTimeout)), Parallel: p.parallel, ReadOnly: it.ReadOnly, Worktree: it.Worktree,
		Setup: it.Setup, Check: it.Check, MaxSteps: it.MaxSteps, MaxTokens: it.MaxTokens, Ask: it.Ask,
	}
	spec := &t.Spec
	if it.Check != "" {
		spec.Rounds = *cmp.Or(it.Rounds, new(defaultRounds))
	}
	if spec.Dir, err = p.workDirectory(it.Dir); err != nil {
		return t, err
	}
	spec.Project, spec.Title = workspace.Project(spec.Dir), cmp.Or(it.Title, it.Name, filepath.Base(spec.Dir))
	if err := checkSpec(spec); err != nil {
		return t, err
	}
	if spec.Schema, err = p.schema(ctx, it.Schema); err != nil {
		return t, err
	}
	switch {
	case it.PromptFile == "":
		t.Prompt, err = it.Prompt, checkPrompt(it.Prompt)
	case it.Prompt == "":
		t.Prompt, err = p.prompt(ctx, Text{File: it.PromptFile})
	default:
		err = api.Usage("usage.exclusive", "flag", "prompt", "other", "prompt_file")
	}
	return t, err
}

// workDirectory also refuses a name that the engine would decode into another.
func (a *App) workDirectory(path string) (string, error) {
	dir, err := a.directory(path)
	if strings.Contains(dir, "%") && regexp.MustCompile(`%[0-9A-Fa-f]{2}`).MatchString(dir) {
		return "", api.Usage("usage.percent", "dir", dir)
	}
	return dir, err
}

func consistsOf(text string, allowed func(rune) bool) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return !allowed(c) })
}

func validSession(id string) bool {
	rest, found := strings.CutPrefix(id, "ses_")
	return found && consistsOf(rest, func(c rune) bool { return c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) })
}

// validName admits what needs no quoting in a command and cannot be taken for an ID or a flag.
func validName(name string) bool {
	return len(name) <= 64 && !looksLikeID(name) && !strings.HasPrefix(name, "-") &&
		consistsOf(name, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("._-", c) })
}

func checkSpec(s *api.Spec) error {
	provider, model, _ := strings.Cut(s.Model, "/")
	switch {
	case s.Session != "" && !validSession(s.Session):
		return api.Usage("usage.session", "value", s.Session)
	case s.Name != "" && !validName(s.Name):
		return api.Usage("usage.name", "value", s.Name)
	case s.Model != "" && (provider == "" || model == ""):
		return api.Usage("usage.model", "value", s.Model)
	case s.Timeout < 1 || s.Timeout > maxTimeout:
		return api.Usage("usage.timeout", "value", s.Timeout, "limit", maxTimeout)
	case s.Check != "" && s.Rounds < 1:
		return api.Usage("usage.positive", "name", "--rounds", "value", s.Rounds)
	case s.MaxSteps < 0:
		return api.Usage("usage.positive", "name", "--max-steps", "value", s.MaxSteps)
	case s.MaxTokens < 0:
		return api.Usage("usage.positive", "name", "--max-tokens", "value", s.MaxTokens)
	case runtime.GOOS == "windows" && strings.ContainsAny(strings.TrimSpace(s.Check)+strings.TrimSpace(s.Setup), "\r\n"):
		return api.Usage("usage.one_line")
	case s.Setup != "" && !s.Worktree:
		return api.Usage("usage.needs", "verb", "start", "flag", "--setup", "other", "--worktree")
	case s.Session != "" && (s.ReadOnly || s.Worktree):
		return api.Usage("usage.session_rules")
	}
	return nil
}

// schema reads one that is given by its path, and tests it.
func (a *App) schema(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var path string
	if json.Unmarshal(raw, &path) == nil {
		text, err := a.readText(ctx, path, maxPrompt, api.Usage("usage.schema_size", "file", path))
		if err != nil {
			return nil, err
		}
		value, err := parseJSON(text, path)
		if err != nil {
			return nil, err
		}
		raw = value.Pack()
	}
	if err := schema.Check(raw); err != nil {
		return nil, api.Usage("usage.schema", "cause", err)
	}
	return raw, nil
}
