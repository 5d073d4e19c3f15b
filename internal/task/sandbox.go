package task

import "de-run/internal/api"

// SandboxNotice tells the model of its sandbox, so that it spends no steps on getting round a refusal. It is empty for a free task.
func SandboxNotice(spec *api.Spec) string {
	if spec.Confinement == nil {
		return ""
	}
	notice := "You work in a sandbox. You can read anything, but you can write only to your working directory, to build caches, and to "
	if spec.ReadOnly {
		notice = "You work in a sandbox. You can read anything, but your working directory is not writable. Commands can write only to build caches, and to "
	}
	notice += spec.Confinement.Temp + " ($TMPDIR), which takes the place of /tmp."
	for _, place := range spec.AllowWrite {
		notice += " " + place + " is writable too."
	}
	return notice + " A write elsewhere is denied. Do not try to get round that: say in your answer what you could not write."
}
