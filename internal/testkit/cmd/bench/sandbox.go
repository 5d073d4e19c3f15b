package main

import "os"

// sandbox gives each variant a home of its own, so that each has one warm engine and one history.
func (b *bench) sandbox() {
	prompt := b.instantPrompt()
	task := func(name string, flags ...string) *variant {
		u := b.newUser("TMPDIR=" + must(os.MkdirTemp(b.scratch, "tmp")))
		args := append(flags, "--prompt", prompt, "--wait")
		return timed(name, func() { wantAnswer(u.deRun(args...)) })
	}
	free := task("de-run start --wait")
	confined := task("de-run start --sandbox --wait", "--sandbox")
	compare(10, 61, housekeepingPause, free, confined)
	atMost("over a free task", ratio(confined, free), 1.05, "x")
}
