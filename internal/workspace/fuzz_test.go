package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

// awkwardNames look like a part of git's own output.
var awkwardNames = []string{"a.txt", ":100644 a", "tab\there", "line\nbreak", "1\t2\tx", " space ", `"quoted"`, "中文\xff", `back\slash`, "cr\r"}

func FuzzParseDiffOfAnyOutput(f *testing.F) {
	for _, out := range []string{"", ":", ":a b c d", ":1 2 3 4 R100\x00from", ":1 2 3 4 M\x00a\x00-\t-\ta\x00\x00diff --git"} {
		f.Add([]byte(out), true)
	}
	f.Fuzz(func(t *testing.T, out []byte, counted bool) {
		edits, _, err := parseDiff(out, counted)
		if err != nil {
			return
		}
		for _, e := range edits {
			// An edit with no path would stand for the repository's root.
			if e.Path == "" {
				t.Fatalf("an edit has no path: %+v", e)
			}
		}
	})
}

func FuzzParseDiffKeepsEveryName(f *testing.F) {
	for i, name := range awkwardNames {
		f.Add(name, awkwardNames[(i+1)%len(awkwardNames)], ":patch\x00")
	}
	f.Fuzz(func(t *testing.T, from, to, patch string) {
		isName := func(name string) bool { return name != "" && !strings.Contains(name, "\x00") }
		if !isName(from) || !isName(to) {
			return
		}
		records := []string{":100644 100644 a b R090", from, to, ":000000 100755 0 c A", from, "1\t2\t", from, to, "-\t-\t" + from, "", patch}
		edits, gotPatch, err := parseDiff([]byte(strings.Join(records, "\x00")), true)
		assert.NoError(t, err)
		assert.Equal(t, "edits", len(edits), 2)
		assert.Equal(t, "rename", edits[0].Change, api.Change{Path: to, From: from, Status: "renamed", Additions: 1, Deletions: 2})
		assert.Equal(t, "new file", edits[1].Change, api.Change{Path: from, Status: "added"})
		assert.Equal(t, "patch", string(gotPatch), patch)

		staged := splitRecords([]byte("100644 abc 0\t" + from + "\x00120000 def 2\t" + to + "\x00"))
		name, entry := parseStaged(staged[1])
		assert.Equal(t, "staged", []string{name, entry.mode, entry.id}, []string{to, modeLink, "def"})
	})
}

func FuzzReparentKeepsTheAuthorAndTheMessage(f *testing.F) {
	f.Add("subject\n\nparent 123\nauthor x\n", "-----BEGIN\n\nauthor forged\n-----END")
	f.Fuzz(func(t *testing.T, message, signature string) {
		const people = "author A <a> 1 +0000\ncommitter C <c> 2 +0000"
		object := fmt.Sprintf("tree old\nparent old\n%s\ngpgsig %s\n\n%s", people, strings.ReplaceAll(signature, "\n", "\n "), message)
		assert.Equal(t, "commit", reparent(object, "new", []string{"p"}), "tree new\nparent p\n"+people+"\n\n"+message)
	})
}

// FuzzGitReadsBackASetting has git itself read what configEntry makes of a setting that git has listed.
func FuzzGitReadsBackASetting(f *testing.F) {
	for _, text := range awkwardNames {
		f.Add(text, text+" # ; ]")
	}
	f.Fuzz(func(t *testing.T, subsection, value string) {
		gitCanListIt := !strings.Contains(subsection+value, "\x00") && !strings.Contains(subsection, "\n")
		if !gitCanListIt {
			return
		}
		folder := newFolderOf(t, nil)
		key := "branch." + subsection + ".description"
		assert.NoError(t, os.WriteFile(filepath.Join(folder.root, "config"), []byte(configEntry(key, value)), 0o600))
		listed, err := folder.run("", "git", "config", "--file", "config", "--list", "-z")
		assert.NoError(t, err)
		assert.Equal(t, "setting", listed, key+"\n"+value+"\x00")
	})
}
