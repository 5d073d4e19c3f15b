package opencode

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// configuredServers is the part of a directory's config that names programs which the engine keeps running.
type configuredServers struct {
	MCP map[string]struct{ Command []string }
	LSP map[string]struct{ Command []string }
}

// mcpNames lists the MCP servers as they stand in the names of their tools.
func (s configuredServers) mcpNames() (names []string) {
	for name := range s.MCP {
		names = append(names, strings.Map(asInToolName, name))
	}
	return names
}

func asInToolName(char rune) rune {
	isKept := char == '-' || 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9'
	if isKept {
		return char
	}
	return '_'
}

func (s configuredServers) mayRunAs(argv []string) bool {
	for _, server := range slices.Concat(slices.Collect(maps.Values(s.MCP)), slices.Collect(maps.Values(s.LSP))) {
		if mayRunServer(argv, server.Command) {
			return true
		}
	}
	return false
}

// mayRunServer goes by a command's operands if it has any, since a launcher such as npx runs under another name, with other flags.
func mayRunServer(argv, command []string) bool {
	if len(command) == 0 {
		return false
	}
	operands := slices.DeleteFunc(slices.Clone(command[1:]), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(operands) == 0 {
		return slices.Contains(programNames(argv), programName(command[0]))
	}
	words := spacedWords(strings.Join(argv, " "))
	return !slices.ContainsFunc(operands, func(operand string) bool { return !strings.Contains(words, spacedWords(operand)) })
}

// programNames has the name of the program and, as that may be an interpreter, of its first argument.
func programNames(argv []string) (names []string) {
	for _, word := range argv[:min(len(argv), 2)] {
		names = append(names, programName(word))
	}
	return names
}

func programName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// isEngineHelper knows the processes that the engine keeps for all its rounds: MCP servers, language servers, and the git of its snapshots.
func isEngineHelper(argv []string, configured []configuredServers) bool {
	languageServer := regexp.MustCompile(`lang(uage)?[-_]?server|(^|[-_])(lsp|mcp)($|[-_])|-ls$|^(gopls|clangd|rust-analyzer|zls|jdtls|nixd|texlab)$`)
	names := programNames(argv)
	isSnapshot := slices.Contains(names, "git") && slices.Contains(argv, "--git-dir")
	isConfigured := slices.ContainsFunc(configured, func(servers configuredServers) bool { return servers.mayRunAs(argv) })
	return isSnapshot || isConfigured || slices.Contains(argv, "--stdio") || slices.ContainsFunc(names, languageServer.MatchString)
}
