package acp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"de-run/internal/api"
)

// This file reads what each agent says outside the protocol. The contract tier holds each reader to the real agent.

// sessionFailure is how the adapters of Claude Code and Codex tell of an error, to a client that asks for it.
type sessionFailure struct {
	Category, Severity, Title, Details string
	Actions                            []string
}

func sessionFailureSigns(meta json.RawMessage) signs {
	var wire struct {
		Jetbrains struct {
			Air struct{ SessionFailure sessionFailure }
		}
	}
	_ = decode(meta, &wire) // most messages have none
	told := wire.Jetbrains.Air.SessionFailure
	f := told.failure()
	isRetry := strings.HasPrefix(told.Title, "Retrying") || strings.HasPrefix(told.Title, "Reconnecting")
	switch {
	case told.Severity == "warning" && isRetry:
		return signs{retry: f}
	case told.Severity != "error":
		return signs{}
	case mentions(f.text, "stream closed before", "empty or malformed response"):
		return signs{isCut: true}
	}
	return signs{failure: f}
}

// failure lets the words decide, and the category where they say nothing.
func (s sessionFailure) failure() *failure {
	f := &failure{text: s.Title}
	if s.Details != "" {
		f.text += ": " + s.Details
	}
	// Codex calls a filtered reply a broken stream, but calling again would not help.
	if mentions(f.text, "reason: content_filter") {
		return &failure{text: "the reply was stopped by the content filter", kind: api.KindProvider}
	}
	if f.class() != classUnknown {
		return f
	}
	switch {
	case s.Category == "access":
		f.kind = api.KindAuth
	case s.Category == "limit" && (s.Severity == "warning" || slices.Contains(s.Actions, "retry")):
		f.kind = api.KindRateLimit
	case s.Category == "limit" && len(s.Actions) == 0:
		f.kind = api.KindQuota
	case s.Category == "service" || s.Category == "connection":
		f.kind = api.KindProvider
	}
	return f
}

func readAdapterReply(reply *promptReply) signs { return sessionFailureSigns(reply.Meta) }

// readAdapterUpdate also reads a command's output and exit code, which both adapters give as those of a terminal.
func readAdapterUpdate(u *update) signs {
	var meta struct {
		Output struct{ Data string } `json:"terminal_output_delta"`
		Exit   struct {
			Code *int `json:"exit_code"`
		} `json:"terminal_exit"`
		Codex struct{ ThreadStatus struct{ Type string } }
	}
	_ = decode(u.Meta, &meta) // most updates have none
	found := sessionFailureSigns(u.Meta)
	found.moreOutput = meta.Output.Data
	found.exitCode = meta.Exit.Code
	// The reply gives the cause, unless the adapter is too old for that. Its error is then in the text, and must not pass for an answer.
	found.isCut = found.isCut || meta.Codex.ThreadStatus.Type == "systemError"
	return found
}

var claudeExitCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:```\n)?Exit code (\\d+)(?:\n|$)") })

// readClaudeUpdate takes a failed command's exit code from its output, since the adapter gives every such command the code 1.
func readClaudeUpdate(u *update) signs {
	found := readAdapterUpdate(u)
	if found.moreOutput == "" {
		_ = json.Unmarshal(u.RawOutput, &found.output) // only a call that has ended well has it
	}
	match := claudeExitCode().FindStringSubmatch(cmp.Or(found.moreOutput, u.shownOutput()))
	switch {
	case u.Status == "completed":
	case match != nil:
		code, _ := strconv.Atoi(match[1]) // they are digits
		found.exitCode = &code
	case u.Status == "failed":
		found.exitCode = nil // the output came in an earlier update
	}
	return found
}

// readOpenCode2Update reads a retry, in which the model is told to go on from where its reply broke off.
func readOpenCode2Update(u *update) signs {
	var meta struct {
		Retry *struct {
			Error struct {
				Message string
				Status  int
			}
		} `json:"opencode/retry"`
	}
	_ = decode(u.Meta, &meta) // most updates have none
	if meta.Retry == nil {
		return signs{}
	}
	return signs{retry: &failure{text: meta.Retry.Error.Message, status: meta.Retry.Error.Status}, keepsText: true}
}

var geminiRetry = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in `) })

// readGeminiUpdate takes a reply for cut until its counts come. A stream that breaks after a tool call shows in no other way.
func readGeminiUpdate(u *update) signs {
	switch u.SessionUpdate {
	case updateText:
		return signs{isCut: true}
	case updateUsage:
		return signs{isWhole: true}
	case updateThought:
		if match := geminiRetry().FindStringSubmatch(u.text()); match != nil {
			return signs{retry: &failure{text: match[1]}}
		}
		var meta struct{ Retry bool }
		_ = decode(u.Meta, &meta) // a true thought has none
		return signs{startsOver: meta.Retry}
	}
	// A call's ID is the tool's name, two underscores and the provider's ID.
	tool, _, hasName := strings.Cut(u.ToolCallID, "__")
	if !hasName {
		return signs{}
	}
	return signs{tool: tool}
}

// readGeminiReply takes the cached tokens out of the input, and leaves the total to be added up, since Gemini's lacks those of thought.
func readGeminiReply(reply *promptReply) signs {
	if reply.Usage == nil {
		return signs{}
	}
	used := *reply.Usage
	used.InputTokens -= used.CachedReadTokens
	used.TotalTokens = 0
	return signs{usage: &used}
}

// readQwenUpdate reads the counts of each call to the model, which come in an empty chunk. Their input includes
// the cached tokens, and their output those of thought.
func readQwenUpdate(u *update) signs {
	var meta struct {
		ToolName string
		Usage    *usage
	}
	var result struct {
		Output   string
		ExitCode *int
	}
	_ = decode(u.Meta, &meta)        // most updates have none
	_ = decode(u.RawOutput, &result) // only a command has this shape
	found := signs{tool: meta.ToolName, output: result.Output, exitCode: result.ExitCode}
	if told := meta.Usage; told != nil {
		found.usage = &usage{InputTokens: told.InputTokens - told.CachedReadTokens, CachedReadTokens: told.CachedReadTokens, OutputTokens: told.OutputTokens}
	}
	return found
}
