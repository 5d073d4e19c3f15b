package api

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Spec is what the caller asked of a task. It never changes. Its keys are left
// out when unset, so that an older supervisor refuses only what it cannot do.
type Spec struct {
	Dir   string `json:"dir"`
	Title string `json:"title"`
	Name  string `json:"name,omitempty"`
	// Project holds Dir, and Origin the directory that start was called from. Name is known in both.
	Project string `json:"project"`
	Origin  string `json:"origin"`
	Engine  Engine `json:"engine"`
	Session string `json:"session,omitempty"`
	Model   string `json:"model,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// Timeout is each round's limit, in seconds. Parallel is the run's limit on tasks at once.
	Timeout   int             `json:"timeout"`
	Parallel  int             `json:"parallel"`
	ReadOnly  bool            `json:"read_only,omitempty"`
	Worktree  bool            `json:"worktree,omitempty"`
	Setup     string          `json:"setup,omitempty"`
	Check     string          `json:"check,omitempty"`
	Rounds    int             `json:"rounds,omitempty"`
	Schema    json.RawMessage `json:"schema,omitempty"`
	MaxSteps  int             `json:"max_steps,omitempty"`
	MaxTokens int             `json:"max_tokens,omitempty"`
	Ask       bool            `json:"ask,omitempty"`
}

// Engine is a program and the profile to drive it with.
type Engine struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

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
}

// Start asks for a run.
type Start struct {
	RunID string    `json:"run_id"`
	Tasks []NewTask `json:"tasks"`
}

// NewTask is one task of a Start.
type NewTask struct {
	Spec   Spec   `json:"spec"`
	Prompt string `json:"prompt"`
}

// Verb is what a Command does.
type Verb string

// The verbs. Stop is a cancel by the supervisor itself, as it exits.
const (
	Send    Verb = "send"
	Queue   Verb = "queue"
	Cancel  Verb = "cancel"
	Allow   Verb = "allow"
	Deny    Verb = "deny"
	Reply   Verb = "reply"
	Recover Verb = "recover"
	Discard Verb = "discard"
	Stop    Verb = "stop"
)

// Command is an order for one task.
type Command struct {
	ID     string `json:"id"`
	TaskID string `json:"task_id"`
	Verb   Verb   `json:"verb"`
	Text   string `json:"text,omitempty"`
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
	// Retry means that this supervisor is exiting and did nothing: ask its successor.
	Retry    bool      `json:"retry,omitempty"`
	Fault    *Fault    `json:"fault,omitempty"`
	Notes    []Message `json:"notes,omitempty"`
	Receipts []Receipt `json:"receipts,omitempty"`
	Models   *Models   `json:"models,omitempty"`
	// Gate is what stops the engine from calling a model, found while listing Models.
	Gate    *Fault   `json:"gate,omitempty"`
	Health  *Health  `json:"health,omitempty"`
	Cleaned *Cleaned `json:"cleaned,omitempty"`
	Stopped *Stopped `json:"stopped,omitempty"`
}

// Health is the supervisor's account of itself.
type Health struct {
	PID        int `json:"pid"`
	Tasks      int `json:"tasks"`
	Engines    int `json:"engines"`
	Goroutines int `json:"goroutines"`
	// Leftovers are processes that tasks left behind, each as its ID and name.
	Leftovers []string `json:"leftovers"`
}

// Build identifies a binary. Time orders builds whose versions do not.
type Build struct {
	Version string `json:"version"`
	Time    int64  `json:"time"`
}

// NewID is the prefix and 12 random hex digits.
func NewID(prefix string) string {
	var b [6]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return prefix + hex.EncodeToString(b[:])
}

// TaskID names a run's nth task, from 1.
func TaskID(runID string, n int) string {
	return "task_" + strings.TrimPrefix(runID, "run_") + "_" + strconv.Itoa(n)
}

// SplitID is the reverse of TaskID.
func SplitID(taskID string) (runID string, n int) {
	run, ordinal, _ := strings.Cut(strings.TrimPrefix(taskID, "task_"), "_")
	n, _ = strconv.Atoi(ordinal)
	return "run_" + run, n
}

// Seconds is a time as JSON shows it.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Time is the reverse of Seconds.
func Time(seconds float64) time.Time { return time.UnixMicro(int64(seconds * 1e6)) }
