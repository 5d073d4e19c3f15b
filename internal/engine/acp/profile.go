package acp

import "de-run/internal/api"

// profile is how one agent differs from what the protocol promises. The zero value trusts nothing that it need not.
type profile struct {
	// name is what --engine takes, and what a task stores.
	name string
	// program and args start the agent.
	program string
	args    []string
	// agentName is the name that the agent gives in its handshake. By it, an agent that was named by its command gets its profile.
	agentName string
	// versionPrefix tells apart two versions that give the same name.
	versionPrefix string
	// install and login are commands for the user to run.
	install, login string
	// env has NAME=value entries that the agent gets besides the caller's.
	env []string

	// homeFiles are read once by a process, and are relative to the user's home. When one changes, only a new process is fresh.
	homeFiles []string
	// projectFiles are what the agent reads of a project, relative to a task's directory or one above it.
	projectFiles []string

	// mode is the session mode that a task gets without --agent. If it is empty, the agent chooses.
	mode string
	// blindModels means that the agent announces pictures, and yet drops them for some models without saying which.
	blindModels bool

	// usage is what the counts in the reply to a prompt cover.
	usage usageScope
	// countsEachCall means that counts come while the turn is open, so that --max-tokens can stop it.
	countsEachCall bool
	// messageIsRequest means that each request to the model has a message ID of its own.
	messageIsRequest bool
	// closeToStop means that a cancel leaves a command running, and closing the session ends it.
	closeToStop bool
	// cancelOvertakesPrompt means that the agent confirms a cancel which comes right after a prompt, and then works on that prompt unseen.
	cancelOvertakesPrompt bool

	// limits names what the agent gives no sign of, for doctor.
	limits []string

	// readUpdate and readReply find the agent's own signs in an update, and in the reply to a prompt. Either may be nil.
	readUpdate func(u *update) signs
	readReply  func(reply *promptReply) signs
}

// usageScope is what an agent's counts of tokens cover.
type usageScope int

const (
	// usageMayLack means that a reply with no counts proves nothing. Counts that do come are taken for the turn's.
	usageMayLack usageScope = iota
	// usageOfTurn and usageOfLastCall both promise counts, so a reply without them was cut.
	usageOfTurn
	usageOfLastCall
)

// signs are what an agent says, in its own way, of how its model's calls go.
type signs struct {
	// failure is the provider's error. It fails the round, unless a retry or a tool call follows.
	failure *failure
	// retry is the error after which the agent calls the model again. The text of the failed call is void.
	retry *failure
	// keepsText goes with a retry in which the model goes on from that text, so that it still counts.
	keepsText bool
	// startsOver means that the update only says that the reply begins again.
	startsOver bool
	// isCut and isTooLong say that the reply broke off, or reached the model's limit.
	isCut, isTooLong bool
	// isWhole takes isCut back: the reply has come to its end after all.
	isWhole bool
	// tool is the name of the update's tool.
	tool string
	// usage is what one call has used, in an update, or the whole turn, in a reply.
	usage *usage
	// exitCode and output are those of the update's tool call. moreOutput is added to what the call has given so far.
	exitCode           *int
	output, moreOutput string
}

// failure is an error as an agent tells of it.
type failure struct {
	text string
	// status is the provider's HTTP status, or 0. kind is empty if the text and the status are to decide.
	status int
	kind   api.Kind
}

func (p *profile) signsOfUpdate(u *update) signs {
	if p.readUpdate == nil {
		return signs{}
	}
	return p.readUpdate(u)
}

func (p *profile) signsOfReply(reply *promptReply) signs {
	if p.readReply == nil {
		return signs{}
	}
	return p.readReply(reply)
}
