package testkit

import (
	"encoding/json"
	"slices"
	"strings"
)

// A script calls the tools of OpenCode 1. This file turns those calls into the ones that another agent offers.

// scriptedInput has the fields of Bash, Write, Read and Delegate.
type scriptedInput struct {
	Command, FilePath, Content, Description, Prompt string
}

// toolSet makes an agent's call from a scripted one, by the scripted tool's name.
type toolSet map[string]func(scriptedInput) Reply

// CodexYieldMS is the longest that Codex lets a command run before it hands the command back, to be polled.
const CodexYieldMS = 30000

// CodexExec runs a command with Codex's shell tool.
func CodexExec(command string) Reply { return CodexExecFor(command, CodexYieldMS) }

// CodexExecFor has Codex hand the command back after the milliseconds given.
func CodexExecFor(command string, yieldMS int) Reply {
	type execArgs struct {
		Command     string `json:"cmd"`
		YieldTimeMS int    `json:"yield_time_ms"`
	}
	return Call("exec_command", execArgs{Command: command, YieldTimeMS: yieldMS})
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// toolSets is keyed by the name of the agent's shell tool, which tells the agents apart. Qwen Code has the tools of Gemini CLI.
var toolSets = map[string]toolSet{
	"shell": {
		"bash":  func(in scriptedInput) Reply { return Call("shell", Args{"command": in.Command}) },
		"write": func(in scriptedInput) Reply { return Call("write", Args{"path": in.FilePath, "content": in.Content}) },
		"read":  func(in scriptedInput) Reply { return Call("read", Args{"path": in.FilePath}) },
		"task": func(in scriptedInput) Reply {
			return Call("subagent", Args{"agent": "general", "description": in.Description, "prompt": in.Prompt})
		},
	},
	"Bash": {
		"bash": func(in scriptedInput) Reply { return Call("Bash", Args{"command": in.Command}) },
		"write": func(in scriptedInput) Reply {
			return Call("Write", Args{"file_path": in.FilePath, "content": in.Content})
		},
		"read": func(in scriptedInput) Reply { return Call("Read", Args{"file_path": in.FilePath}) },
	},
	// Codex offers a model that it does not know no tool for files.
	"exec_command": {
		"bash": func(in scriptedInput) Reply { return CodexExec(in.Command) },
		"write": func(in scriptedInput) Reply {
			return CodexExec("printf %s " + shellWord(in.Content) + " >" + shellWord(in.FilePath))
		},
		"read": func(in scriptedInput) Reply { return CodexExec("cat " + shellWord(in.FilePath)) },
	},
	"run_shell_command": {
		"bash": func(in scriptedInput) Reply { return Call("run_shell_command", Args{"command": in.Command}) },
		"write": func(in scriptedInput) Reply {
			return Call("write_file", Args{"file_path": in.FilePath, "content": in.Content})
		},
		"read": func(in scriptedInput) Reply { return Call("read_file", Args{"file_path": in.FilePath}) },
	},
}

// inOfferedTools rewrites a reply's calls for the agent that made the request. A call that the agent has no match for stays as it is.
func inOfferedTools(reply Reply, request Request) Reply {
	tools := toolSetOf(request)
	// The script keeps its own calls, since it may give them again.
	reply.Tools = slices.Clone(reply.Tools)
	for i, call := range reply.Tools {
		rewrite, hasMatch := tools[call.Name]
		if !hasMatch {
			continue
		}
		var input scriptedInput
		err := json.Unmarshal(call.Args, &input)
		if err == nil {
			reply.Tools[i] = rewrite(input).Tools[0]
		}
	}
	return reply
}

func toolSetOf(request Request) toolSet {
	for _, name := range request.Tools {
		if tools, found := toolSets[name]; found {
			return tools
		}
	}
	return nil
}
