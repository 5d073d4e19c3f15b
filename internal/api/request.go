package api

// Request is one call to the supervisor, with at most one of its pointers set.
// A client may send it again after a lost reply: the IDs inside make that safe.
type Request struct {
	Build Build `json:"build"`
	// Env is the caller's environment, which is never written down.
	Env      []string  `json:"env,omitempty"`
	Start    *Start    `json:"start,omitempty"`
	Commands []Command `json:"commands,omitempty"`
	Models   *Lookup   `json:"models,omitempty"`
	Health   *struct{} `json:"health,omitempty"`
	Clean    *Clean    `json:"clean,omitempty"`
	Shutdown *Shutdown `json:"shutdown,omitempty"`
	// Contents are those of the files in Commands.
	Contents Contents `json:"contents,omitempty"`
}

// Start asks for a run.
type Start struct {
	RunID string    `json:"run_id"`
	Tasks []NewTask `json:"tasks"`
	// MayCopyLate is for a caller that cannot wait long. If the copies are slow, the run is stored before they are made.
	MayCopyLate bool `json:"may_copy_late,omitempty"`
	// Contents are those of the files in Tasks.
	Contents Contents `json:"contents,omitempty"`
}

// NewTask is one task of a Start.
type NewTask struct {
	// InputIndex says which of the caller's tasks this one was made from, since items and attempts make several of one.
	InputIndex int `json:"-"`

	Spec   Spec   `json:"spec"`
	Prompt string `json:"prompt"`
	// Files go with Prompt.
	Files []Attachment `json:"files,omitempty"`
}

// Verb is what a Command does.
type Verb string

// The verbs. Stop is a cancel by the supervisor itself, as it exits.
const (
	Send    Verb = "send"
	Queue   Verb = "queue"
	Retry   Verb = "retry"
	Cancel  Verb = "cancel"
	Allow   Verb = "allow"
	Deny    Verb = "deny"
	Reply   Verb = "reply"
	Recover Verb = "recover"
	Discard Verb = "discard"
	Stop    Verb = "stop"
)

// Command asks for one change to one task.
type Command struct {
	ID     string `json:"id"`
	TaskID string `json:"task_id"`
	Verb   Verb   `json:"verb"`
	Text   string `json:"text,omitempty"`
	// Files go with the Text of a send. Contents has their bytes, which travel in the Request and are never stored with the command.
	Files    []Attachment `json:"files,omitempty"`
	Contents Contents     `json:"-"`
	// AskID is the ask that an answer is meant for. Without it, that is the oldest.
	AskID string `json:"ask_id,omitempty"`
	// Sync, on Send or Queue, merges the caller's files into the copy before the round. Text may then be empty.
	Sync bool `json:"sync,omitempty"`
	// Steer, on Send, stops nothing: a task at work gets Text at its next step.
	Steer bool `json:"steer,omitempty"`
	// Changes come with Send, Queue or Retry.
	Changes *OptionChanges `json:"changes,omitempty"`
	// CameWithRun, on Retry, means that the caller named the task's run, and not the task.
	CameWithRun bool `json:"came_with_run,omitempty"`
	// IfLive, on Cancel, is for a task that had ended when the caller read it. The supervisor drops the
	// command, and gives no receipt, if the task is still finished and no earlier command may revive it.
	IfLive bool `json:"if_live,omitempty"`
}

// Lookup asks for the models of a directory.
type Lookup struct {
	Engine Engine `json:"engine"`
	Dir    string `json:"dir"`
}

// Clean asks to remove the finished runs that were last updated before a time.
type Clean struct {
	Before  float64 `json:"before"`
	Project string  `json:"project,omitempty"`
	DryRun  bool    `json:"dry_run,omitempty"`
}

// Shutdown asks the supervisor to exit.
type Shutdown struct {
	Force bool `json:"force,omitempty"`
}

// Response answers a Request.
type Response struct {
	Build Build `json:"build"`
	// Sandbox is the one that the supervisor was started in.
	Sandbox CallerSandbox `json:"sandbox,omitzero"`
	// Retry means that this supervisor is exiting and did nothing: ask its successor.
	Retry bool `json:"retry,omitempty"`
	// Pulses means that this supervisor sends white space while it works on a request.
	Pulses   bool      `json:"pulses,omitempty"`
	Fault    *Fault    `json:"fault,omitempty"`
	Notes    []Message `json:"notes,omitempty"`
	Receipts []Receipt `json:"receipts,omitempty"`
	Models   *Models   `json:"models,omitempty"`
	// Gate is a fault that would stop the engine from calling a model, such as an agreement that is not accepted. It comes with Models.
	Gate *Fault `json:"gate,omitempty"`
	// MissingModel says that the model which the config names is not connected. It comes with Models.
	MissingModel *Fault `json:"missing_model,omitempty"`
	// Limits are what an agent does not tell or cannot do. They come with Models.
	Limits  []Message `json:"limits,omitempty"`
	Health  *Health   `json:"health,omitempty"`
	Cleaned *Cleaned  `json:"cleaned,omitempty"`
	Stopped *Stopped  `json:"stopped,omitempty"`
}

// Health counts what the supervisor is running.
type Health struct {
	PID        int `json:"pid"`
	Tasks      int `json:"tasks"`
	Engines    int `json:"engines"`
	Goroutines int `json:"goroutines"`
	// Leftovers are processes that tasks left behind, each as its ID and name.
	Leftovers []string `json:"leftovers"`
	// EngineFault is about an engine that does not answer.
	EngineFault *Fault `json:"engine_fault,omitempty"`
}

// Build identifies a binary. Time orders builds whose versions do not.
type Build struct {
	Version string `json:"version"`
	Time    int64  `json:"time"`
}
