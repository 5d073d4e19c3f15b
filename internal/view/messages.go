// Package view turns results into text. No other package knows the words that users see, in English and Chinese.
package view

import (
	"cmp"
	"embed"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"text/template"

	"de-run/internal/api"
)

// The catalogue has one file for each topic and language. A code's topic is its first word.
//
//go:embed messages
var catalogueFiles embed.FS

// A language is named as in the catalogue's file names.
type language string

const (
	english language = "en"
	chinese language = "zh"
)

// Messages is the catalogue in one language. A topic is loaded when it is first needed, since most commands need few.
type Messages struct {
	language language
	// wording is nil where commands are those of the shell.
	wording CommandWording

	mu sync.Mutex
	// entries holds the loaded topics' templates, by topic and then by code.
	entries map[string]map[string]string
	// parsed holds the templates that have been used, by code.
	parsed map[string]*template.Template
}

// NewMessages takes the language from DE_RUN_LANG, else from the locale.
func NewMessages(env api.Env) *Messages {
	locale := cmp.Or(env.Get("DE_RUN_LANG"), env.Get("LC_ALL"), env.Get("LC_MESSAGES"), env.Get("LANG"))
	if locale == "" {
		locale = systemLanguage()
	}
	m := &Messages{language: english, entries: map[string]map[string]string{}, parsed: map[string]*template.Template{}}
	if strings.HasPrefix(strings.ToLower(locale), "zh") {
		m.language = chinese
	}
	return m
}

// readTopic returns one file of the catalogue: JSON or, for help, plain text with each entry under a "== code" line.
func readTopic(topic string, lang language) (entries map[string]string, err error) {
	name := "messages/" + topic + "." + string(lang)
	if text, err := catalogueFiles.ReadFile(name + ".txt"); err == nil {
		entries = map[string]string{}
		for _, entry := range strings.Split("\n"+string(text), "\n== ")[1:] {
			code, body, _ := strings.Cut(entry, "\n")
			entries[code] = strings.TrimSpace(body)
		}
		return entries, nil
	}
	raw, err := catalogueFiles.ReadFile(name + ".json")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(raw, &entries)
	return entries, err
}

// entry returns a code's template as it is written. It is "" for a code that the catalogue lacks, such as one from a newer supervisor.
func (m *Messages) entry(code string) string {
	topic, _, _ := strings.Cut(code, ".")
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, loaded := m.entries[topic]; !loaded {
		m.entries[topic], _ = readTopic(topic, m.language) // an unknown topic has no entries
	}
	return m.entries[topic][code]
}

// fill returns a code's entry with its values filled in, or "" if there is no such entry.
func (m *Messages) fill(code string, values map[string]string) string {
	entry := m.rewordedEntry(code)
	if !strings.Contains(entry, "{{") {
		return entry
	}
	parsed, err := m.parse(code, entry)
	if err != nil {
		return ""
	}
	values = maps.Clone(values)
	for name, inner := range (api.Message{Args: values}).Inner() {
		values[name] = m.Render(inner)
	}
	var text strings.Builder
	if parsed.Execute(&text, values) != nil {
		return ""
	}
	return text.String()
}

func (m *Messages) parse(code, entry string) (*template.Template, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if parsed := m.parsed[code]; parsed != nil {
		return parsed, nil
	}
	parsed, err := template.New(code).Parse(entry)
	m.parsed[code] = parsed
	return parsed, err
}

// Render puts a message into words. A message that the catalogue lacks is shown as its code and values.
func (m *Messages) Render(message api.Message) string {
	if text := m.fill(message.Code, message.Args); text != "" {
		return text
	}
	return (&api.Fault{Message: message}).Error()
}

// Text is Render for a code and name, value pairs.
func (m *Messages) Text(code string, pairs ...any) string {
	return m.Render(api.NewMessage(code, pairs...))
}

// Explain gives a fault's cause and hint. The pairs supply what the fault itself does not know, such as its task.
func (m *Messages) Explain(fault *api.Fault, pairs ...any) api.Failure {
	given := map[string]string{"task": "TASK", "run": "RUN", "engine": "deveco"}
	maps.Copy(given, api.NewMessage("", pairs...).Args)
	values := maps.Clone(given)
	maps.Copy(values, fault.Args)
	cause := m.Render(api.Message{Code: fault.Code, Args: values})
	for _, other := range fault.OtherCauses() {
		otherValues := maps.Clone(given)
		maps.Copy(otherValues, other.Args)
		cause = m.Text("usage.also", "cause", cause, "other", m.Render(api.Message{Code: other.Code, Args: otherValues}))
	}
	if fault.Where != nil {
		cause = m.Text("usage.placed", "where", m.Render(*fault.Where), "cause", cause)
	}
	values["command"] = m.commandForMany(fault.Code, values)
	hint := m.fill(fault.Code+".hint", values)
	if hint == "" {
		hint = m.Text("usage.see_help")
	}
	return api.Failure{Error: cause, ErrorKind: fault.Kind, ErrorHint: m.aboutEngine(hint, given["choice"])}
}

// commandForMany is the command of a hint that has many IDs in one value, which a tool call in a template would take for one ID.
func (m *Messages) commandForMany(code string, values map[string]string) string {
	switch code {
	case "plan.parent_left":
		return m.Command("de-run retry " + values["also"] + " " + values["run"])
	case "planwork.parents_conflict":
		return m.Command("de-run apply " + values["others"])
	}
	return values["command"]
}

// aboutEngine points a hint's commands at the task's own engine, since they would otherwise look at the default one.
func (m *Messages) aboutEngine(hint, choice string) string {
	if choice == "" || strings.Contains(hint, "--engine "+choice) {
		return hint
	}
	flag := " --engine " + choice
	return strings.NewReplacer(
		m.Command("de-run models"), m.Command("de-run models"+flag),
		m.Command("de-run doctor"), m.Command("de-run doctor"+flag),
	).Replace(hint)
}

// ExplainError is Explain for any error of a caller's request.
func (m *Messages) ExplainError(err error) api.Failure {
	return m.Explain(api.AsFault(err, api.KindUsage, "usage.other"))
}
