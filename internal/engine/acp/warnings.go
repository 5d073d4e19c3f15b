package acp

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// warnings names the first call that may have changed the original of a task's copy. An agent asks before some such calls, and not before others.
func (r *round) warnings() []api.Message {
	dirs := r.session.dirs
	if dirs.Copy == "" {
		return nil
	}
	for _, c := range r.transcript.calls {
		if c.namesOriginal {
			return []api.Message{api.NewMessage("copy.named_original", "dir", dirs.Original, "call", c.Tool+" "+api.Clip(c.Text, 200))}
		}
	}
	return nil
}

// noteOriginal counts an edit only once it is made, since most are refused.
func (r *round) noteOriginal(c *call) {
	dirs := r.session.dirs
	if dirs.Copy == "" || c.namesOriginal {
		return
	}
	if c.changesFiles() {
		c.namesOriginal = c.State == stepCompleted && slices.ContainsFunc(r.pathsOf(c), r.isInOriginal)
		return
	}
	// The copy may lie inside the original.
	command := strings.ReplaceAll(c.command()+" "+c.input.Workdir+" ", dirs.Copy, "copy")
	c.namesOriginal = slices.ContainsFunc(strings.Split(`/ \ " ' ; )`, " "), func(end string) bool {
		return strings.Contains(command, dirs.Original+end) || strings.Contains(command, dirs.Original+" ")
	})
}
