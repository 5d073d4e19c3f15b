package view

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/language"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func catalogue(t *testing.T, lang language.Tag) map[string]string {
	t.Helper()
	files, err := fs.Glob(messages, "messages/*."+lang.String()+".*")
	if err != nil || len(files) == 0 {
		t.Fatalf("no catalogue for %v: %v", lang, err)
	}
	all := map[string]string{}
	for _, file := range files {
		topic, _, _ := strings.Cut(filepath.Base(file), ".")
		entries, err := readTopic(topic, lang)
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		maps.Copy(all, entries)
	}
	return all
}

func matches(pattern, text string) []string {
	found := regexp.MustCompile(pattern).FindAllString(text, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

func TestBothLanguagesSayTheSameThings(t *testing.T) {
	english, chinese := catalogue(t, language.English), catalogue(t, language.Chinese)
	for code := range chinese {
		if english[code] == "" {
			t.Errorf("%s is only in Chinese", code)
		}
	}
	words := NewWords(api.Env{"DE_RUN_LANG=zh"})
	for code, text := range english {
		if words.lookUp(code, nil) == "" {
			t.Errorf("%s has no Chinese, or none that can be filled in", code)
		}
		// Values, flags and commands are the same in every language.
		const fixed = `\{\{\.\w+\}\}|--[a-z-]+|de-run (?:send|recover|wait|cancel|answer|apply|diff|log|doctor|models|result|status|list)\b`
		if want, got := matches(fixed, text), matches(fixed, chinese[code]); !slices.Equal(want, got) {
			t.Errorf("%s has %v in Chinese, and %v in English", code, got, want)
		}
	}
}

func TestTheCatalogueHasEveryCodeAndNoOther(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.Name() == "testkit" {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			var text []byte
			text, err = os.ReadFile(path)
			source.Write(text)
		}
		return err
	})
	assert.NoError(t, err)
	english, topics := catalogue(t, language.English), map[string]bool{}
	for code := range english {
		topic, _, _ := strings.Cut(code, ".")
		topics[topic] = true
		// The codes of help and of doctor's checks are made from their names.
		if base := strings.TrimSuffix(code, ".hint"); topic != "help" && !strings.HasPrefix(code, "doctor.name_") && !strings.Contains(source.String(), `"`+base+`"`) {
			t.Errorf("nothing uses %s", code)
		}
	}
	fileName := regexp.MustCompile(`\.(log|lock|sock|addr|json|md|go)$`)
	for _, literal := range matches(`"[a-z]+\.[a-z_]*[a-z]"`, source.String()) {
		code := strings.Trim(literal, `"`)
		if topic, _, _ := strings.Cut(code, "."); topics[topic] && english[code] == "" && !fileName.MatchString(code) {
			t.Errorf("%s has no words", code)
		}
	}
}

func TestLanguageFollowsTheSettingThenTheLocale(t *testing.T) {
	for env, want := range map[string]language.Tag{
		"LANG=zh_CN.UTF-8":                     language.Chinese,
		"LANG=zh_CN.UTF-8 LC_ALL=C":            language.English,
		"LANG=de_DE LC_MESSAGES=zh_TW":         language.Chinese,
		"LC_ALL=zh_CN.UTF-8 DE_RUN_LANG=en":    language.English,
		"LC_ALL=en_GB.UTF-8 DE_RUN_LANG=zh-CN": language.Chinese,
	} {
		if got := NewWords(strings.Fields(env)).lang; got != want {
			t.Errorf("%s gives %v, want %v", env, got, want)
		}
	}
}

func TestAProgramsOutputIsIntroducedOnlyIfThereIsAny(t *testing.T) {
	for lang, colon := range map[string]string{"en": ": ", "zh": "："} {
		words := NewWords(api.Env{"DE_RUN_LANG=" + lang})
		for _, code := range []string{"engine.exited", "engine.not_ready", "task.setup"} {
			assert.Equal(t, code, words.T(code, "output", "why"), words.T(code, "output", "")+colon+"why")
		}
	}
}
