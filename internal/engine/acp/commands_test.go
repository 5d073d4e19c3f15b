package acp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/proc"
	"de-run/internal/testkit/assert"
)

const agentPID = 1

// second is a moment of a scene.
func second(n int) time.Time { return time.Unix(1_000_000+int64(n), 0) }

// shell is a child of the agent with a session of its own.
func shell(pid, startedAt int, argv ...string) proc.Offspring {
	return proc.Offspring{Identity: proc.Identity{PID: pid}, Parent: agentPID, Session: pid, Group: pid, StartedAt: second(startedAt), Dir: "/p", Argv: argv}
}

func below(parent proc.Offspring, pid, startedAt int, line string) proc.Offspring {
	child := shell(pid, startedAt, strings.Fields(line)...)
	child.Parent = parent.PID
	child.Session = parent.Session
	child.Group = parent.Group
	return child
}

func TestAStopFindsItsOwnProcessesAndNoOthers(t *testing.T) {
	own, other := &round{}, &round{}
	aborted := func(command string) entry {
		return entry{span: span{from: second(10)}, round: own, command: command, dir: "/p", isAborted: true}
	}
	working := func(from int, command string) entry {
		return entry{span: span{from: second(from)}, round: other, command: command, dir: "/p"}
	}
	finished := working(10, "sleep 9 &")
	finished.to = second(12)
	elsewhere := working(10, "make")
	elsewhere.dir = "/q"
	unpermitted := aborted("make")
	unpermitted.isWaiting = true
	subAgentElsewhere := working(10, "")
	subAgentElsewhere.dir = "/q"
	alsoStopped := working(10, "make")
	alsoStopped.isAborted = true

	agent := shell(agentPID, 0, "agent")
	agent.Parent = 0
	ourShell := shell(20, 11, "bash", "-c", "make; true")
	oldShell := shell(30, 5, "bash", "-c", "build")
	gone := shell(40, 11)
	inOtherDir := shell(21, 11, "make")
	inOtherDir.Dir = "/q"
	sessionProcess := below(agent, 50, 12, "agent --session")
	wrapped := shell(20, 11, "bash", "-c", `source snapshot && eval 'echo "a b"; make' </dev/null`)
	type processes = []proc.Offspring

	for name, scene := range map[string]struct {
		calls     []entry
		openings  []span
		processes processes
		ours      []int
		unsettled int
	}{
		"a shell and its child":    {calls: []entry{aborted("make; true")}, processes: processes{ourShell, below(ourShell, 21, 12, "cc")}, ours: []int{20, 21}},
		"a wrapped command":        {calls: []entry{aborted(`echo "a b"; make`), working(10, "make")}, processes: processes{wrapped, shell(21, 11, "make")}, ours: []int{20}},
		"no session of its own":    {calls: []entry{aborted("make")}, processes: processes{below(agent, 20, 11, "make")}, ours: []int{20}},
		"a hidden name":            {calls: []entry{aborted("./run")}, processes: processes{shell(20, 11, "java")}, ours: []int{20}},
		"a lost shell":             {calls: []entry{aborted("sleep 9 &")}, processes: processes{below(gone, 41, 11, "sleep 9")}, ours: []int{41}},
		"a helper beside the call": {calls: []entry{aborted("make; true")}, processes: processes{ourShell, shell(22, 12, "gopls")}, ours: []int{20}},
		"begun without permission": {calls: []entry{unpermitted}, processes: processes{shell(20, 11, "make")}, ours: []int{20}},
		"not begun, and a helper":  {calls: []entry{unpermitted}, processes: processes{shell(22, 12, "gopls")}},
		"an older daemon":          {calls: []entry{aborted("sleep 9")}, processes: processes{below(gone, 41, 3, "sleep 9")}},
		"an older neighbour's child": {
			calls: []entry{aborted("make"), working(4, "build")}, processes: processes{oldShell, below(oldShell, 31, 12, "make")},
		},
		"a neighbour's new session": {
			calls: []entry{aborted("make")}, openings: []span{{from: second(11), to: second(13)}}, processes: processes{sessionProcess},
		},
		"the same command elsewhere": {calls: []entry{aborted("make"), elsewhere}, processes: processes{shell(20, 11, "make"), inOtherDir}, ours: []int{20}},
		"twins, both running": {
			calls: []entry{aborted("make"), working(10, "make")}, processes: processes{shell(20, 11, "make"), shell(21, 11, "make")}, unsettled: 1,
		},
		"twins, one left": {calls: []entry{aborted("make"), working(10, "make")}, processes: processes{shell(21, 11, "make")}},
		"twins, both stopped": {
			calls: []entry{aborted("make"), alsoStopped}, processes: processes{shell(20, 11, "make"), shell(21, 11, "make")}, ours: []int{20, 21},
		},
		"twins, of which one is older": {
			calls: []entry{aborted("make"), working(4, "make")}, processes: processes{shell(20, 5, "make"), shell(21, 11, "make")}, ours: []int{21},
		},
		"a lost shell beside a twin": {
			calls:     []entry{aborted("sleep 9 &"), working(10, "sleep 9")},
			processes: processes{shell(20, 11, "sleep", "9"), below(gone, 41, 11, "sleep 9")}, ours: []int{41},
		},
		"a neighbour's daemon":    {calls: []entry{aborted("sleep 9 &"), finished}, processes: processes{below(gone, 41, 11, "sleep 9")}},
		"a sub-agent's commands":  {calls: []entry{aborted("")}, processes: processes{ourShell, shell(22, 12, "cc")}, ours: []int{20, 22}},
		"a neighbour's sub-agent": {calls: []entry{aborted("make; true"), working(10, "")}, processes: processes{ourShell, shell(22, 12, "cc")}, ours: []int{20}},
		"a sub-agent's twin": {
			calls: []entry{aborted("make"), working(10, "")}, processes: processes{shell(20, 11, "make"), shell(21, 11, "make")}, unsettled: 1,
		},
		"a later sub-agent's twin": {
			calls: []entry{aborted("make"), working(12, "")}, processes: processes{shell(20, 11, "make"), shell(21, 13, "make")}, ours: []int{20},
		},
		"a sub-agent's twin elsewhere": {
			calls: []entry{aborted("make"), subAgentElsewhere}, processes: processes{shell(20, 11, "make"), inOtherDir}, ours: []int{20},
		},
		"our sub-agent's twin": {
			calls: []entry{aborted(""), working(10, "make")}, processes: processes{shell(20, 11, "make"), shell(21, 11, "make")}, unsettled: 1,
		},
		"a neighbour's other command": {calls: []entry{aborted("make"), working(10, "go test")}, processes: processes{shell(22, 12, "go", "test")}},
	} {
		var list jobList
		list.update(agent, append(processes{agent}, scene.processes...), scene.calls, scene.openings)
		found := find(claimsOn(list.jobs, scene.calls), own)
		var ours []int
		for _, p := range found.ours {
			ours = append(ours, p.PID)
		}
		slices.Sort(ours)
		assert.Equal(t, name, []any{ours, found.unsettled}, []any{scene.ours, scene.unsettled})
	}
}

func TestAJobKeepsItsProcessesWhenTheirShellHasEnded(t *testing.T) {
	own := &round{}
	calls := []entry{
		{span: span{from: second(10)}, round: own, command: "./run; true", dir: "/p", isAborted: true},
		{span: span{from: second(10)}, round: &round{}, command: "java", dir: "/p"},
	}
	agent := shell(agentPID, 0, "agent")
	ourShell := shell(20, 11, "bash", "-c", "./run; true")
	child := below(ourShell, 21, 11, "java")
	var list jobList
	list.update(agent, []proc.Offspring{agent, ourShell, child}, calls, nil)
	list.update(agent, []proc.Offspring{agent, child}, calls, nil)
	assert.Equal(t, "ours", find(claimsOn(list.jobs, calls), own).ours, []proc.Offspring{child})
}
