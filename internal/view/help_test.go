package view

import (
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestEveryOptionHasWordsInBothLanguages(t *testing.T) {
	for _, lang := range []language{english, chinese} {
		entries := readCatalogue(t, lang)
		for _, option := range api.TaskOptions() {
			if code := "option." + option.Key; option.Flag != "" && entries[code] == "" {
				t.Errorf(`--%s has no words: add "%s": "what it does" to internal/view/messages/option.%s.json`, option.Flag, code, lang)
			}
		}
		for code := range entries {
			key, isOption := strings.CutPrefix(strings.TrimSuffix(code, ".mcp"), "option.")
			if isOption && !slices.ContainsFunc(api.TaskOptions(), func(option *api.Option) bool { return option.Key == key }) {
				t.Errorf("option.%s.json has %s, but api.Options has no field with the key %s", lang, code, key)
			}
		}
	}
}

func TestEveryFlagWithAValueNamesIt(t *testing.T) {
	for _, option := range api.TaskOptions() {
		takesValue := option.Flag != "" && option.Type != api.BoolOption
		if takesValue != (option.Arg != "") {
			t.Errorf(`the field of %s needs a tag such as arg:"N" if its flag takes a value, and none otherwise`, option.Key)
		}
	}
}

func TestOneEntryPutsANewOptionInTheHelpAndInMCP(t *testing.T) {
	option := &api.Option{Key: "max_naps", Flag: "max-naps", Arg: "N", Default: "2"}
	for _, lang := range []language{english, chinese} {
		messages := NewMessages(api.Env{"DE_RUN_LANG=" + string(lang)})
		messages.entry("option.model") // loads the topic
		messages.entries["option"]["option.max_naps"] = "naps in a round\n({{.default}})"

		help := messages.startHelp(append(slices.Clone(api.TaskOptions()), option))
		for _, want := range []string{"\n  --max-naps N          naps in a round\n                        (2)\n", "max_naps"} {
			if !strings.Contains(help, want) || strings.Contains(help, "<no value>") {
				t.Errorf("want %q, and every value filled in, in:\n%s", want, help)
			}
		}
		assert.Equal(t, "MCP", messages.MCPDescription(option), "naps in a round (2)")
	}
}

func TestTheHelpListsEveryKeyOfATasksFile(t *testing.T) {
	for _, lang := range []language{english, chinese} {
		help := NewMessages(api.Env{"DE_RUN_LANG=" + string(lang)}).Help("start")
		_, list, _ := strings.Cut(help, `"tasks": [...]}`)
		listed := strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune(",. \n", c) })
		for _, option := range api.TaskOptions() {
			assert.Equal(t, option.Key+" is listed", slices.Contains(listed, option.Key), true)
		}
	}
}
