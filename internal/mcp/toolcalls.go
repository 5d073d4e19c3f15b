package mcp

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// toolSchemas holds each tool's input, by the tool's name. It is the view.CommandWording of mcp --text.
type toolSchemas map[string]*jsonschema.Schema

// foldedVerb is a verb whose work another verb's tool does.
type foldedVerb struct {
	tool string
	// switchKey is the key that makes the tool do that work, if it needs one.
	switchKey string
}

func foldedVerbs() map[string]foldedVerb {
	return map[string]foldedVerb{
		"result": {tool: "wait"},
		"list":   {tool: "status"},
		"log":    {tool: "status", switchKey: "log"},
		"models": {tool: "status", switchKey: "models"},
	}
}

const (
	flagPattern = `--[a-z][a-z-]*`
	// argumentPattern tells an argument from the prose that follows a command. It is a flag, a value of the
	// template, an ID, a quoted text, a number, a placeholder in capitals, or the prompt "continue".
	argumentPattern = flagPattern + `|\{\{\.\w+\}\}|(?:run|task)_\w+|"[^"]*"|\d+\b|[A-Z]+\b(?:\.\.\.)?|continue\b`
)

var (
	commandArgument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(argumentPattern) })
	shellWord       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|\S+`) })
	// commandOrFlag also matches the commands of git, so that their flags are not taken for de-run's.
	commandOrFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:de-run|git)(?: [a-z|]+)?(?: (?:` + argumentPattern + `))*|` + flagPattern)
	})
)

// Entry rewrites the commands in a text of de-run's own as tool calls, and its flags as keys.
// What no tool can do, such as doctor, stays a command for the shell.
func (tools toolSchemas) Entry(text string) string {
	return commandOrFlag().ReplaceAllStringFunc(text, func(found string) string {
		if isFlag(found) {
			return tools.flagAsKey(found)
		}
		command, isOurs := strings.CutPrefix(found, "de-run ")
		if !isOurs {
			return found
		}
		verbs, arguments, _ := strings.Cut(command, " ")
		call, hasTool := tools.toolCall(verbs, commandArgument().FindAllString(arguments, -1))
		if !hasTool {
			return found
		}
		return call
	})
}

// CommandLine rewrites one whole command. One with a value that would need escapes stays as it is.
func (tools toolSchemas) CommandLine(line string) string {
	words := shellWord().FindAllString(line, -1)
	if len(words) < 2 || strings.ContainsAny(line, `"\`) {
		return line
	}
	call, hasTool := tools.toolCall(words[1], words[2:])
	if !hasTool {
		return line
	}
	return call
}

func isFlag(argument string) bool { return strings.HasPrefix(argument, "--") }

func keyOfFlag(flag string) string {
	return strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_")
}

func (tools toolSchemas) flagAsKey(flag string) string {
	key := keyOfFlag(flag)
	for _, schema := range tools {
		if schema.Properties[key] != nil || taskSchemaIn(schema).Properties[key] != nil {
			return "`" + key + "`"
		}
	}
	return flag
}

// taskSchemaIn is the schema of each of a tool's tasks. It is empty for a tool that takes none.
func taskSchemaIn(tool *jsonschema.Schema) *jsonschema.Schema {
	tasks := tool.Properties["tasks"]
	if tasks == nil || tasks.Items == nil {
		return &jsonschema.Schema{}
	}
	return tasks.Items
}

// toolCall is the tool and the input that do what a command does. verbs is one verb, or a choice such as diff|apply.
func (tools toolSchemas) toolCall(verbs string, arguments []string) (call string, hasTool bool) {
	firstVerb, _, _ := strings.Cut(verbs, "|")
	name := verbs
	schema := tools[firstVerb]
	folded, isFolded := foldedVerbs()[verbs]
	if isFolded && schema == nil {
		name = folded.tool
		schema = tools[name]
	}
	if schema == nil {
		return "", false
	}
	members, fits := inputMembers(schema, arguments)
	if !fits {
		return "", false
	}
	if folded.switchKey != "" {
		members = append(members, `"`+folded.switchKey+`": true`)
	}
	// Such a command only names its verb, in the middle of a sentence.
	if len(members) == 0 && len(schema.Required) > 0 {
		return name, true
	}
	return name + " {" + strings.Join(members, ", ") + "}", true
}

// inputMembers turns a command's arguments into the members of a JSON object. It fails if the tool has no key for one.
func inputMembers(schema *jsonschema.Schema, arguments []string) (members []string, fits bool) {
	positionalKeys := slices.DeleteFunc([]string{"ids", "id", "prompt", "text"}, func(key string) bool {
		return schema.Properties[key] == nil || key == "id" && schema.Properties["ids"] != nil
	})
	for len(arguments) > 0 {
		var key string
		switch {
		case isFlag(arguments[0]):
			key = keyOfFlag(arguments[0])
			arguments = arguments[1:]
		case len(positionalKeys) > 0:
			key = positionalKeys[0]
			positionalKeys = positionalKeys[1:]
		}
		property := schema.Properties[key]
		if property == nil {
			return nil, false
		}
		if property.Type == "boolean" {
			members = append(members, `"`+key+`": true`)
			continue
		}
		if len(arguments) == 0 {
			return nil, false
		}
		count := 1
		for property.Type == "array" && count < len(arguments) && !isFlag(arguments[count]) {
			count++
		}
		members = append(members, `"`+key+`": `+valueOfType(property.Type, arguments[:count]))
		arguments = arguments[count:]
	}
	return members, true
}

// valueOfType writes one argument, or those of an array, as JSON. The catalogue puts into a command only values that need no escapes.
func valueOfType(jsonType string, arguments []string) string {
	var quoted []string
	for _, argument := range arguments {
		quoted = append(quoted, `"`+strings.Trim(argument, `"'`)+`"`)
	}
	switch jsonType {
	case "array":
		return "[" + strings.Join(quoted, ", ") + "]"
	case "string":
		return quoted[0]
	}
	return arguments[0]
}
