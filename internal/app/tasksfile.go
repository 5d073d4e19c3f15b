package app

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"de-run/internal/api"
)

// Item is one task as a caller describes it: in flags, or in a tasks file under these keys.
type Item struct {
	Dir, Prompt, PromptFile, Title, Session, Name string
	Engine, Model, Agent, Setup, Check            string
	ReadOnly, Worktree, Ask                       bool
	// Timeout and Rounds are nil for their defaults.
	Timeout, Rounds     *int
	MaxSteps, MaxTokens int
	// Schema is a JSON Schema, or the path of one as a JSON string.
	Schema json.RawMessage
}

func (it *Item) fields() map[string]any {
	return map[string]any{
		"dir": &it.Dir, "prompt": &it.Prompt, "prompt_file": &it.PromptFile, "title": &it.Title, "session": &it.Session,
		"name": &it.Name, "engine": &it.Engine, "model": &it.Model, "agent": &it.Agent, "setup": &it.Setup, "check": &it.Check,
		"read_only": &it.ReadOnly, "worktree": &it.Worktree, "ask": &it.Ask, "timeout": &it.Timeout, "rounds": &it.Rounds,
		"max_steps": &it.MaxSteps, "max_tokens": &it.MaxTokens, "schema": &it.Schema,
	}
}

var itemKeys = slices.Sorted(maps.Keys(new(Item).fields()))

// synonyms are other words for a key. To ignore one would start a task other than the one meant.
var synonyms = map[string]string{
	"sessionid": "session", "directory": "dir", "cwd": "dir", "workdir": "dir", "path": "dir", "folder": "dir",
	"task": "prompt", "text": "prompt", "message": "prompt", "modelid": "model",
}

// fold makes keys equal that differ in case and separators.
func fold(key string) string { return separators.Replace(strings.ToLower(key)) }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// maxNesting is far above any schema's, and far below what would overflow the parser's stack.
const maxNesting = 10000

// parseJSON takes comments, trailing commas and any line ends.
func parseJSON(text []byte, file string) (hujson.Value, error) {
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	if nesting(text) > maxNesting {
		return hujson.Value{}, api.Usage("usage.nesting", "file", file)
	}
	// A comment on the last line needs an end.
	value, err := hujson.Parse(append(text, '\n'))
	if err != nil {
		return value, api.Usage("usage.syntax", "file", file, "cause", api.Clip(strings.TrimPrefix(err.Error(), "hujson: "), 200))
	}
	value.Minimize()
	return value, nil
}

// nesting is the greatest depth of brackets outside strings.
func nesting(text []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			quoted = false // a comment may hold a lone quote
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == '[' || c == '{'):
			depth++
			deepest = max(deepest, depth)
		case !quoted && (c == ']' || c == '}'):
			depth = max(depth-1, 0)
		}
	}
	return deepest
}

// tasksFile reads the items of one file, each on top of the flags.
type tasksFile struct {
	name     string
	flags    Item
	warnings []api.Message
}

func (f *tasksFile) parse(text []byte) ([]Item, error) {
	root, err := parseJSON(text, f.name)
	if err != nil {
		return nil, err
	}
	if wrapper, ok := root.Value.(*hujson.Object); ok {
		if root, err = f.unwrap(root, wrapper); err != nil {
			return nil, err
		}
	}
	values := []hujson.Value{root}
	if list, ok := root.Value.(*hujson.Array); ok {
		values = list.Elements
	}
	if len(values) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(values), "limit", maxTasks)
	}
	if len(values) == 0 {
		return nil, api.Usage("usage.no_tasks", "file", f.name)
	}
	items := make([]Item, len(values))
	for i, value := range values {
		if items[i], err = f.item(value); err != nil {
			return nil, place(err, api.NewMessage("usage.in_item", "file", f.name, "n", i+1))
		}
	}
	return items, nil
}

func place(err error, where api.Message) error {
	fault := api.AsFault(err, api.KindUsage, "usage.other")
	fault.Where = &where
	return fault
}

func keyOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// unwrap returns the list of {"tasks": [...]}, and any other object as it is.
func (f *tasksFile) unwrap(root hujson.Value, wrapper *hujson.Object) (hujson.Value, error) {
	at := slices.IndexFunc(wrapper.Members, func(m hujson.ObjectMember) bool { return fold(keyOf(m)) == "tasks" })
	if at < 0 {
		return root, nil
	}
	for i, member := range wrapper.Members {
		switch key := keyOf(member); {
		case i == at:
		case fold(key) == "tasks":
			return root, place(api.Usage("usage.key_twice", "key", key), api.NewMessage("usage.in_file", "file", f.name))
		case knownKey(key) != "" && knownKey(key) != "name" && knownKey(key) != "title":
			// Ignored, a "read_only" meant for all the tasks would let them write.
			return root, api.Usage("usage.key_outside", "file", f.name, "key", key)
		default:
			f.warn(key)
		}
	}
	return wrapper.Members[at].Value, nil
}

func knownKey(key string) string {
	if i := slices.IndexFunc(itemKeys, func(known string) bool { return fold(known) == fold(key) }); i >= 0 {
		return itemKeys[i]
	}
	return ""
}

func (f *tasksFile) warn(key string) {
	key = api.Clip(key, 40)
	if len(f.warnings) < 5 && !slices.ContainsFunc(f.warnings, func(m api.Message) bool { return m.Args["key"] == key }) {
		f.warnings = append(f.warnings, api.NewMessage("usage.key_unknown", "file", f.name, "key", key))
	}
}

func (f *tasksFile) item(value hujson.Value) (Item, error) {
	item := f.flags
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return item, api.Usage("usage.not_object")
	}
	fields, given := item.fields(), map[string]bool{}
	var unknown []string
	for _, member := range object.Members {
		key := knownKey(keyOf(member))
		switch {
		case key == "":
			unknown = append(unknown, keyOf(member))
		case given[key]:
			return item, api.Usage("usage.key_twice", "key", key)
		case member.Value.Value.Kind() != 'n':
			given[key] = true
			if err := assign(fields[key], key, member.Value.Pack()); err != nil {
				return item, err
			}
		}
	}
	for _, key := range unknown {
		if meant := meantKey(key); meant != "" && !given[meant] {
			return item, api.Usage("usage.key_misspelt", "key", key, "meant", meant)
		}
		f.warn(key)
	}
	// An item's prompt replaces the flag's, in whichever form each is given.
	if given["prompt"] && !given["prompt_file"] {
		item.PromptFile = ""
	} else if given["prompt_file"] && !given["prompt"] {
		item.Prompt = ""
	}
	return item, nil
}

func assign(field any, key string, raw []byte) error {
	wrong := api.Usage("usage.want_number", "key", key)
	switch field := field.(type) {
	case *json.RawMessage:
		*field = raw
		return nil
	case **int:
		*field, raw = nil, plainNumber(raw) // it points at the flag's value, which other items share
	case *int:
		raw = plainNumber(raw)
	case *bool:
		wrong = api.Usage("usage.want_bool", "key", key)
	case *string:
		wrong = api.Usage("usage.want_text", "key", key)
	}
	if json.Unmarshal(raw, field) != nil {
		return wrong
	}
	// The decoder puts U+FFFD in place of half a surrogate pair.
	if text, ok := field.(*string); ok && strings.Contains(*text, "\ufffd") &&
		strings.Count(*text, "\ufffd") > bytes.Count(raw, []byte("\ufffd"))+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`)) {
		return api.Usage("usage.surrogate", "key", key)
	}
	return nil
}

// plainNumber respells 600.0, 6e2 and "600" as 600, and leaves what is no number as it is.
func plainNumber(raw []byte) []byte {
	var number json.Number
	if json.Unmarshal(raw, &number) == nil {
		if value, err := number.Float64(); err == nil {
			return strconv.AppendFloat(nil, value, 'f', -1, 64)
		}
	}
	return raw
}

func meantKey(key string) string {
	if meant, found := synonyms[fold(key)]; found {
		return meant
	}
	return Closest(key, itemKeys)
}
