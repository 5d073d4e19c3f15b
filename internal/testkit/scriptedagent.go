package testkit

import (
	"encoding/hex"
	"encoding/json"
	"regexp"
)

// The variables of cmd/scriptedagent, an agent of the Agent Client Protocol that has no model.
const (
	// ScriptedDirVar names the folder of its sessions and its ScriptedLog.
	ScriptedDirVar = "SCRIPTED_AGENT_DIR"
	// ScriptedFaultVar holds one ScriptedFault.
	ScriptedFaultVar = "SCRIPTED_AGENT_FAULT"
	// ScriptedIDVar holds an ID that it gives to every session, in place of a random one.
	ScriptedIDVar = "SCRIPTED_AGENT_ID"
)

// ScriptedLog has a line "start PID ARGS" for each process, and "prompt TEXT" for each prompt. ARGS and TEXT are quoted.
const ScriptedLog = "agent.log"

// ScriptedFault is a way in which the scripted agent fails before any prompt.
type ScriptedFault string

// With each of these, the agent also leaves a child running, whose line in the log is "child PID".
const (
	// StaysSilent answers nothing, and SilentOnSession only the handshake.
	StaysSilent     ScriptedFault = "silent"
	SilentOnSession ScriptedFault = "silent-on-session"
	// WritesProse greets a person, and waits.
	WritesProse ScriptedFault = "prose"
	// ExitsAtOnce complains of its arguments.
	ExitsAtOnce ScriptedFault = "exit"
	// RefusesHandshake replies to it with an error.
	RefusesHandshake ScriptedFault = "refusal"
	// NeedsLogin refuses every session.
	NeedsLogin ScriptedFault = "login"
	// LosesFirstSession refuses its first session as OpenCode 2 does when it cannot reach its own server.
	LosesFirstSession ScriptedFault = "lost-session"
)

// Act is one thing that the scripted agent does. It has one field set.
type Act struct {
	Say string `json:",omitempty"`
	// Run is a shell command, which a cancel leaves running. Its output is the tool call's.
	Run string `json:",omitempty"`
	// Ask is a command that is run only if the client permits it.
	Ask string `json:",omitempty"`
	// SayOutputOf is a command whose output is said in one update.
	SayOutputOf string `json:",omitempty"`
	// Count says the numbers from 1, each in an update and on a line of its own.
	Count int `json:",omitempty"`
	// Print is a line for standard output that is no part of the protocol.
	Print string `json:",omitempty"`
	// Fail is the message of an error that ends the turn.
	Fail string `json:",omitempty"`
	// Tokens are reported at the turn's end, as all of its input. Without them the agent gives no counts.
	Tokens int `json:",omitempty"`
	// FeignStop waits for a cancel, replies that the turn has ended, and goes on with it.
	FeignStop bool `json:",omitempty"`
	// Freeze does nothing more, even after a cancel. Exit ends the process.
	Freeze, Exit bool `json:",omitempty"`
}

// Turn is what the scripted agent does for one prompt.
type Turn []Act

// ScriptedPrompt gives the scripted agent a turn for this prompt, and one for each later prompt that brings no turns of its own.
func ScriptedPrompt(turns ...Turn) string {
	raw, _ := json.Marshal(turns) // plain values always encode
	return "turns:" + hex.EncodeToString(raw)
}

// TurnsIn returns the turns of the last ScriptedPrompt in a text, or nil.
func TurnsIn(prompt string) (turns []Turn) {
	for _, match := range regexp.MustCompile(`turns:([0-9a-f]+)`).FindAllStringSubmatch(prompt, -1) {
		raw, _ := hex.DecodeString(match[1]) // a script that was cut gives no turns
		var found []Turn
		if json.Unmarshal(raw, &found) == nil {
			turns = found
		}
	}
	return turns
}
