package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"de-run/internal/api"
	"de-run/internal/app"
)

var shells = []string{"bash", "zsh", "fish", "powershell"}

// complete describes the verbs to cobra, which writes the shells' scripts and answers their requests.
func (c *invocation) complete(args []string) error {
	namesShell := args[0] == "completion" && len(args) > 1 && !strings.HasPrefix(args[1], "-")
	// Cobra would print its help, which the user's shell would then try to run.
	if namesShell && !slices.Contains(shells, args[1]) {
		return api.Usage("usage.shell", "value", api.Clip(args[1], 80), "shells", strings.Join(shells, ", "))
	}
	root := &cobra.Command{Use: "de-run", SilenceErrors: true, SilenceUsage: true}
	for _, v := range allVerbs() {
		command := c.cobraCommand(v)
		root.AddCommand(command)
		// With no verb, the flags are those of start.
		if v.name == "start" {
			root.Flags().AddFlagSet(command.Flags())
		}
	}
	// Defining the verbs has reset --json.
	c.json = slices.Contains(args, "--json")
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	root.SetArgs(args)
	return root.Execute()
}

func (c *invocation) cobraCommand(v *verb) *cobra.Command {
	summary, _, _ := strings.Cut(c.messages.Help(v.name), "\n")
	command := &cobra.Command{
		Use:               v.name,
		Short:             summary,
		ValidArgsFunction: cobra.NoFileCompletions,
		// Cobra offers only the commands that it could run, although it never runs ours.
		Run: func(*cobra.Command, []string) {},
	}
	if v.alias != "" {
		command.Aliases = []string{v.alias}
	}
	if v.takesTasks {
		command.ValidArgsFunction = c.completeTask
	}
	flags, _ := c.defineVerb(v)
	command.Flags().AddFlagSet(flags)
	return command
}

// completeTask offers the names of this project's tasks, and the IDs of the tasks that have no name.
func (c *invocation) completeTask(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if err := c.openApp(); err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	listing, err := c.app.List(app.ListOptions{Dir: ".", Recent: 50})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var completions []cobra.Completion
	offered := map[string]bool{}
	for _, row := range listing.Rows() {
		word := row.TaskID
		if row.Name != nil && !strings.HasPrefix(typed, "task_") {
			word = *row.Name
		}
		if strings.HasPrefix(word, typed) && !offered[word] {
			offered[word] = true
			completions = append(completions, cobra.CompletionWithDesc(word, string(row.Status)))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
