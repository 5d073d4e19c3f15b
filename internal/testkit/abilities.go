package testkit

// Ability is a set of things that only some engines can do. A contract test names those that it needs.
type Ability int

const (
	// OpenCodeServer is the API of OpenCode 1, with its database, its event stream and its words for models, errors and sessions.
	OpenCodeServer Ability = 1 << iota
	// ACP is the Agent Client Protocol.
	ACP
	// OpenCodeConfig is an opencode.json that sets permissions, and the models of Config.
	OpenCodeConfig
	// SessionRules let de-run take tools away from one session, and have it ask before others.
	SessionRules
	// Steering is text in the middle of a round.
	Steering
	// ChildSessions means that the engine tells of the steps and the asks of its own sub-agents.
	ChildSessions
	// Compactions means that the engine tells of each summary that it has the model write.
	Compactions
	// CallNews means that the engine tells of each call to the model: its tokens, its error and its retry.
	CallNews
	// LiveOutput is a command's output while it runs.
	LiveOutput
	// StopsOnSignal means that the engine's own cancel asks a command to end before it kills it.
	StopsOnSignal
	// WaitsForOutput means that a command's call lasts while any process holds its output, even if its shell has ended.
	WaitsForOutput
	// RelativePaths means that the tool which writes a file takes a path from the task's directory.
	RelativePaths
	// HandsCommandsBack means that the model goes on while a slow command still runs.
	HandsCommandsBack
	// OwnProfile is what each of Agents has: de-run knows it by name, and reads its own signs.
	OwnProfile
	// RetryNews means that an agent tells when it calls the model again.
	RetryNews
	// ContinuesCutReply means that an agent has the model go on from where its stream broke, and not begin again.
	ContinuesCutReply
	// FinishNews means that an agent tells when the output limit or a content filter has ended a reply.
	FinishNews
	// CutIsError means that an agent tells of a stream that always breaks off as of a provider's error.
	CutIsError
	// ExitCodes means that an agent tells a command's exit code.
	ExitCodes
	// RefusedWriteNews means that what an agent shows of a command's output names each write that the system refused.
	RefusedWriteNews
	// AsksBeforeCommands means that an agent asks, unless its settings allow the command.
	AsksBeforeCommands
	// ModelChoice means that an agent lists more than one model in its offline home.
	ModelChoice
	// Pictures means that an agent passes each picture on, whatever the model.
	Pictures
)

// OpenCodeOverACP is `opencode acp`, which the caller names by its command.
var OpenCodeOverACP = Engine{Name: OpenCode.Name, Version: OpenCode.Version, IsCommand: true}

// acpAbilities has what each agent can do besides speaking the protocol.
var acpAbilities = map[Engine]Ability{
	OpenCodeOverACP: OpenCodeConfig | LiveOutput | StopsOnSignal | WaitsForOutput | RelativePaths,
	OpenCode2:       OwnProfile | RetryNews | ContinuesCutReply | FinishNews | CutIsError | ExitCodes | RefusedWriteNews | ModelChoice | RelativePaths,
	ClaudeCode:      OwnProfile | RetryNews | FinishNews | ExitCodes | RefusedWriteNews | ModelChoice | AsksBeforeCommands | RelativePaths | Pictures,
	Codex:           OwnProfile | RetryNews | FinishNews | ExitCodes | RefusedWriteNews | ModelChoice | RelativePaths | HandsCommandsBack | Pictures,
	GeminiCLI:       OwnProfile | RetryNews | ModelChoice | AsksBeforeCommands | RelativePaths | Pictures,
	QwenCode:        OwnProfile | CutIsError | ExitCodes | RefusedWriteNews | AsksBeforeCommands,
}

// Can reports whether the engine has all the abilities.
func (e Engine) Can(needed Ability) bool {
	has := ^ACP
	if e.IsCommand || e.IsAgent() {
		has = ACP | acpAbilities[e]
	}
	return has&needed == needed
}
