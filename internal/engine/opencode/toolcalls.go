package opencode

import (
	"slices"
	"strings"
	"sync"
	"time"

	"de-run/internal/api"
)

// toolClass says what processes a tool's call can give the engine.
type toolClass int

const (
	// noProcess is a tool that works inside the engine, or inside an MCP server.
	noProcess toolClass = iota
	shellTool
	// helperTool may start one of the engine's helpers: a search, a formatter, a language server.
	helperTool
	// engineSetUp is no tool: the engine loads a directory, or starts its MCP servers.
	engineSetUp
	// nativeTool is any other: one of DevEco's own, a plugin's, or a custom one. It may run a program, and ignore an abort.
	nativeTool
)

func classOf(tool string, mcpServers []string) toolClass {
	switch tool {
	case toolShell:
		return shellTool
	case "read", "write", "edit", "multiedit", "apply_patch", "lsp", "grep", "glob", "list", "skill":
		return helperTool
	case toolDelegate, toolPlanEnter, toolPlanExit, "question", "todowrite", "todoread", "webfetch", "websearch", "invalid",
		"arkts_knowledge_search", "switch_cwd", "plan_write", "spec_write":
		return noProcess
	}
	isOfServer := func(server string) bool { return strings.HasPrefix(tool, server+"_") }
	if !alwaysRunsProgram(tool) && slices.ContainsFunc(mcpServers, isOfServer) {
		return noProcess
	}
	return nativeTool
}

// alwaysRunsProgram knows the tools of DevEco whose work is done by a child of the engine.
func alwaysRunsProgram(tool string) bool {
	return tool == "build_project" || tool == "arkts_check" || tool == "hdc_log"
}

// toolCall is a call that may have started a process.
type toolCall struct {
	id, callID, tool, dir string
	class                 toolClass
	// command is that of a shell call.
	command string
	// round stands for the round that made the call.
	round *inbox
	// beganAt is when the engine said that the call runs, which can be after its process started. notBefore cannot, and may be zero.
	beganAt, notBefore time.Time
	// endedAt is zero while the call runs. An aborted call runs until its round's stop is over, whatever the engine says.
	endedAt time.Time
	aborted bool
	// owesProgram means that the call was seen to run a tool that always starts a program, and has given no result.
	owesProgram bool
}

func newToolCall(p *part, class toolClass) *toolCall {
	call := &toolCall{id: p.ID, callID: p.CallID, tool: p.Tool, class: class, beganAt: time.Now()}
	call.owesProgram = alwaysRunsProgram(p.Tool) && p.State.Status == api.StepRunning
	if p.State.Time.Start != 0 {
		call.beganAt = time.UnixMilli(p.State.Time.Start)
	}
	if class == shellTool {
		var input toolInput
		_ = decode(p.State.Input, &input) // a call with no command fits no process
		call.command = input.Command
	}
	return call
}

func (c *toolCall) isOpen() bool { return c.endedAt.IsZero() }

// toolCalls follows the calls of every round on an engine, and the servers that its directories' configs name.
type toolCalls struct {
	mu     sync.Mutex
	byPart map[string]*toolCall
	// dirs has the directory of each open round, and stopping the rounds that are being stopped.
	dirs     map[*inbox]string
	stopping map[*inbox]bool
	// servers has the configured servers of each directory.
	servers map[string]configuredServers
	// usedDirs has the directories that have had a round since they were loaded.
	usedDirs map[string]bool
}

// lock also makes the zero value ready for use.
func (c *toolCalls) lock() {
	c.mu.Lock()
	if c.byPart == nil {
		c.byPart = map[string]*toolCall{}
		c.dirs = map[*inbox]string{}
		c.stopping = map[*inbox]bool{}
		c.servers = map[string]configuredServers{}
		c.usedDirs = map[string]bool{}
	}
}

// beginLoad counts the loading of a directory, for which the engine runs git, as a call.
func (c *toolCalls) beginLoad(dir string) (endLoad func()) {
	c.lock()
	defer c.mu.Unlock()
	load := &toolCall{id: "load " + dir, dir: dir, class: engineSetUp, beganAt: time.Now(), notBefore: time.Now()}
	c.byPart[load.id] = load
	return func() {
		c.lock()
		defer c.mu.Unlock()
		load.endedAt = time.Now()
	}
}

func (c *toolCalls) setServers(dir string, servers configuredServers) {
	c.lock()
	defer c.mu.Unlock()
	c.servers[dir] = servers
	delete(c.usedDirs, dir)
}

// beginRound counts the start of a directory's MCP servers, which comes before its first model call, as a call.
func (c *toolCalls) beginRound(round *inbox, dir string) {
	c.lock()
	defer c.mu.Unlock()
	c.dirs[round] = dir
	if !c.usedDirs[dir] && len(c.servers[dir].MCP) > 0 {
		c.byPart[dir] = &toolCall{id: dir, dir: dir, class: engineSetUp, round: round, beganAt: time.Now(), notBefore: time.Now()}
	}
	c.usedDirs[dir] = true
}

// note takes a tool's part from the stream, or from a transcript that makes up for lost events.
func (c *toolCalls) note(round *inbox, p *part, notBefore time.Time) {
	c.lock()
	defer c.mu.Unlock()
	dir, isOpenRound := c.dirs[round]
	if !isOpenRound || p.State.Status == toolPending {
		return
	}
	if serversStart := c.byPart[dir]; serversStart != nil && serversStart.isOpen() {
		serversStart.endedAt = time.Now()
	}
	call := c.byPart[p.ID]
	if call == nil {
		call = newToolCall(p, classOf(p.Tool, c.servers[dir].mcpNames()))
		call.dir = dir
		call.round = round
		c.byPart[p.ID] = call
	}
	if !notBefore.IsZero() {
		call.notBefore = notBefore
	}
	if p.State.Status == api.StepRunning || !call.isOpen() {
		return
	}
	call.owesProgram = call.owesProgram && p.State.Status != stepCompleted
	call.aborted = call.aborted || call.class == nativeTool && (c.stopping[round] || p.State.Metadata.Interrupted)
	if !call.aborted {
		call.endedAt = time.Now()
	}
}

// abort marks a round's running native calls. One that waits for permission has started nothing.
func (c *toolCalls) abort(round *inbox, asks map[string]ask) {
	c.lock()
	defer c.mu.Unlock()
	c.stopping[round] = true
	for _, call := range c.byPart {
		if call.round != round || call.class != nativeTool || !call.isOpen() {
			continue
		}
		call.aborted = true
		for _, a := range asks {
			if a.Tool.CallID == call.callID && !a.isQuestion() {
				call.class = noProcess
			}
		}
	}
}

// endRound ends the round's calls, and forgets all that cannot explain a process which a native call may also have started.
func (c *toolCalls) endRound(round *inbox, keep time.Duration) {
	c.lock()
	defer c.mu.Unlock()
	delete(c.dirs, round)
	delete(c.stopping, round)
	oldestOpen := time.Now()
	for _, call := range c.byPart {
		if call.round == round && call.isOpen() {
			call.endedAt = time.Now()
		}
		if call.isOpen() && call.beganAt.Before(oldestOpen) {
			oldestOpen = call.beganAt
		}
	}
	for id, call := range c.byPart {
		if call.class != nativeTool && !call.isOpen() && oldestOpen.Sub(call.endedAt) > keep {
			delete(c.byPart, id)
		}
	}
}

// snapshot copies the calls that can start a process, and lists the configured servers.
func (c *toolCalls) snapshot() (calls []*toolCall, servers []configuredServers) {
	c.lock()
	defer c.mu.Unlock()
	for _, call := range c.byPart {
		if call.class != noProcess {
			calls = append(calls, new(*call))
		}
	}
	for _, configured := range c.servers {
		servers = append(servers, configured)
	}
	return calls, servers
}
