package skill

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestTheSkillFitsItsFormatAndItsBudget(t *testing.T) {
	// One harness lists only 250 characters of a description. A colon would need quotes in YAML.
	if !regexp.MustCompile(`^---\nname: de-run\ndescription: [^:#\n]{1,250}\n---\n`).MatchString(Text()) {
		t.Errorf("bad front matter:\n%.400s", Text())
	}
	// Tokenizers take about four bytes of English for a token, and fewer of commands.
	if size := len(Text()); size > 1500*3 {
		t.Errorf("%d bytes may be more than 1,500 tokens", size)
	}
}

func TestInstallReplacesOnlyWhatNobodyEdited(t *testing.T) {
	older := withChecksum("an older skill\n")
	for name, test := range map[string]struct {
		found string
		force bool
		want  api.SkillState
	}{
		"absent":                 {found: "", want: api.SkillInstalled},
		"current":                {found: Text(), want: api.SkillCurrent},
		"older":                  {found: older, want: api.SkillUpdated},
		"older, through git":     {found: strings.ReplaceAll(older, "\n", "\r\n"), want: api.SkillUpdated},
		"edited":                 {found: strings.Replace(older, "older", "altered", 1), want: api.SkillEdited},
		"added to":               {found: Text() + "my own rule\n", want: api.SkillEdited},
		"another's":              {found: "the Python tool's skill\n", want: api.SkillEdited},
		"edited, and then force": {found: Text() + "my own rule\n", force: true, want: api.SkillUpdated},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			path := filepath.Join(folder, "de-run", "SKILL.md")
			if test.found != "" {
				writeFile(t, path, test.found)
			}
			got := Install([]Folder{{Path: folder}}, test.force)
			want := Text()
			if test.want == api.SkillEdited {
				want = test.found
			}
			if got.Copies[0].State != test.want || got.OK == (test.want == api.SkillEdited) {
				t.Errorf("got %+v, want %s", got, test.want)
			}
			if text, _ := os.ReadFile(path); string(text) != want {
				t.Errorf("the file holds %.80q, want %.80q", text, want)
			}
		})
	}
}

func TestAFolderThatFailsStopsNoOther(t *testing.T) {
	home := t.TempDir()
	writeFile(t, filepath.Join(home, ".agents"), "a file in the way")
	got := Install(Folders(home), false)
	if got.OK || len(got.Copies) != 2 || got.Copies[0].Error == nil || got.Copies[1].State != api.SkillInstalled {
		t.Errorf("got %+v", got)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
