package opencode

import (
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/proc"
	"de-run/internal/testkit/assert"
)

func atSecond(second float64) time.Time {
	return time.Unix(1000, 0).Add(time.Duration(second * float64(time.Second)))
}

func TestAWorkerGoesToTheCallsThatMayHaveStartedIt(t *testing.T) {
	call := func(id, tool string, from float64) *toolCall {
		return &toolCall{id: id, tool: tool, class: classOf(tool, nil), dir: "/project", beganAt: atSecond(from), command: "make test"}
	}
	ended := func(c *toolCall, at float64) *toolCall {
		c.endedAt = atSecond(at)
		return c
	}
	elsewhere := call("b", "build_project", 0)
	elsewhere.dir = "/other"
	worker := func(at float64) proc.Worker { return proc.Worker{StartedAt: atSecond(at), Dir: "/project"} }
	shell := proc.Worker{StartedAt: atSecond(10), Detached: true, Argv: []string{"bash", "-c", "make test"}}
	build := call("a", "build_project", 0)
	for name, test := range map[string]struct {
		calls   []*toolCall
		workers []proc.Worker
		want    string
	}{
		"older than the call":      {[]*toolCall{build}, []proc.Worker{worker(-5), worker(1)}, " | a"},
		"told of late":             {[]*toolCall{build}, []proc.Worker{worker(-1)}, "a"},
		"older than its reply":     {[]*toolCall{{id: "a", class: nativeTool, beganAt: atSecond(0), notBefore: atSecond(-0.5)}}, []proc.Worker{worker(-1)}, ""},
		"one after the other":      {[]*toolCall{build, call("b", "arkts_check", 9), call("c", "hdc_log", 19)}, []proc.Worker{worker(1), worker(10), worker(20)}, "a | b | c"},
		"both at once":             {[]*toolCall{build, call("b", "build_project", 0)}, []proc.Worker{worker(1), worker(1)}, "ab | ab"},
		"a neighbour told of late": {[]*toolCall{build, call("b", "build_project", 11)}, []proc.Worker{worker(1), worker(10)}, "a | b"},
		"one worker too many":      {[]*toolCall{build, call("b", "build_project", 9)}, []proc.Worker{worker(1), worker(10), worker(11)}, "a | ab | ab"},
		"a tool that may run none": {[]*toolCall{build, call("b", "custom", 9)}, []proc.Worker{worker(1), worker(10)}, "a | ab"},
		"in another directory":     {[]*toolCall{build, elsewhere}, []proc.Worker{worker(1)}, "a"},
		"a neighbour's shell":      {[]*toolCall{build, call("b", "bash", 9)}, []proc.Worker{worker(1), shell}, "a | b"},
		"an edit's formatter":      {[]*toolCall{build, call("b", "edit", 9)}, []proc.Worker{worker(1), worker(10)}, "a | ab"},
		"a read's unknown server":  {[]*toolCall{build, ended(call("b", "read", 9), 9.5)}, []proc.Worker{worker(1), worker(10)}, "a | ab"},
		"just after an edit":       {[]*toolCall{build, ended(call("b", "edit", -1), -0.1)}, []proc.Worker{worker(0.1)}, "a"},
		"an earlier call's daemon": {[]*toolCall{build, ended(call("b", "verify_ui", -9), -8)}, []proc.Worker{worker(-8.5), worker(1)}, "b | a"},
	} {
		for i := range test.workers {
			test.workers[i].PID = i + 1
		}
		var got []string
		for _, w := range newOwnership(2*time.Second).assign(test.workers, test.calls, atSecond(60)) {
			owners := ""
			for _, owner := range w.owners {
				owners += owner.id
			}
			got = append(got, owners)
		}
		assert.Equal(t, name, strings.Join(got, " | "), test.want)
	}
}

func TestACallWhoseWorkerHasEndedGetsOnlyWhatStartsAfterThat(t *testing.T) {
	own := &toolCall{id: "own", tool: "build_project", class: nativeTool, beganAt: atSecond(0)}
	neighbour := &toolCall{id: "neighbour", tool: "build_project", class: nativeTool, beganAt: atSecond(9)}
	calls := []*toolCall{own, neighbour}
	worker := func(second int) proc.Worker { return proc.Worker{PID: second, StartedAt: atSecond(float64(second))} }
	o := newOwnership(time.Second)
	o.assign([]proc.Worker{worker(1), worker(10)}, calls, atSecond(20))
	o.assign([]proc.Worker{worker(1), worker(10), worker(25)}, calls, atSecond(30))
	all := o.assign([]proc.Worker{worker(10), worker(25), worker(31)}, calls, atSecond(40))
	got := []bool{slices.Equal(all[0].owners, calls[1:]), slices.Equal(all[1].owners, calls), slices.Equal(all[2].owners, calls[:1])}
	assert.Equal(t, "the neighbour's, either's, and its own", got, []bool{true, true, true})
}

func TestWhatACallDetachesBesideItsWorkIsADaemon(t *testing.T) {
	work := proc.Worker{PID: 1, StartedAt: atSecond(1)}
	detached := proc.Worker{PID: 2, StartedAt: atSecond(2), Detached: true}
	isDaemon := func(tool string, workers ...proc.Worker) bool {
		o := newOwnership(time.Second)
		all := o.assign(workers, []*toolCall{{id: "a", tool: tool, class: nativeTool, beganAt: atSecond(0)}}, atSecond(60))
		return o.isDaemon(&all[len(all)-1])
	}
	got := []bool{isDaemon("build_project", work, detached), isDaemon("start_app", detached), isDaemon("custom", detached), isDaemon("start_app", work)}
	assert.Equal(t, "daemons", got, []bool{true, true, false, false})
}

func TestTheEnginesHelpersAreKnownByTheirCommandLines(t *testing.T) {
	var config configuredServers
	assert.NoError(t, decode([]byte(`{"lsp": true, "mcp": {"my docs": {"command": ["npx", "-y", "docs-tool"]}, "db": {"command": ["/bin/dbtool"]}, "remote": {}}}`), &config))
	for line, want := range map[string]bool{
		"npm exec docs-tool": true, "python /bin/dbtool": true, "/usr/bin/gopls": true, "node /x/typescript-language-server": true,
		"node server.js --stdio": true, "git --git-dir /snapshot add .": true,
		"node hvigorw.js assembleHap": false, "hdc shell hilog": false, "node /home/lsp/check.js": false, "npm exec docs-tool-build": false, "git gc": false, "": false,
	} {
		assert.Equal(t, line, isEngineHelper(strings.Fields(line), []configuredServers{config}), want)
	}
	classes := []toolClass{classOf("my_docs_search", config.mcpNames()), classOf("docs_search", config.mcpNames())}
	assert.Equal(t, "an MCP tool, and a custom one", slices.Equal(classes, []toolClass{noProcess, nativeTool}), true)
}
