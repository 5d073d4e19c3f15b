package task

import (
	"fmt"
	"strings"

	"de-run/internal/api"
)

// Prompt is text for one round.
type Prompt struct {
	Text   string `json:"text"`
	Source Source `json:"source"`
	// Files go with Text.
	Files []api.Attachment `json:"files,omitempty"`
	// SyncDue is the ID of a command that wants the caller's files merged into the copy first. Merge takes its place once they are.
	SyncDue string `json:"sync,omitempty"`
	Merge   *Merge `json:"merge,omitempty"`
	// Changes wait with a follow-up for its turn.
	Changes *api.OptionChanges `json:"changes,omitempty"`
	// SteerID is the ID of the command that gave Steered text. EndsInSteer marks a prompt that such text has joined.
	SteerID     string `json:"steer,omitempty"`
	EndsInSteer bool   `json:"ends_in_steer,omitempty"`
}

// Source is who wrote a prompt, and why.
type Source string

const (
	// CallerPrompt comes from start or send, and FollowUp from send --queue.
	CallerPrompt Source = "order"
	FollowUp     Source = "follow_up"
	// Steered comes from send --steer. It has no round of its own: the open round sees it, or it becomes a CallerPrompt.
	Steered Source = "steer"
	// Repair asks for JSON that fits the schema.
	Repair Source = "repair"
	// Fix reports a failed check.
	Fix Source = "fix"
	// Resume goes on after the model's turn has ended too early: by a denial, or on a reply that is no answer.
	Resume Source = "resume"
	// Resolve names the conflict markers that the model has left.
	Resolve Source = "resolve"
	// Continue goes on with a round that the provider's failure has ended, and shares that round's budgets.
	Continue Source = "continue"
	// Restart goes on after the caller's retry. Recheck does so for an answer that only lacks its check, and is never sent.
	Restart Source = "restart"
	Recheck Source = "recheck"
)

// isAutomatic reports whether de-run wrote the prompt.
func (p Prompt) isAutomatic() bool {
	return p.Source != CallerPrompt && p.Source != FollowUp && !p.isSteered()
}

// What de-run itself says to the model. It is English whoever the caller is,
// so that a task behaves the same in every locale.

const (
	useYourJudgement = "Nobody is available to answer. Proceed on your own judgement, and say in your final reply what you assumed."
	callerDenied     = "The caller denied this. Do not try it another way; continue without it, or say what you need."
	callerDeclined   = "The caller declines to answer, which approves nothing. Leave undone whatever you asked leave for, " +
		"settle the rest on your own judgement, and say in your final reply what you assumed."
	nobodyCanDecide = "Nobody is available to approve this. Continue without it, or say what you need."
)

const overrideMark = "\n\n---\nA later instruction follows. Where it differs, it overrides the text above.\n\n"

// joinPrompts makes one message of prompts, oldest first.
func joinPrompts(prompts []string) string { return strings.Join(prompts, overrideMark) }

func useYourCopy(root string) string {
	return "That path is in the original tree, which you must leave alone. Use the same file in your own copy of it: " + root
}

func refusalWithReason(reason string) string {
	return "The caller refused what you asked, and said: " + reason
}

func resumePrompt(denial string) Prompt {
	return Prompt{Source: Resume, Text: "Your last tool calls were refused: " + denial + "\nGo on with the task."}
}

func goOnPrompt(ending Ending) Prompt {
	mistake := "Your last reply held only thinking, and no answer."
	if ending == WrittenCall {
		mistake = "Your last reply wrote a tool call as text, so nothing ran. Make the call as a real tool call. To quote such markup, put it in a code fence."
	}
	return Prompt{Source: Resume, Text: mistake + "\nGo on with the task, and end with your answer."}
}

const goOnFromThere = "Go on with the task from where you stopped, and do not repeat what is already done. " +
	"End with your whole final answer, even if you had begun to give it."

const goOnAfterStop = "Your last turn ended before the task was finished. " + goOnFromThere

func continuePrompt() Prompt {
	return Prompt{Source: Continue, Text: "Your last turn was cut off by a failure of the model's provider. " + goOnFromThere}
}

func repairPrompt(problem string) Prompt {
	return Prompt{Source: Repair, Text: "Your reply did not hold JSON that fits the schema: " + problem + "\nReply again with only the corrected JSON."}
}

func fixPrompt(check api.Check, timedOut bool) Prompt {
	how := fmt.Sprintf("exited with code %d", check.ExitCode)
	if timedOut {
		how = "did not finish in time"
	}
	text := fmt.Sprintf("The work is not done. This check %s:\n\n%s\n\nThe end of its output:\n\n%s\n\n"+
		"Fix the cause. Do not weaken or remove the check or its tests.", how, check.Command, check.Output)
	return Prompt{Source: Fix, Text: text}
}

// Texts is what the model gets for the open round: its prompt, then any instruction of ours.
func (s *State) Texts() []string {
	texts := []string{s.Round.Prompt.Text}
	if s.Round.Prompt.EndsInSteer {
		texts = append(texts, SteerNotice)
	}
	if merge := s.Round.Prompt.Merge; merge != nil {
		texts = append(texts, mergeNotice(merge))
	}
	if s.Spec.Schema != nil {
		texts = append(texts, "\n\nYour final reply must be one JSON value that fits this JSON Schema:\n"+string(s.Spec.Schema))
	}
	return texts
}
