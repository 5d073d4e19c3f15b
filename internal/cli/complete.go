package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"de-run/internal/app"
)

// complete leaves the shells' scripts and their protocol to cobra.
func (s *session) complete(verbs []*cobra.Command, args []string) error {
	root := &cobra.Command{Use: "de-run", SilenceErrors: true, SilenceUsage: true}
	// With no verb, the flags are those of start.
	root.Flags().AddFlagSet(find(verbs, "start").Flags())
	for _, cmd := range verbs {
		help := s.words.T("help." + cmd.Name())
		cmd.Short, _, _ = strings.Cut(help, "\n")
		cmd.ValidArgsFunction = cobra.NoFileCompletions
		if strings.Contains("status wait result send cancel answer log diff apply discard recover watch", cmd.Name()) {
			cmd.ValidArgsFunction = s.completeTask
		}
		root.AddCommand(cmd)
	}
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	root.SetArgs(args)
	return root.Execute()
}

// completeTask offers the names of this project's tasks, and the IDs of those that have none.
func (s *session) completeTask(_ *cobra.Command, _ []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
	a, err := app.New(s.caller, s.words)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer a.Close()
	listing, err := a.List(app.Filter{Dir: ".", Recent: 50})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var seen []string
	for _, row := range slices.Concat(listing.Active, listing.Attention, listing.Recent) {
		word := row.TaskID
		if row.Name != nil && !strings.HasPrefix(typed, "task_") {
			word = *row.Name
		}
		if strings.HasPrefix(word, typed) && !slices.Contains(seen, word) {
			seen, words = append(seen, word), append(words, cobra.CompletionWithDesc(word, string(row.Status)))
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
