package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"de-run/internal/api"
	"de-run/internal/app"
)

// isHarnessKey is true of a key by which a harness orders or labels its own calls, such as Gemini CLI's wait_for_previous.
// The rule for other keys would take these for an order of tasks, or for a limit on their tools.
func isHarnessKey(key string) bool {
	const labels = "toolcallid tooluseid toolname toolsummary toolaction"
	key = api.NormalizeKey(key)
	return strings.HasPrefix(key, "waitforprevious") || slices.Contains(strings.Fields(labels), key)
}

// keyFilter takes out of one call's input the keys that its tool does not have, or refuses them.
type keyFilter struct {
	tool      string
	schema    *jsonschema.Schema
	onlyReads bool
	// ignored holds the keys of which the caller is to be told.
	ignored []string
}

// keyCheck returns an error if an unknown key of an object must not be ignored.
type keyCheck func(key string, object taskKeys) error

// filterInput returns the input without its unknown keys. Input of the wrong shape is left for the decoder to refuse.
func (f *keyFilter) filterInput(raw json.RawMessage) (json.RawMessage, error) {
	input, isObject := asObject(raw)
	if !isObject {
		return raw, nil
	}
	if err := f.dropUnknown(input, f.schema, f.checkToolKey); err != nil {
		return nil, err
	}
	if f.tool == "start" {
		if err := f.filterTasks(input); err != nil {
			return nil, err
		}
	}
	return api.Marshal(input)
}

func (f *keyFilter) filterTasks(input taskKeys) (err error) {
	if input["defaults"] != nil {
		input["defaults"], err = f.filterTask(input["defaults"])
		if err != nil {
			return err
		}
	}
	var tasks []json.RawMessage
	isList := json.Unmarshal(input["tasks"], &tasks) == nil
	if !isList {
		return nil
	}
	for i := range tasks {
		tasks[i], err = f.filterTask(tasks[i])
		if err != nil {
			return err
		}
	}
	input["tasks"], err = api.Marshal(tasks)
	return err
}

func (f *keyFilter) filterTask(raw json.RawMessage) (json.RawMessage, error) {
	task, isObject := asObject(raw)
	if !isObject {
		return raw, nil
	}
	if err := f.dropUnknown(task, taskSchemaIn(f.schema), f.checkTaskKey); err != nil {
		return nil, err
	}
	return api.Marshal(task)
}

func asObject(raw json.RawMessage) (object taskKeys, isObject bool) {
	err := json.Unmarshal(raw, &object)
	return object, err == nil && object != nil
}

func (f *keyFilter) dropUnknown(object taskKeys, schema *jsonschema.Schema, check keyCheck) error {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		// The decoder takes a key in any case.
		if schema.Properties[strings.ToLower(key)] != nil {
			continue
		}
		isLeftOut := string(object[key]) == "null"
		if !isHarnessKey(key) && !isLeftOut {
			if err := check(key, object); err != nil {
				return err
			}
			f.ignored = append(f.ignored, api.Clip(key, 40))
		}
		delete(object, key)
	}
	return nil
}

// checkTaskKey has the rule of a tasks file.
func (f *keyFilter) checkTaskKey(key string, task taskKeys) error {
	meant := app.IntendedKey(key)
	// A synonym beside the key itself is a label, as "task" is beside "prompt".
	isRespelling := api.NormalizeKey(key) == api.NormalizeKey(meant)
	if meant != "" && (isRespelling || !task.has(meant)) {
		return f.misspelt(key, meant)
	}
	return app.CheckSafeToIgnore(key, task[key])
}

// checkToolKey checks a key at the top of the input.
func (f *keyFilter) checkToolKey(key string, input taskKeys) error {
	meant := api.Closest(key, f.schema.PropertyOrder)
	if meant != "" {
		return f.misspelt(key, meant)
	}
	switch {
	case f.tool == "start":
		return checkKeyBesideTasks(key, input[key])
	case namesTasksOrText(key):
		return f.refused(key)
	case f.onlyReads:
		return nil
	case sparesSomething(key) || app.CheckSafeToIgnore(key, input[key]) != nil:
		return f.refused(key)
	}
	return nil
}

func checkKeyBesideTasks(key string, value json.RawMessage) error {
	meant := app.IntendedKey(key)
	isLabel := meant == "name" || meant == "title"
	if meant != "" && !isLabel {
		return api.Usage("mcp.key_of_task", "key", api.Clip(key, 80), "meant", meant)
	}
	return app.CheckSafeToIgnore(key, value)
}

// namesTasksOrText is true of other names for a call's tasks or its text. Without such a key the call could reach other tasks, or lose the text.
func namesTasksOrText(key string) bool {
	const names = "id task taskid run runid name taskname file message text prompt instruction reply answer"
	return slices.Contains(strings.Fields(names), strings.TrimSuffix(api.NormalizeKey(key), "s"))
}

// sparesSomething is true of a key that asks a call to do less than it would.
func sparesSomething(key string) bool {
	const stems = "except keep skip preview interrupt nointerrupt queue"
	return slices.ContainsFunc(strings.Fields(stems), func(stem string) bool { return strings.HasPrefix(api.NormalizeKey(key), stem) })
}

func (f *keyFilter) misspelt(key, meant string) error {
	return api.Usage("mcp.key_misspelt", "key", api.Clip(key, 80), "meant", meant, "keys", shapeOf(f.schema))
}

func (f *keyFilter) refused(key string) error {
	return api.Usage("mcp.key_refused", "key", api.Clip(key, 80), "tool", f.tool, "keys", shapeOf(f.schema))
}

// ignoredKeys names the first few of the keys that were ignored, or is "".
func (f *keyFilter) ignoredKeys() string {
	const maxNamedKeys = 5
	keys := slices.Compact(slices.Sorted(slices.Values(f.ignored)))
	if len(keys) > maxNamedKeys {
		keys = append(keys[:maxNamedKeys], "…")
	}
	return strings.Join(keys, ", ")
}
