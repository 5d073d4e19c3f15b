package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

// tasksFile is a tasks file that has been parsed. The keys of its tasks and its defaults are those of api.TaskOptions.
type tasksFile struct {
	name  string
	tasks []hujson.Value
	// defaults is nil if the file has none.
	defaults *hujson.Value

	hasTextOutsideFence bool
	ignoredKeys         map[string]bool
}

// parseTasksFile takes a list of tasks, one task, JSON Lines, or {"defaults": {...}, "tasks": [...]}.
func parseTasksFile(text []byte, fileName string) (*tasksFile, error) {
	file := &tasksFile{name: fileName, ignoredKeys: map[string]bool{}}
	var body string
	body, file.hasTextOutsideFence = withoutFence(withUnixLineEnds(text))
	root, err := parseLenientJSON(linesAsList(body), fileName)
	if err != nil {
		return nil, err
	}
	root, err = file.unwrapTasks(root)
	if err != nil {
		return nil, err
	}
	file.tasks = []hujson.Value{root}
	if list, ok := root.Value.(*hujson.Array); ok {
		file.tasks = list.Elements
	}
	if len(file.tasks) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(file.tasks), "limit", maxTasks)
	}
	if len(file.tasks) == 0 {
		return nil, api.Usage("usage.no_tasks", "file", fileName)
	}
	return file, nil
}

// unwrapTasks returns the list of {"tasks": [...]}, and any other value as it is.
func (f *tasksFile) unwrapTasks(root hujson.Value) (hujson.Value, error) {
	wrapper, isObject := root.Value.(*hujson.Object)
	isTasks := func(member hujson.ObjectMember) bool { return api.NormalizeKey(keyOf(member)) == "tasks" }
	if !isObject || !slices.ContainsFunc(wrapper.Members, isTasks) {
		return root, nil
	}
	inFile := api.NewMessage("usage.in_file", "file", f.name)
	var tasks *hujson.Value
	for _, member := range wrapper.Members {
		key := keyOf(member)
		isDefaults := api.NormalizeKey(key) == "defaults"
		switch {
		case (isTasks(member) && tasks != nil) || (isDefaults && f.defaults != nil):
			return root, withLocation(api.Usage("usage.key_twice", "key", key), inFile)
		case isTasks(member):
			tasks = &member.Value
		case isNull(member.Value):
		case isDefaults:
			f.defaults = &member.Value
		case affectsTasks(key):
			// If the key were ignored, a "read_only" meant for all the tasks would let them write.
			return root, api.Usage("usage.key_outside", "file", f.name, "key", key)
		default:
			if err := checkKeyOutsideTasks(member); err != nil {
				return root, withLocation(err, inFile)
			}
			f.ignore(key)
		}
	}
	return *tasks, nil
}

// applyTo applies the defaults, and then each task's own keys, to the input at the task's place.
func (f *tasksFile) applyTo(inputs []api.TaskInput) error {
	var defaults taskKeys
	if f.defaults != nil {
		var err error
		defaults, err = f.readKeys(*f.defaults)
		if err != nil {
			return withLocation(err, api.NewMessage("input.in_defaults", "file", f.name))
		}
	}
	for i, task := range f.tasks {
		own, err := f.readKeys(task)
		if err != nil {
			return withLocation(err, api.NewMessage("usage.in_item", "file", f.name, "n", i+1))
		}
		defaults.forTaskWith(&own).applyTo(&inputs[i])
		own.applyTo(&inputs[i])
	}
	return nil
}

// taskKeys are the options that one object of the file gives.
type taskKeys struct {
	given  []*api.Option
	values api.TaskInput
}

func (k *taskKeys) has(key string) bool {
	return slices.ContainsFunc(k.given, func(option *api.Option) bool { return option.Key == key })
}

// forTaskWith returns the defaults that hold for a task. Its own parents replace theirs, or the parent of all the others would wait for itself.
func (k *taskKeys) forTaskWith(own *taskKeys) *taskKeys {
	if !own.has("after") {
		return k
	}
	defaults := *k
	defaults.values.After = nil
	return &defaults
}

func (k *taskKeys) applyTo(input *api.TaskInput) {
	// A prompt replaces the one from the flags or the defaults, in whichever form each is given.
	if k.has("prompt") || k.has("prompt_file") {
		input.Prompt = ""
		input.PromptFile = ""
	}
	for _, option := range k.given {
		option.Copy(input, &k.values)
	}
}

// readKeys reads a task, or the defaults. A null is a key left out.
func (f *tasksFile) readKeys(value hujson.Value) (keys taskKeys, err error) {
	object, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return keys, api.Usage("usage.not_object")
	}
	var unknown []hujson.ObjectMember
	for _, member := range object.Members {
		option := optionForKey(keyOf(member))
		switch {
		case option == nil:
			unknown = append(unknown, member)
		case isNull(member.Value):
		case keys.has(option.Key):
			return keys, api.Usage("usage.key_twice", "key", option.Key)
		default:
			keys.given = append(keys.given, option)
			if err := option.SetFromJSON(&keys.values, member.Value.Pack()); err != nil {
				return keys, err
			}
		}
	}
	for _, member := range unknown {
		key := keyOf(member)
		// Ignoring a misspelt key would start a task other than the one that was meant.
		meant := IntendedKey(key)
		if meant != "" && !keys.has(meant) && !mayBeLabel(key, meant) {
			return keys, api.Usage("usage.key_misspelt", "key", key, "meant", meant)
		}
		if err := checkSafeToIgnore(member); err != nil {
			return keys, err
		}
		f.ignore(key)
	}
	return keys, nil
}

func (f *tasksFile) ignore(key string) { f.ignoredKeys[api.Clip(key, 40)] = true }

// warnings name what the file holds that no task gets.
func (f *tasksFile) warnings() (warnings []api.Message) {
	const maxNamedKeys = 5
	if f.hasTextOutsideFence {
		warnings = append(warnings, api.NewMessage("input.outside_fence", "file", f.name))
	}
	keys := slices.Sorted(maps.Keys(f.ignoredKeys))
	for _, key := range keys[:min(len(keys), maxNamedKeys)] {
		warnings = append(warnings, f.ignoredKeyWarning(key))
	}
	if len(keys) > maxNamedKeys {
		warnings = append(warnings, api.NewMessage("input.more_keys_unknown", "file", f.name, "count", len(keys)-maxNamedKeys))
	}
	return warnings
}

func (f *tasksFile) ignoredKeyWarning(key string) api.Message {
	meant := IntendedKey(key)
	if isHookName(key) {
		return api.NewMessage("input.key_is_no_order", "file", f.name, "key", key)
	}
	if meant != "" && mayBeLabel(key, meant) {
		return api.NewMessage("input.key_ignored_near", "file", f.name, "key", key, "meant", meant)
	}
	return api.NewMessage("usage.key_unknown", "file", f.name, "key", key)
}

// optionForKey ignores case and separators. It returns nil for an unknown key.
func optionForKey(key string) *api.Option {
	key = api.NormalizeKey(key)
	for _, option := range api.TaskOptions() {
		if slices.ContainsFunc(option.Keys(), func(own string) bool { return strings.ReplaceAll(own, "_", "") == key }) {
			return option
		}
	}
	return nil
}
