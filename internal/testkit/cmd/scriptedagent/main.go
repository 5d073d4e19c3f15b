// Scriptedagent speaks the Agent Client Protocol, and does what testkit.ScriptedPrompt tells it. It shares no code with the driver.
package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"de-run/internal/testkit"
)

// object is a JSON object on its way out.
type object = map[string]any

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		SessionID, Cwd, Value string
		Prompt                []struct{ Text string }
	}
	Result struct{ Outcome struct{ OptionID string } }
}

type agent struct {
	dir   string
	fault testkit.ScriptedFault

	writing sync.Mutex
	// cancels has a context's cancel function for each session at work, and answers a channel for each open request.
	cancels, answers sync.Map
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	a := &agent{dir: os.Getenv(testkit.ScriptedDirVar), fault: testkit.ScriptedFault(os.Getenv(testkit.ScriptedFaultVar))}
	check(os.MkdirAll(a.dir, 0o700))
	a.record("start %d %q", os.Getpid(), os.Args[1:])
	if a.fault != "" {
		child := exec.Command("sleep", "300")
		child.Stdout = os.Stdout
		check(child.Start())
		a.record("child %d", child.Process.Pid)
	}
	switch a.fault {
	case testkit.ExitsAtOnce:
		log.Fatal("unknown option")
	case testkit.WritesProse:
		fmt.Println("Welcome! What shall we build?")
		time.Sleep(time.Hour)
	case testkit.StaysSilent:
		time.Sleep(time.Hour)
	}
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var m message
		check(json.Unmarshal(line, &m))
		a.handle(&m)
	}
}

func (a *agent) handle(m *message) {
	switch m.Method {
	case "initialize":
		if a.fault == testkit.RefusesHandshake {
			a.fail(m, -32603, "its helper has exited")
			return
		}
		a.reply(m, object{"protocolVersion": 1, "agentInfo": object{"name": "scripted", "version": "1.2.3"}, "agentCapabilities": object{"loadSession": true}})
	case "session/new":
		a.newSession(m)
	case "session/load", "session/set_config_option":
		a.reopenSession(m)
	case "session/prompt":
		a.beginTurn(m)
	case "session/cancel":
		if cancel, isAtWork := a.cancels.Load(m.Params.SessionID); isAtWork {
			cancel.(func())()
		}
	case "":
		if answer, isOpen := a.answers.LoadAndDelete(string(m.ID)); isOpen {
			answer.(chan string) <- m.Result.Outcome.OptionID
		}
	default:
		a.fail(m, -32601, "Method not found")
	}
}

// session is kept in a file, so that it outlasts the process.
type session struct {
	ID, Dir, Model string
	// Turns are those yet to come.
	Turns []testkit.Turn
}

func (a *agent) newSession(m *message) {
	switch a.fault {
	case testkit.SilentOnSession:
	case testkit.NeedsLogin:
		a.fail(m, -32000, "Authentication required")
	case testkit.LosesFirstSession:
		a.fault = ""
		a.fail(m, -32603, "Internal error: OpenCode server is unavailable")
	default:
		s := &session{ID: cmp.Or(os.Getenv(testkit.ScriptedIDVar), rand.Text()), Dir: m.Params.Cwd, Model: "small"}
		a.save(s)
		a.reply(m, object{"sessionId": s.ID, "configOptions": s.options()})
	}
}

func (a *agent) reopenSession(m *message) {
	s, err := a.load(m.Params.SessionID)
	if err != nil {
		a.fail(m, -32002, "Session not found")
		return
	}
	if m.Method == "session/load" {
		turn{agent: a, session: s}.say("An earlier answer.")
	}
	if m.Params.Value != "" {
		s.Model = m.Params.Value
		a.save(s)
	}
	a.reply(m, object{"configOptions": s.options()})
}

func (s *session) options() []object {
	models := []object{{"value": "small", "name": "Small"}, {"value": "large", "name": "Large"}}
	return []object{{"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": s.Model, "options": models}}
}

func (a *agent) save(s *session) {
	raw, err := json.Marshal(s)
	check(err)
	check(os.WriteFile(filepath.Join(a.dir, s.ID), raw, 0o600))
}

func (a *agent) load(id string) (s *session, err error) {
	raw, err := os.ReadFile(filepath.Join(a.dir, filepath.Base(id)))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(raw, &s)
	return s, err
}

func (a *agent) record(format string, values ...any) {
	file, err := os.OpenFile(filepath.Join(a.dir, testkit.ScriptedLog), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	_, err = fmt.Fprintf(file, format+"\n", values...)
	check(err)
	check(file.Close())
}

func (a *agent) printLine(line string) {
	a.writing.Lock()
	defer a.writing.Unlock()
	fmt.Println(line)
}

func (a *agent) send(fields object) {
	fields["jsonrpc"] = "2.0"
	raw, err := json.Marshal(fields)
	check(err)
	a.printLine(string(raw))
}

func (a *agent) reply(to *message, result object) { a.send(object{"id": to.ID, "result": result}) }

func (a *agent) fail(to *message, code int, text string) {
	if to.ID != nil {
		a.send(object{"id": to.ID, "error": object{"code": code, "message": text}})
	}
}
