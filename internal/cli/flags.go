package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"de-run/internal/api"
	"de-run/internal/app"
)

// originalFlags are the Python tool's. A prefix that meant one of them must go on meaning it.
func originalFlags(verb string) []string {
	return strings.Fields("json verbose truncate help " + map[string]string{
		"start":  "dir prompt session tasks model max-parallel timeout wait sessions",
		"wait":   "timeout",
		"send":   "prompt queue",
		"list":   "active recent run",
		"models": "dir",
	}[verb])
}

// parse sets the command's flags and returns its arguments. It follows Python's
// argparse where pflag differs: prefixes, optional values, and text that starts with a dash.
func parse(cmd *cobra.Command, args []string) (rest []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, inline := strings.Cut(arg, "=")
		if arg == "--" {
			return append(rest, args[i+1:]...), nil
		}
		if isText(name) {
			rest = append(rest, arg)
			continue
		}
		flag, err := lookUp(cmd, name)
		if err != nil {
			return nil, err
		}
		optional := flag.NoOptDefVal != ""
		switch more := i+1 < len(args); {
		case inline:
		case more && (!optional || flag.Value.Type() != "bool" && isText(args[i+1])):
			i++
			value = args[i]
		case optional:
			value = flag.NoOptDefVal
		default:
			return nil, api.Usage("usage.flag_needs_value", "flag", "--"+flag.Name, "verb", cmd.Name())
		}
		// A prompt may start with dashes, but one that is exactly a flag was left out by mistake.
		if !inline && strings.HasPrefix(value, "--") && cmd.Flags().Lookup(value[2:]) != nil {
			return nil, api.Usage("usage.flag_needs_value", "flag", "--"+flag.Name, "verb", cmd.Name())
		}
		if cmd.Flags().Set(flag.Name, value) != nil {
			return nil, api.Usage("usage.flag_value", "flag", "--"+flag.Name, "value", api.Clip(value, 80), "verb", cmd.Name())
		}
	}
	return rest, nil
}

func isText(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return len(word) < 2 || word[0] != '-' || strings.ContainsAny(word, " \n") || err == nil
}

func lookUp(cmd *cobra.Command, word string) (*pflag.Flag, error) {
	if word == "-h" {
		word = "--help"
	}
	name, long := strings.CutPrefix(word, "--")
	if flag := cmd.Flags().Lookup(name); long && flag != nil {
		return flag, nil
	}
	var all []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { all = append(all, flag.Name) })
	for _, names := range [][]string{originalFlags(cmd.Name()), all} {
		matches := slices.DeleteFunc(slices.Clone(names), func(full string) bool { return !long || !strings.HasPrefix(full, name) })
		if len(matches) == 1 {
			return cmd.Flags().Lookup(matches[0]), nil
		}
		if len(matches) > 1 {
			return nil, api.Usage("usage.flag_ambiguous", "flag", word, "matches", "--"+strings.Join(matches, ", --"))
		}
	}
	if meant := app.Closest(name, all); meant != "" {
		return nil, api.Usage("usage.flag_like", "flag", word, "meant", meant, "verb", cmd.Name())
	}
	return nil, api.Usage("usage.flag", "flag", api.Clip(word, 80), "verb", cmd.Name())
}

// promptFlags adds --prompt and --prompt-file, which share one list so that their order holds.
func promptFlags(flags *pflag.FlagSet, texts *[]app.Text) {
	flags.Func("prompt", "", func(text string) error {
		*texts = append(*texts, app.Text{Typed: text})
		return nil
	})
	flags.Func("prompt-file", "", func(file string) error {
		*texts = append(*texts, app.Text{File: file})
		return nil
	})
}

// optionalInt adds a flag that leaves its target nil unless it is given.
func optionalInt(flags *pflag.FlagSet, name string, target **int) {
	flags.Func(name, "", func(text string) error {
		n, err := strconv.Atoi(text)
		*target = &n
		return err
	})
}
