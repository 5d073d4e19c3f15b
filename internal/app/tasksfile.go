package app

import (
	"slices"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

const maxUnknownKeyWarnings = 5

// tasksFileParser reads the tasks of one file. Their keys are those of api.TaskOptions.
type tasksFileParser struct {
	fileName string
	// defaults is what each task starts from.
	defaults api.TaskInput
	warnings []api.Message
}

// parse takes a list of tasks, {"tasks": [...]}, or a single task.
func (p *tasksFileParser) parse(text []byte) ([]api.TaskInput, error) {
	root, err := parseLenientJSON(text, p.fileName)
	if err != nil {
		return nil, err
	}
	root, err = p.unwrapTasks(root)
	if err != nil {
		return nil, err
	}
	values := []hujson.Value{root}
	if list, ok := root.Value.(*hujson.Array); ok {
		values = list.Elements
	}
	if len(values) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(values), "limit", maxTasks)
	}
	if len(values) == 0 {
		return nil, api.Usage("usage.no_tasks", "file", p.fileName)
	}
	var inputs []api.TaskInput
	for i, value := range values {
		input, err := p.parseTask(value)
		if err != nil {
			return nil, withLocation(err, api.NewMessage("usage.in_item", "file", p.fileName, "n", i+1))
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// unwrapTasks returns the list of {"tasks": [...]}, and any other value as it is.
func (p *tasksFileParser) unwrapTasks(root hujson.Value) (hujson.Value, error) {
	wrapper, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return root, nil
	}
	isTasks := func(member hujson.ObjectMember) bool { return api.NormalizeKey(keyOf(member)) == "tasks" }
	tasksIndex := slices.IndexFunc(wrapper.Members, isTasks)
	if tasksIndex < 0 {
		return root, nil
	}
	for i, member := range wrapper.Members {
		key := keyOf(member)
		switch {
		case i == tasksIndex:
		case isTasks(member):
			return root, withLocation(api.Usage("usage.key_twice", "key", key), api.NewMessage("usage.in_file", "file", p.fileName))
		case affectsTasks(key):
			// If the key were ignored, a "read_only" meant for all the tasks would let them write.
			return root, api.Usage("usage.key_outside", "file", p.fileName, "key", key)
		default:
			p.warnOfUnknownKey(key)
		}
	}
	return wrapper.Members[tasksIndex].Value, nil
}

// affectsTasks is false for a name or a title, which may simply label the file.
func affectsTasks(key string) bool {
	option := optionForKey(key)
	return option != nil && option.Key != "name" && option.Key != "title"
}

// parseTask returns the defaults with the object's keys applied. A null is a key left out.
func (p *tasksFileParser) parseTask(value hujson.Value) (api.TaskInput, error) {
	input := p.defaults
	object, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return input, api.Usage("usage.not_object")
	}
	given := map[string]bool{}
	var unknownKeys []string
	for _, member := range object.Members {
		option := optionForKey(keyOf(member))
		switch {
		case option == nil:
			unknownKeys = append(unknownKeys, keyOf(member))
		case given[option.Key]:
			return input, api.Usage("usage.key_twice", "key", option.Key)
		case !isNull(member.Value):
			given[option.Key] = true
			if err := option.SetFromJSON(&input, member.Value.Pack()); err != nil {
				return input, err
			}
		}
	}
	for _, key := range unknownKeys {
		// Ignoring a misspelt key would start a task other than the one that was meant.
		if meant := intendedKey(key); meant != "" && !given[meant] {
			return input, api.Usage("usage.key_misspelt", "key", key, "meant", meant)
		}
		p.warnOfUnknownKey(key)
	}
	// A task's own prompt replaces the default prompt, in whichever form each is given.
	if given["prompt"] && !given["prompt_file"] {
		input.PromptFile = ""
	}
	if given["prompt_file"] && !given["prompt"] {
		input.Prompt = ""
	}
	return input, nil
}

func (p *tasksFileParser) warnOfUnknownKey(key string) {
	key = api.Clip(key, 40)
	alreadyWarned := slices.ContainsFunc(p.warnings, func(warning api.Message) bool { return warning.Args["key"] == key })
	if !alreadyWarned && len(p.warnings) < maxUnknownKeyWarnings {
		p.warnings = append(p.warnings, api.NewMessage("usage.key_unknown", "file", p.fileName, "key", key))
	}
}

// optionForKey ignores case and separators. It returns nil for an unknown key.
func optionForKey(key string) *api.Option {
	key = api.NormalizeKey(key)
	for _, option := range api.TaskOptions() {
		if api.NormalizeKey(option.Key) == key {
			return option
		}
	}
	return nil
}

// intendedKey returns the key of which an unknown key is a synonym or a misspelling, or "".
func intendedKey(unknown string) string {
	switch api.NormalizeKey(unknown) {
	case "sessionid":
		return "session"
	case "directory", "cwd", "workdir", "path", "folder":
		return "dir"
	case "task", "text", "message":
		return "prompt"
	case "modelid":
		return "model"
	}
	var keys []string
	for _, option := range api.TaskOptions() {
		keys = append(keys, option.Key)
	}
	slices.Sort(keys)
	return api.Closest(unknown, keys)
}
