//go:build agents

package agents

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/mainagent"
)

// codeBlock matches a fenced block, and the paragraph before it.
var codeBlock = regexp.MustCompile("((?:.+\n)*)\n```(\\w*)\n((?s:.*?))```")

// docsSection is the text below a heading of docs/harnesses.md, and within it below the harness's own heading.
func docsSection(u mainagent.User, heading string) string {
	u.T.Helper()
	page, err := filepath.Abs("../../../docs/harnesses.md")
	assert.NoError(u.T, err)
	section := firstMatch(u.T, `(?s)\n## `+heading+`\n(.*?)\n## `, u.Read(page))
	return firstMatch(u.T, `(?s)\n### `+u.Agent.Name+`\n(.*?)(?:\n### |$)`, section)
}

// followDocs does what the harness's part of a section says. It types each block of shell, and
// adds each other block to the file that the paragraph before it names.
func followDocs(u mainagent.User, heading string) {
	u.T.Helper()
	blocks := codeBlock.FindAllStringSubmatch(docsSection(u, heading), -1)
	if len(blocks) == 0 {
		u.T.Fatalf("%s has no lines for %s", heading, u.Agent.Name)
	}
	for _, block := range blocks {
		paragraph, language, lines := block[1], block[2], block[3]
		if language == "sh" {
			u.Type(lines)
			continue
		}
		path := filepath.Join(u.Home.Dir, fileNamedIn(u, paragraph))
		if language == "json" {
			addSettings(u, path, lines)
			continue
		}
		u.Write(path, u.Read(path)+"\n"+lines)
	}
}

// fileNamedIn is the first file that a paragraph names, as a path from the home.
func fileNamedIn(u mainagent.User, paragraph string) string {
	u.T.Helper()
	return firstMatch(u.T, "`~/([^`]+)`", paragraph)
}

// addSettings adds the members of one JSON object to that in a file. Objects that both have are merged.
func addSettings(u mainagent.User, path, settings string) {
	u.T.Helper()
	u.Write(path, string(mergeJSON(u, json.RawMessage(u.Read(path)), json.RawMessage(settings))))
}

func mergeJSON(u mainagent.User, old, added json.RawMessage) json.RawMessage {
	u.T.Helper()
	if !strings.HasPrefix(string(old), "{") {
		return added
	}
	var members, addedMembers map[string]json.RawMessage
	assert.NoError(u.T, json.Unmarshal(old, &members))
	assert.NoError(u.T, json.Unmarshal(added, &addedMembers))
	for key, value := range addedMembers {
		members[key] = mergeJSON(u, members[key], value)
	}
	merged, err := json.Marshal(members)
	assert.NoError(u.T, err)
	return merged
}
