package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"de-run/internal/api"
)

// ignoredInputWarnings names whatever the caller gave that will have no effect. The release
// accepted all of it, so it is not refused.
func (c *invocation) ignoredInputWarnings(flags *pflag.FlagSet, line commandLine) (warnings []api.Message) {
	flags.Visit(func(flag *pflag.Flag) {
		values := line.values[flag.Name]
		refusesEmpty := flag.Name == "ask"
		if len(values) == 1 && values[0] == "" && !refusesEmpty {
			warnings = append(warnings, api.NewMessage("input.empty_value", "flag", "--"+flag.Name))
		}
		if keepsOnlyLastValue(flag) {
			warnings = append(warnings, api.LastValueWins(flag.Name, values)...)
		}
		other := c.overridingFlag(flags, flag.Name)
		if other != "" {
			warnings = append(warnings, api.NewMessage("input.no_effect_with", "name", "--"+flag.Name, "other", "--"+other))
		}
	})
	language := c.caller.Env.Get("DE_RUN_LANG")
	isKnown := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(language), prefix) }
	if language != "" && !isKnown("en") && !isKnown("zh") {
		warnings = append(warnings, api.NewMessage("input.unknown_language", "value", api.Clip(language, 40)))
	}
	return warnings
}

// keepsOnlyLastValue is false for a list, and for a task's option, whose values are shared out among the tasks.
func keepsOnlyLastValue(flag *pflag.Flag) bool {
	_, isOption := flag.Value.(optionFlag)
	_, isList := flag.Value.(pflag.SliceValue)
	return !isOption && !isList
}

// overridingFlag returns the flag beside which the named one has no effect, or "".
func (c *invocation) overridingFlag(flags *pflag.FlagSet, name string) string {
	goesWithSessions := slices.Contains([]string{"sessions", "engine", "json", "brief", "verbose", "truncate"}, name)
	_, timeoutIsForRounds := valueOf(flags, "timeout").(optionFlag)
	switch {
	case flags.Changed("sessions") && !goesWithSessions:
		return "sessions"
	case name == "raw" && c.json:
		return "json"
	case name == "recent" && flags.Changed("active"):
		return "active"
	case name == "timeout" && flags.Changed("wait-timeout") && !timeoutIsForRounds:
		return "wait-timeout"
	}
	return ""
}

func valueOf(flags *pflag.FlagSet, name string) pflag.Value {
	flag := flags.Lookup(name)
	if flag != nil {
		return flag.Value
	}
	return nil
}

func (c *invocation) printWarnings() {
	for _, warning := range c.warnings {
		c.warn(c.messages.Render(warning))
	}
	c.warnings = nil
}

// unreadInputWarnings is for the end of a command, by when a program that pipes text to it has had time to write.
func (c *invocation) unreadInputWarnings() []string {
	wasRead := c.app.Stdin == nil
	if wasRead || c.InHasData == nil || !c.InHasData() {
		return nil
	}
	return []string{c.messages.Text("input.stdin_unread")}
}
