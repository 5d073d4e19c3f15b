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

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func readCatalogue(t *testing.T, lang language) map[string]string {
	t.Helper()
	files, err := fs.Glob(catalogueFiles, "messages/*."+string(lang)+".*")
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

func distinctMatches(pattern, text string) []string {
	found := regexp.MustCompile(pattern).FindAllString(text, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

func TestBothLanguagesSayTheSameThings(t *testing.T) {
	inEnglish := readCatalogue(t, english)
	inChinese := readCatalogue(t, chinese)
	for code := range inChinese {
		if inEnglish[code] == "" {
			t.Errorf("%s is only in Chinese", code)
		}
	}
	messages := NewMessages(api.Env{"DE_RUN_LANG=zh"})
	for code, text := range inEnglish {
		if messages.fill(code, nil) == "" {
			t.Errorf("%s has no Chinese, or none that can be filled in", code)
		}
		// Values, flags and commands are the same in every language.
		const fixed = `\{\{\.\w+\}\}|--[a-z-]+|de-run (?:send|retry|recover|wait|cancel|answer|apply|undo|diff|log|doctor|models|result|status|list)\b`
		want := distinctMatches(fixed, text)
		got := distinctMatches(fixed, inChinese[code])
		if !slices.Equal(want, got) {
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
	inEnglish := readCatalogue(t, english)
	topics := map[string]bool{}
	for code := range inEnglish {
		topic, _, _ := strings.Cut(code, ".")
		topics[topic] = true
		madeFromAName := topic == "help" || topic == "option" || strings.HasPrefix(code, "doctor.name_")
		inSource := strings.Contains(source.String(), `"`+strings.TrimSuffix(code, ".hint")+`"`)
		if !madeFromAName && !inSource {
			t.Errorf("nothing uses %s", code)
		}
	}
	fileName := regexp.MustCompile(`\.(log|lock|sock|addr|json|md|go)$`)
	for _, literal := range distinctMatches(`"[a-z]+\.[a-z_]*[a-z]"`, source.String()) {
		code := strings.Trim(literal, `"`)
		topic, _, _ := strings.Cut(code, ".")
		isCode := topics[topic] && !fileName.MatchString(code)
		if isCode && inEnglish[code] == "" {
			t.Errorf("%s has no words", code)
		}
	}
}

func TestLanguageFollowsTheSettingThenTheLocale(t *testing.T) {
	for env, want := range map[string]language{
		"LANG=zh_CN.UTF-8":                     chinese,
		"LANG=zh_CN.UTF-8 LC_ALL=C":            english,
		"LANG=de_DE LC_MESSAGES=zh_TW":         chinese,
		"LC_ALL=zh_CN.UTF-8 DE_RUN_LANG=en":    english,
		"LC_ALL=en_GB.UTF-8 DE_RUN_LANG=zh-CN": chinese,
	} {
		if got := NewMessages(strings.Fields(env)).language; got != want {
			t.Errorf("%s gives %v, want %v", env, got, want)
		}
	}
}

func TestAProgramsOutputIsIntroducedOnlyIfThereIsAny(t *testing.T) {
	for lang, colon := range map[string]string{"en": ": ", "zh": "："} {
		messages := NewMessages(api.Env{"DE_RUN_LANG=" + lang})
		for _, code := range []string{"engine.exited", "engine.not_ready", "task.setup"} {
			assert.Equal(t, code, messages.Text(code, "output", "why"), messages.Text(code, "output", "")+colon+"why")
		}
	}
}

func TestAFaultThatIsAnothersCauseIsPutIntoWordsToo(t *testing.T) {
	full := api.Fail(api.KindCrash, "store.unwritable", "path", "/state", "cause", "no room")
	fault := api.Fail(api.KindCheck, "task.check_cannot_start", "command", "make", "cause", full)
	assert.Equal(t, "error", NewMessages(api.Env{"DE_RUN_LANG=en"}).Explain(fault).Error, "the check `make` cannot start: cannot use /state: no room")
}
