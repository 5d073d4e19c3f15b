package testkit

import (
	"encoding/json"
	"net/http"
)

// This file has the ways to make the stand-in do what a real engine cannot be made to do.

// StandInVersion is the version that the stand-in reports.
const StandInVersion = "1.0.0-standin"

// StandInDirVar names a folder that holds the stand-in's switches, and its log of requests.
const StandInDirVar = "STANDIN_DIR"

// StandInRequestLog is the file in that folder that gets the method and path of each request, a line each.
const StandInRequestLog = "requests"

// StandInSwitch is the name of a file in that folder. The switch is on while the file exists.
type StandInSwitch string

// These switches are read when the stand-in starts.
const (
	// ExitAtStart prints the file and exits with code 3.
	ExitAtStart StandInSwitch = "exit"
	// ServeOnlyHTML answers every route with a web page.
	ServeOnlyHTML StandInSwitch = "html"
	// ServeOtherAPI answers every route with OpenCode 2's kind of 404.
	ServeOtherAPI StandInSwitch = "other-api"
	// LackRoutes leaves out the routes for prompts and questions, as an old engine does.
	LackRoutes StandInSwitch = "old"
	// OldDevEco leaves out the routes that came with DevEco 0.2.
	OldDevEco StandInSwitch = "deveco-0.1"
	// IgnoreSIGTERM makes it outlive SIGTERM and SIGINT.
	IgnoreSIGTERM StandInSwitch = "ignore-sigterm"
)

// These switches may change while the stand-in runs.
const (
	// ReportVersion holds the version to report.
	ReportVersion StandInSwitch = "version"
	// NoConsent means that DevEco's agreement has not been accepted.
	NoConsent StandInSwitch = "no-consent"
	// LoggedOut hides the provider "deveco". A loaded directory notices a change only when its providers are refreshed.
	LoggedOut StandInSwitch = "logged-out"
	// FailDevEcoRoutes answers 500 to a refresh of the providers, and to a look at the agreement.
	FailDevEcoRoutes StandInSwitch = "fail-deveco-routes"
)

// A prompt fault is a text that may stand anywhere in a prompt.
const (
	// DropPrompt accepts the prompt and stores nothing.
	DropPrompt = "[standin: drop]"
	// NeverReply stores the prompt and goes idle.
	NeverReply = "[standin: never reply]"
	// StayBusy reports the session busy after its answer, until it is aborted.
	StayBusy = "[standin: stay busy]"
	// WrapIDs wraps the ID clock after the answer, so that the session ignores later prompts.
	WrapIDs = "[standin: wrap IDs]"
	// BreakTranscript makes every read of the session's messages answer 400.
	BreakTranscript = "[standin: break transcript]"
)

// EngineErrorCode marks the reply that EngineError makes.
const EngineErrorCode = "standin_engine_error"

// ErrorData is the details of an engine's error.
type ErrorData struct {
	Message      string `json:"message"`
	StatusCode   int    `json:"statusCode,omitempty"`
	ResponseBody string `json:"responseBody,omitempty"`
}

// EngineError is a reply that makes the stand-in end the round with exactly this error, and no retry.
func EngineError(name string, data ErrorData) Reply {
	raw, _ := json.Marshal(struct { // strings and numbers always encode
		Name string    `json:"name"`
		Data ErrorData `json:"data"`
	}{Name: name, Data: data})
	return Reply{Status: http.StatusBadRequest, Code: EngineErrorCode, Text: string(raw)}
}
