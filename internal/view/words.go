// Package view turns results into text. It alone knows words, in English and Chinese.
package view

import (
	"cmp"
	"embed"
	"encoding/json"
	"maps"
	"strings"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"golang.org/x/text/language"

	"de-run/internal/api"
)

// The catalogue has a file for each topic, which is the first word of a code, and each language.
//
//go:embed messages
var messages embed.FS

// Words is the catalogue in one language. It loads a topic when that is first needed, since most commands need few.
type Words struct {
	lang language.Tag

	mu     sync.Mutex
	topics map[string]*i18n.Localizer
}

// NewWords takes the language from DE_RUN_LANG, else from the locale.
func NewWords(env api.Env) *Words {
	locale := cmp.Or(env.Get("DE_RUN_LANG"), env.Get("LC_ALL"), env.Get("LC_MESSAGES"), env.Get("LANG"))
	if locale == "" {
		locale = systemLanguage()
	}
	w := &Words{lang: language.English, topics: map[string]*i18n.Localizer{}}
	if strings.HasPrefix(strings.ToLower(locale), "zh") {
		w.lang = language.Chinese
	}
	return w
}

// readTopic returns one file of the catalogue. Help is plain text, with each entry under a "== code" line.
func readTopic(topic string, lang language.Tag) (entries map[string]string, err error) {
	name := "messages/" + topic + "." + lang.String()
	if text, err := messages.ReadFile(name + ".txt"); err == nil {
		entries = map[string]string{}
		for _, entry := range strings.Split("\n"+string(text), "\n== ")[1:] {
			code, body, _ := strings.Cut(entry, "\n")
			entries[code] = strings.TrimSpace(body)
		}
		return entries, nil
	}
	raw, err := messages.ReadFile(name + ".json")
	if err == nil {
		err = json.Unmarshal(raw, &entries)
	}
	return entries, err
}

// lookUp returns "" for a code that the catalogue lacks, such as one from a newer supervisor.
func (w *Words) lookUp(code string, args map[string]string) string {
	topic, _, _ := strings.Cut(code, ".")
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.topics[topic] == nil {
		bundle := i18n.NewBundle(w.lang)
		entries, _ := readTopic(topic, w.lang)
		for id, text := range entries {
			_ = bundle.AddMessages(w.lang, &i18n.Message{ID: id, Other: text}) // fails only for an unknown language
		}
		w.topics[topic] = i18n.NewLocalizer(bundle, w.lang.String())
	}
	text, _ := w.topics[topic].Localize(&i18n.LocalizeConfig{MessageID: code, TemplateData: args})
	return text
}

// Say puts a message into words.
func (w *Words) Say(m api.Message) string {
	return cmp.Or(w.lookUp(m.Code, m.Args), (&api.Fault{Message: m}).Error())
}

// T is Say for a code and name, value pairs.
func (w *Words) T(code string, pairs ...any) string { return w.Say(api.NewMessage(code, pairs...)) }

// Explain gives a fault's cause and hint. The pairs supply what the fault itself does not know, such as its task.
func (w *Words) Explain(f *api.Fault, pairs ...any) api.Failure {
	args := map[string]string{"task": "TASK", "engine": "deveco"}
	maps.Copy(args, api.NewMessage("", pairs...).Args)
	maps.Copy(args, f.Args)
	cause := w.Say(api.Message{Code: f.Code, Args: args})
	if f.Where != nil {
		cause = w.T("usage.placed", "where", w.Say(*f.Where), "cause", cause)
	}
	hint := w.lookUp(f.Code+".hint", args)
	if hint == "" {
		hint = w.T("usage.see_help")
	}
	return api.Failure{Error: cause, ErrorKind: f.Kind, ErrorHint: hint}
}
