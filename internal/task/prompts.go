package task

import (
	"fmt"

	"de-run/internal/api"
)

// What de-run itself says to the model. It is English whoever the caller is,
// so that a task behaves the same in every locale.

const (
	useJudgement = "Nobody is available to answer. Proceed on your own judgement, and say in your final reply what you assumed."
	denied       = "The caller denied this. Do not try it another way; continue without it, or say what you need."
)

func overriding(earlier, later string) string {
	return earlier + "\n\n---\nA later instruction follows. Where it differs, it overrides the text above.\n\n" + later
}

func redirecting(worktree string) string {
	return "That path is in the original tree, which you must leave alone. Use the same file in your own copy of it: " + worktree
}

func resuming(refusal string) string {
	return "Your last tool calls were refused: " + refusal + "\nGo on with the task."
}

func repairing(problem string) string {
	return "Your reply did not hold JSON that fits the schema: " + problem + "\nReply again with only the corrected JSON."
}

func fixing(c api.Check, timedOut bool) string {
	how := fmt.Sprintf("exited with code %d", c.ExitCode)
	if timedOut {
		how = "did not finish in time"
	}
	return fmt.Sprintf("The work is not done. This check %s:\n\n%s\n\nThe end of its output:\n\n%s\n\n"+
		"Fix the cause. Do not weaken or remove the check or its tests.", how, c.Command, c.Output)
}

// Texts is what the model gets for the open round: its prompt, then any instruction of ours.
func (s *State) Texts() []string {
	texts := []string{s.Round.Prompt.Text}
	if s.Spec.Schema != nil {
		texts = append(texts, "\n\nYour final reply must be one JSON value that fits this JSON Schema:\n"+string(s.Spec.Schema))
	}
	return texts
}
