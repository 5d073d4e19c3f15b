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
	older := seal("an older skill\n")
	for name, test := range map[string]struct {
		found string
		force bool
		want  api.SkillState
	}{
		"absent":                 {"", false, api.SkillInstalled},
		"current":                {Text(), false, api.SkillCurrent},
		"older":                  {older, false, api.SkillUpdated},
		"older, through git":     {strings.ReplaceAll(older, "\n", "\r\n"), false, api.SkillUpdated},
		"edited":                 {strings.Replace(older, "older", "altered", 1), false, api.SkillEdited},
		"added to":               {Text() + "my own rule\n", false, api.SkillEdited},
		"another's":              {"the Python tool's skill\n", false, api.SkillEdited},
		"edited, and then force": {Text() + "my own rule\n", true, api.SkillUpdated},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			path := filepath.Join(folder, "de-run", "SKILL.md")
			if test.found != "" {
				write(t, path, test.found)
			}
			got, want := Install([]string{folder}, test.force), Text()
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
	write(t, filepath.Join(home, ".agents"), "a file in the way")
	got := Install(UserFolders(home), false)
	if got.OK || len(got.Copies) != 2 || got.Copies[0].Error == nil || got.Copies[1].State != api.SkillInstalled {
		t.Errorf("got %+v", got)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
