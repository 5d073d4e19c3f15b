package api

import "slices"

// Snapshot is the output of start, status, wait, result and recover.
type Snapshot struct {
	// RunID and Log are those of the first task, when the tasks are from several runs.
	RunID           string           `json:"run_id"`
	WorkerAlive     bool             `json:"worker_alive"`
	Log             string           `json:"log"`
	Summary         Summary          `json:"summary"`
	PendingCommands []PendingCommand `json:"pending_commands"`
	Tasks           []Task           `json:"tasks"`
	// Remaining is set by wait --any: the tasks that a later call will return.
	Remaining *int `json:"remaining,omitempty"`
	// Warnings are things that the caller should know and that stopped nothing.
	Warnings []string `json:"warnings,omitempty"`

	// AskedFor has the IDs of the runs and tasks that the caller named, from which the next commands are made.
	AskedFor []string `json:"-"`
	// IsFromWait means that the caller has asked for news, and not to read everything again.
	IsFromWait bool `json:"-"`
}

// Summary counts the tasks of a Snapshot.
type Summary struct {
	Total    int `json:"total"`
	OK       int `json:"ok"`
	Done     int `json:"done"`
	Parallel int `json:"parallel"`
}

// Ended reports whether every task shown has ended.
func (s *Snapshot) Ended() bool { return s.Summary.Done == s.Summary.Total }

// Asking reports whether a task waits for the caller's answer.
func (s *Snapshot) Asking() bool {
	return slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.Ask != nil })
}

// AwaitsRecovery reports whether tasks are unfinished, and all of them wait for orphans: for their locks, or as their children.
func (s *Snapshot) AwaitsRecovery() bool {
	canMove := func(t Task) bool { return !t.Status.Ended() && Value(t.Blocked).Orphan == "" }
	return !s.Ended() && !slices.ContainsFunc(s.Tasks, canMove)
}

// Has reports whether a task has the status.
func (s *Snapshot) Has(status Status) bool {
	return slices.ContainsFunc(s.Tasks, func(t Task) bool { return t.Status == status })
}

// DropLongKeys leaves what --brief shows of each task.
func (s *Snapshot) DropLongKeys() {
	for i := range s.Tasks {
		s.Tasks[i].DropLongKeys()
	}
}

// PendingCommand is a command that is stored and not yet carried out.
type PendingCommand struct {
	ID       string   `json:"id"`
	TaskID   string   `json:"task_id"`
	Kind     Verb     `json:"kind"`
	State    Status   `json:"state"`
	Response *Receipt `json:"response"`
}

// Receipt confirms a command on one task, or says why it is not confirmed.
type Receipt struct {
	TaskID      string  `json:"task_id"`
	SessionID   *string `json:"session_id"`
	Status      Status  `json:"status"`
	Interrupted bool    `json:"interrupted"`
	Queued      int     `json:"queued"`
	CommandID   string  `json:"command_id"`
	// Dropped is the queued text that this command discarded.
	Dropped []string `json:"dropped,omitempty"`
	// Released is held text that now runs ahead of this command's.
	Released []string `json:"released,omitempty"`
	// Steered means that the task was at work, and goes on. The text is pending until the model has seen it.
	Steered bool `json:"steered,omitempty"`
	// Warnings are about the whole request, so only its first receipt has them.
	Warnings []string `json:"warnings,omitempty"`
	// Unstored means that a cancel has stopped the work, and that the disk has no room yet to record it.
	Unstored bool `json:"unstored,omitempty"`
	// Left is why a retry has changed nothing.
	Left LeftReason `json:"left,omitempty"`
	*Failure
	// Fault is Failure before it is put into words.
	Fault *Fault `json:"fault,omitempty"`
}

// Receipts is the output of cancel on a run.
type Receipts struct {
	RunID string    `json:"run_id"`
	Tasks []Receipt `json:"tasks"`
}

// Failure is a Fault in words.
type Failure struct {
	Error     string `json:"error"`
	ErrorKind Kind   `json:"error_kind"`
	ErrorHint string `json:"error_hint"`
}

// Listing is the output of list.
type Listing struct {
	Listing   bool  `json:"listing"`
	Active    []Row `json:"active"`
	Attention []Row `json:"attention"`
	Recent    []Row `json:"recent"`
	// Inbox has the older finished tasks that are unread, or have unapplied work.
	Inbox    []Row       `json:"inbox"`
	Errors   []RunError  `json:"errors"`
	Summary  ListSummary `json:"summary"`
	Warnings []string    `json:"warnings,omitempty"`

	// InboxCommand lists the tasks that the summary only counts.
	InboxCommand string `json:"-"`
}

// Rows returns the rows of every group, in the order in which they are shown.
func (l *Listing) Rows() []Row { return slices.Concat(l.Active, l.Attention, l.Recent, l.Inbox) }

// DropLongKeys leaves what --brief shows of each row.
func (l *Listing) DropLongKeys() {
	for _, rows := range [][]Row{l.Active, l.Attention, l.Recent, l.Inbox} {
		for i := range rows {
			rows[i].DropLongKeys()
		}
	}
}

// Row is a task in a Listing.
type Row struct {
	Task
	RunID       string `json:"run_id"`
	WorkerAlive bool   `json:"worker_alive"`
	// FirstPrompt is at least the start of it.
	FirstPrompt string `json:"-"`
}

// RunError is a run that cannot be read.
type RunError struct {
	RunID string `json:"run_id"`
	Error string `json:"error"`
}

// ListSummary counts the groups of a Listing.
type ListSummary struct {
	Active      int `json:"active"`
	Attention   int `json:"attention"`
	Recent      int `json:"recent"`
	TotalRecent int `json:"total_recent"`
	// MoreUnread and MoreUnapplied count the finished tasks that have no row, up to MaxInboxCount.
	MoreUnread    int `json:"more_unread,omitempty"`
	MoreUnapplied int `json:"more_unapplied,omitempty"`
}

// MaxInboxCount is where a listing stops counting, so that its cost does not grow with what is stored.
const MaxInboxCount = 1000

// Models is the output of models.
type Models struct {
	Dir           string  `json:"dir"`
	Models        []Model `json:"models"`
	DefaultModel  *string `json:"default_model"`
	DefaultSource *string `json:"default_source"`
	Engine        string  `json:"engine"`
	EngineVersion string  `json:"engine_version"`
}

// Model is a model of a connected provider.
type Model struct {
	Model           string `json:"model"`
	Name            string `json:"name"`
	ProviderDefault bool   `json:"provider_default"`
	// Images means that the model can see pictures.
	Images bool `json:"images"`
}

// Session is a row of --sessions.
type Session struct {
	SessionID string `json:"session_id"`
	Title     string `json:"title"`
	Dir       string `json:"dir"`
	// UpdatedAt is in milliseconds, and Model is a string that holds JSON, as the engine stores them.
	UpdatedAt int64   `json:"updated_at"`
	Model     *string `json:"model"`
}

// Diff is the output of diff.
type Diff struct {
	Tasks []TaskDiff `json:"tasks"`
	// Overlaps are the files that more than one worktree changes.
	Overlaps []Overlap `json:"overlaps"`
}

// TaskDiff is one task's part of a Diff.
type TaskDiff struct {
	TaskID  string   `json:"task_id"`
	Name    *string  `json:"name"`
	Status  Status   `json:"status"`
	Changed []Change `json:"changed"`
	// Patch is null with --stat.
	Patch *string `json:"patch"`
}

// Overlap is a file and the tasks that change it.
type Overlap struct {
	Path  string   `json:"path"`
	Tasks []string `json:"tasks"`
}

// Cleaned is the output of clean.
type Cleaned struct {
	DryRun  bool     `json:"dry_run"`
	Removed []string `json:"removed"`
	// Kept are old runs that hold unapplied work, or are in Needed.
	Kept []string `json:"kept"`
	// Needed are the runs that are kept only for tasks which come after theirs.
	Needed []string `json:"needed,omitempty"`
}

// Diagnosis is the output of doctor.
type Diagnosis struct {
	OK     bool      `json:"ok"`
	Checks []Finding `json:"checks"`
}

// Finding is one line of a Diagnosis.
type Finding struct {
	Name   string  `json:"name"`
	OK     bool    `json:"ok"`
	Detail string  `json:"detail"`
	Fix    *string `json:"fix"`
}

// Stopped is the output of shutdown.
type Stopped struct {
	// WasRunning is false when there was no supervisor to stop.
	WasRunning bool `json:"was_running"`
	Cancelled  int  `json:"cancelled"`
	// Frozen means that the supervisor did not answer, and had to be woken or killed.
	Frozen bool `json:"frozen,omitempty"`
	// Orphaned counts the live tasks whose stop could not be recorded.
	Orphaned int `json:"orphaned,omitempty"`
}
