package acp

import (
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/denial"
	"de-run/internal/home"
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

// warningsOnAnswer says what the caller should know before it trusts a whole answer.
func (r *round) warningsOnAnswer() (warnings []api.Message) {
	if len(r.denials) > 0 {
		warnings = append(warnings, api.NewMessage("acp.reason_untold", "call", r.denials[0].what))
	}
	if r.process.takeMayBeEmpty(r.session.held) {
		warnings = append(warnings, api.NewMessage("acp.nothing_replayed"))
	}
	if r.abandoned != nil {
		warnings = append(warnings, api.NewMessage("acp.command_abandoned", "call", api.Clip(r.abandoned.Text, 200)))
	}
	// Leaving out all but the last would lose an answer that a compaction has followed.
	if replies := r.transcript.messagesWithoutCall; replies > 1 {
		warnings = append(warnings, api.NewMessage("acp.several_replies", "replies", replies))
	}
	return warnings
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

// noteDenied finds the absolute paths for which the system refused a call that has ended.
func (r *round) noteDenied(c *call) {
	if r.process.launch.Confinement == nil || !c.hasEnded() {
		return
	}
	c.denied = nil
	switch {
	case c.changesFiles() && c.State == stepError && denial.IsMentioned(c.output):
		c.denied = slices.Compact(r.pathsOf(c))
	case c.kind == kindExecute:
		// A command that changes its directory leaves no telling what a relative path is from.
		changesDir := strings.Contains(spacedWords(c.command()), " cd ")
		dir := home.Absolute(nil, r.session.dirs.Dir, c.input.Workdir)
		for _, path := range denial.PathsOfCommand(c.command(), c.output) {
			if filepath.IsAbs(path) || !changesDir {
				c.denied = append(c.denied, home.Absolute(nil, dir, r.process.output.redact(path)))
			}
		}
	}
}
