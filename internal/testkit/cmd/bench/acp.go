package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"de-run/internal/testkit"
)

// acp runs on both versions, since de-run waits for updates that trail the reply only on the older. acp/VERSION chooses one.
func (b *bench) acp() {
	chosen := slices.Concat(argumentsFor("acp")...)
	for _, e := range []testkit.Engine{testkit.OpenCode, engine} {
		if len(chosen) == 0 || slices.Contains(chosen, e.Version) {
			fmt.Println("  On OpenCode", e.Version)
			b.section(func() { b.acpOn(e) })
		}
	}
}

// acpOn gives each variant a home of its own, so that each has one warm agent and one history.
func (b *bench) acpOn(e testkit.Engine) {
	prompt := b.instantPrompt()
	client := b.newBareClient(b.newUserOf(e))
	u := b.newUserOf(e)
	agent := fmt.Sprintf("acp:%q acp", u.Command())
	bare := timed("a bare ACP client", func() { wantAnswer(client.task(prompt)) })
	ours := timed("de-run start --engine acp:... --wait", func() { wantAnswer(u.deRun("--engine", agent, "--prompt", prompt, "--wait")) })
	compare(5, 31, housekeepingPause, bare, ours)
	atMost("over a bare client", ratio(ours, bare), 1.25, "x")
}

// bareClient is the least that a client of `opencode acp` can do: two calls from this process, with no start-up, storage, git or guard.
type bareClient struct {
	dir    string
	in     io.Writer
	out    *bufio.Reader
	lastID int
}

func (b *bench) newBareClient(u *user) *bareClient {
	// Linux shares out the cores by session, and de-run's agent has one of its own.
	agent := u.command("setsid", u.Command(), "acp")
	agent.Dir = must(os.MkdirTemp(u.Dir, "cwd"))
	client := &bareClient{dir: u.project, in: must(agent.StdinPipe()), out: bufio.NewReader(must(agent.StdoutPipe()))}
	check(agent.Start())
	b.cleanUps = append(b.cleanUps, func() {
		check(agent.Process.Kill())
		_ = agent.Wait()
	})
	client.call("initialize", `{"protocolVersion":1,"clientCapabilities":{}}`, "")
	return client
}

// call returns the result, and the text that the agent has said. It reads on until that has the awaited text, which may trail the result.
func (c *bareClient) call(method, params, awaited string) (result json.RawMessage, said string) {
	c.lastID++
	must(fmt.Fprintf(c.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params))
	var text strings.Builder
	for {
		var message struct {
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Update struct{ Content struct{ Text string } }
			}
		}
		check(json.Unmarshal(must(c.out.ReadBytes('\n')), &message))
		if message.Error != nil {
			log.Panicf("%s: %s", method, message.Error)
		}
		if message.Method == "" {
			result = message.Result
		}
		text.WriteString(message.Params.Update.Content.Text)
		if result != nil && strings.Contains(text.String(), awaited) {
			return result, text.String()
		}
	}
}

// task runs a prompt in a new session, and returns the answer.
func (c *bareClient) task(prompt string) string {
	var session struct{ SessionID string }
	result, _ := c.call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, c.dir), "")
	check(json.Unmarshal(result, &session))
	_, said := c.call("session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, session.SessionID, prompt), answer)
	return said
}
