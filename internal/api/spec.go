package api

// Spec is what the caller asked of a task. Only OptionChanges change it. Its keys are
// left out when unset, so that an older supervisor refuses only what it cannot do.
type Spec struct {
	Dir   string `json:"dir"`
	Title string `json:"title"`
	Name  string `json:"name,omitempty"`
	// Project is the project that holds Dir, and Origin the one that start was called from. Name can be used in both.
	Project string `json:"project"`
	Origin  string `json:"origin"`
	Engine  Engine `json:"engine"`
	Session string `json:"session,omitempty"`
	// Parallel is the run's limit on tasks at once.
	Parallel int `json:"parallel"`
	// OwnRepository is set with Worktree. Its key keeps the first release away, which would take the copy for a linked worktree.
	OwnRepository bool `json:"own_repository,omitempty"`
	// CopiesDir is the caller's DE_RUN_WORKTREES, as an absolute path, or the folder of confined copies. Without it the copy is made in the state folder.
	CopiesDir string `json:"copies_dir,omitempty"`
	// Item is what --each has made the task for. It is in the prompt and the commands already.
	Item string `json:"item,omitempty"`
	// Attempts are the task and its rivals, of which the first to end ok wins.
	Attempts TaskRange `json:"attempts,omitzero"`
	// Namesakes are the tasks that share Name, if --each or --attempts has made several of one.
	Namesakes TaskRange `json:"namesakes,omitzero"`
	// Confinement is nil for a task that has no sandbox.
	Confinement *Confinement `json:"confinement,omitempty"`
	Options
}
