package engine

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/task"
)

// SessionLister is a Driver that can list the engine's own sessions, newest first.
type SessionLister interface {
	ListSessions(ctx context.Context, launch Launch, limit int) ([]api.Session, error)
}

// CopyForgetter is a Driver whose engine keeps files of its own for each folder that it has worked in.
type CopyForgetter interface {
	// ForgetCopy removes them for a copy that is about to go. Its sessions stay readable.
	ForgetCopy(launch Launch, root string) error
}

// LoginAdvisor is a Driver that knows of a login which would give the user more models.
type LoginAdvisor interface {
	// LoginAdvice is nil when the models show that login already.
	LoginAdvice(models []api.Model) *api.Message
}

// ConsentChecker is a Directory whose engine calls no model until the user has accepted its terms.
type ConsentChecker interface {
	// CheckConsent says that consent is missing, or that the engine would not tell. Otherwise it is nil.
	CheckConsent(ctx context.Context) *api.Fault
}

// RoundReader is a Directory that can read back a round whose process is gone.
// Without it, a round that a crash cut short counts as failed.
type RoundReader interface {
	ReadRound(ctx context.Context, sessionID string, round *task.Round) (task.Report, []api.Step, error)
}

// Omitter is a Driver whose engine does not tell all that the seam has a place for.
type Omitter interface {
	Omissions() Omissions
}

// Omissions is what an engine does not tell.
type Omissions struct {
	// PastRounds means that no Directory is a RoundReader, so that recovery need not start the engine.
	PastRounds bool
	// Counts are unknown until a report has them, where those of any other engine begin at zero.
	Counts task.UnknownCounts
}

// OmissionsOf is empty for a driver that names none.
func (all Drivers) OmissionsOf(name string) Omissions {
	driver, _ := all.Named(name) // starting the engine tells of a driver that is missing
	if omitter, omits := driver.(Omitter); omits {
		return omitter.Omissions()
	}
	return Omissions{}
}

// Releaser is a Session that costs its engine something until its round has run.
type Releaser interface {
	// Release says that the session is no longer needed, whether or not it has run. It does not block.
	Release()
}

// Steerer is a Session whose model can be given text in the middle of a round.
// Without it, steered text waits for the end of the model's turn.
type Steerer interface {
	// Steer offers text, followed by task.SteerNotice, to the model's next step. It neither stops nor starts work, even after
	// the round's end. It does not block, and may be called from any goroutine. Reports name what was seen in SeenSteers.
	// files are the contents of steer.Files.
	Steer(steer task.Steer, files []File)
	// Withdraw, before Run, removes what the session holds of the named text, which the last round was given and did not see.
	Withdraw(ctx context.Context, ids []string, last *task.Round) error
}

// PathReader is a Driver whose engine takes paths from its environment, and does not run in the caller's directory.
type PathReader interface {
	// PathVariables names the variables that hold one path each. A relative one is resolved from the caller's directory.
	PathVariables() []string
}

// ModelSubstituter is a Directory or a Session that takes another model when the one that was named for it is not connected.
type ModelSubstituter interface {
	// MissingModel names that model and what is used instead, or is nil.
	MissingModel() *api.Fault
}

// PartialLoader is a Directory that a passing failure can leave without some of its models.
type PartialLoader interface {
	// IsIncomplete means that the directory must be loaded again before its next use.
	IsIncomplete() bool
}

// CodeNotLoaded is the code of the fault with which a PartialLoader refuses a session that needs one of those models.
const CodeNotLoaded = "engine.not_loaded"

// CatalogueChecker is a Directory whose engine reads a catalogue of models once, although that is refreshed now and then.
type CatalogueChecker interface {
	// CheckCatalogue goes before each further use. It is ErrOutdated if a new process would have other models.
	CheckCatalogue() error
}

// LeftoverLister is a Process that knows which of its own children a tool call has left running.
type LeftoverLister interface {
	Leftovers() ([]proc.Worker, error)
}

// Pinger is a Process that can be asked whether it still answers.
type Pinger interface {
	// Ping returns within seconds. It fails for a process that runs and does not answer.
	Ping() error
}
