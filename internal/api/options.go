package api

import "encoding/json"

// Options are the caller's choices for one task, which Spec stores as they were given.
//
// To add an option, add a field here, and its words as "option.KEY" in view/messages/option.en.json
// and option.zh.json. The flag, the tasks-file key, the MCP input and the help all follow from those.
// The task's code reads the field from its Spec.
//
// A field is a string, a bool, an int, an *int or a []string. Its tags are:
//
//	json       the key, with omitempty. The flag is the key, with dashes for underscores.
//	alias      a second key, which is also a flag.
//	arg        what stands for the flag's value in the help. A bool has none.
//	default    the value when none is given. An *int is stored only when it is given, and is read
//	           through WithDefaults: use one for a new default, which an older supervisor would refuse.
//	min, max   the range of a number that is not left at its default.
//	range      the code of the message for a number out of range, if the usual ones do not fit.
//	needs      the key of an option without which this one is refused.
//	only_with  the key of an option without which this one is dropped, so that one flag can serve a
//	           batch in which only some tasks have that option.
//	flag       not_blank refuses an empty value, which an unset shell variable would give. repeatable
//	           has completion offer the flag again, as it does for a list. none means no flag.
//	option     no marks a field that is stored, but set through another option.
type Options struct {
	Model    string `json:"model,omitempty" arg:"P/M"`
	Agent    string `json:"agent,omitempty" arg:"A"`
	Setup    string `json:"setup,omitempty" arg:"CMD" needs:"worktree"`
	Check    string `json:"check,omitempty" arg:"CMD" flag:"not_blank"`
	ReadOnly bool   `json:"read_only,omitempty"`
	Worktree bool   `json:"worktree,omitempty"`
	Ask      bool   `json:"ask,omitempty"`
	NoDevice bool   `json:"no_device,omitempty"`
	// Sandbox says that the task itself asked for one. Spec.Confinement says whether it has one.
	Sandbox bool `json:"sandbox,omitempty"`
	// AllowWrite has more places for the sandbox to leave writable.
	AllowWrite []string `json:"allow_write,omitempty" arg:"PATH" flag:"not_blank"`
	// Timeout is each round's limit, in seconds. More than a year could overflow a duration.
	Timeout   int `json:"timeout" alias:"round_timeout" arg:"SEC" default:"900" min:"1" max:"31536000" range:"usage.timeout"`
	Rounds    int `json:"rounds,omitempty" arg:"N" default:"3" min:"1" only_with:"check"`
	MaxSteps  int `json:"max_steps,omitempty" arg:"N" min:"1"`
	MaxTokens int `json:"max_tokens,omitempty" arg:"N" min:"1"`
	// MaxRepeats is how many identical calls with identical results in a row stop a round. With 0 none do.
	MaxRepeats *int `json:"max_repeats,omitempty" arg:"N" default:"30" min:"0"`
	// Retries is how often a round that a passing failure of the provider has ended is continued, on each model.
	Retries *int `json:"retries,omitempty" arg:"N" default:"3" min:"0" max:"100"`
	// FallbackModels take over, in order, from a model that cannot go on.
	FallbackModels []string `json:"fallback_model,omitempty" arg:"P/M" flag:"not_blank"`
	// Schema is a JSON Schema. In a TaskInput it may also be the path of one, as a JSON string.
	Schema json.RawMessage `json:"schema,omitempty" arg:"F" flag:"not_blank"`
	// Copy has patterns in gitignore syntax, for the ignored files that the copy gets.
	Copy []string `json:"copy,omitempty" arg:"GLOB" only_with:"worktree" flag:"not_blank"`
	// Lock has entries of the form NAME or NAME=N.
	Lock []string `json:"lock,omitempty" arg:"NAME[=N]" flag:"not_blank"`
	// After names the task's parents. In a TaskInput it has the caller's names and IDs, and in a Spec the ID of each parent, once.
	After []string `json:"after,omitempty" arg:"TASK" flag:"not_blank"`
	// MoreChecks must pass after Check has. They have a key of their own, so that a build which would run only Check refuses the task.
	MoreChecks []string `json:"more_checks,omitempty" option:"no"`
}

// TaskInput is one task as a caller describes it: in flags, in a tasks file or over MCP.
// Its own fields have the tags of Options, and are resolved into a Spec and a prompt when the task starts.
type TaskInput struct {
	Dir        string `json:"dir" arg:"DIR" flag:"repeatable"`
	Prompt     string `json:"prompt" arg:"TEXT"`
	PromptFile string `json:"prompt_file" arg:"F"`
	Title      string `json:"title" flag:"none"`
	Session    string `json:"session" arg:"ID" flag:"repeatable"`
	Name       string `json:"name" arg:"N" flag:"repeatable"`
	Engine     string `json:"engine" arg:"E"`
	// Each has globs, paths, and - for standard input. The task is run once for each item that they give.
	Each []string `json:"each,omitempty" arg:"GLOB|-" flag:"not_blank"`
	// Attempts is how often the task is run side by side. It implies Worktree, unless InPlace is set.
	Attempts *int `json:"attempts,omitempty" arg:"N" min:"1" max:"20" needs:"check"`
	// InPlace means that the caller has set Worktree to false, and not just left it out.
	InPlace bool `json:"-" option:"no"`
	// Files are the paths of the files that go with the prompt.
	Files []string `json:"file" arg:"PATH" flag:"not_blank"`
	Options
}
