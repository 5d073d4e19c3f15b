package chaos

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

const breachEarly = "children sent before their parents were ok"

// planSize is the tasks of a batch's plan. Four are enough for a chain and for a diamond.
const planSize = 4

// planCaller starts a plan, and does as the hints say until all of it is ok.
type planCaller struct {
	// taskCaller has the plan's repository, and the log of its commands.
	*taskCaller
	members []*planMember
	runID   string
}

// planMember is one task of a plan. Its exported fields are its entry in the tasks file.
type planMember struct {
	Name     string   `json:"name"`
	Prompt   string   `json:"prompt"`
	After    []string `json:"after,omitempty"`
	Worktree bool     `json:"worktree,omitempty"`
	Check    string   `json:"check,omitempty"`

	prompt  *prompt
	parents []int
	// authors has the nearest members before it that have copies. Its own file is made of theirs, and so proves that it had their work.
	authors []*planMember
}

func (m *planMember) answer() string { return "the answer of " + m.Name + "." }

func (m *planMember) fileContent() (text string) {
	for _, author := range m.authors {
		text += author.fileContent()
	}
	return text + m.Name + "\n"
}

func (b *batchRunner) newPlan(batch int, d disturbance, calm <-chan struct{}) *planCaller {
	random := rand.New(rand.NewPCG(*seed, uint64(batch+1)<<48))
	p := &planCaller{taskCaller: &taskCaller{fixture: b.fixture, name: fmt.Sprint("plan", batch+1), disturbance: d, calm: calm, random: random}}
	p.Caller = b.InNewRepo("README", p.name)
	for range planSize {
		p.addMember()
	}
	return p
}

func (p *planCaller) addMember() {
	place := len(p.members)
	m := &planMember{Name: fmt.Sprint(p.name, "-", place+1), Worktree: !p.oneIn(3)}
	for earlier, parent := range p.members {
		isLastChance := earlier == place-1 && len(m.parents) == 0
		if !isLastChance && p.oneIn(2) {
			continue
		}
		m.parents = append(m.parents, earlier)
		m.After = append(m.After, parent.Name)
		if parent.Worktree {
			m.authors = append(m.authors, parent)
		} else {
			m.authors = append(m.authors, parent.authors...)
		}
	}
	// The check makes the file, since only a check is sure to have run to its end before a task is ok.
	if m.Worktree {
		m.Check = "cat /dev/null"
		for _, author := range m.authors {
			m.Check += " " + author.Name
		}
		m.Check += fmt.Sprintf(" >%[1]s && echo %[1]s >>%[1]s", m.Name)
	}
	m.prompt = &prompt{kind: "step of a plan", replies: []kit.Reply{kit.Bash("sleep 0.2")}}
	if p.oneIn(5) {
		m.prompt.replies = append(m.prompt.replies, kit.Reply{Status: 400, Text: "refused"})
	}
	m.prompt.replies = append(m.prompt.replies, kit.Reply{Text: m.answer(), Repeat: true})
	m.prompt.Script = model.Script(m.prompt.replies...)
	m.Prompt = m.prompt.Prompt
	p.members = append(p.members, m)
}

func (p *planCaller) run() {
	p.tally.add("plans", 1)
	if !p.start() {
		return
	}
	if p.oneIn(3) {
		time.Sleep(time.Duration(p.random.IntN(2000)) * time.Millisecond)
		p.command("cancel", p.runID)
		p.tally.add("plans cancelled", 1)
	}
	tasks, allOK := p.driveToEnd()
	if !allOK {
		p.report(breachLost, "it did not become ok")
		return
	}
	p.auditPrompts(tasks)
	p.auditWork()
}

func (p *planCaller) report(promise, format string, args ...any) {
	p.breach(promise, "%s, in a batch with %s: %s\n%s", p.name, p.disturbance.name, fmt.Sprintf(format, args...), strings.Join(p.commandLog, "\n"))
}

// command waits for the disturbance to pass if that has refused it.
func (p *planCaller) command(args ...string) (snapshot api.Snapshot) {
	out := p.Try(append(args, "--json")...)
	_ = json.Unmarshal([]byte(out.Stdout), &snapshot) // not every command prints one
	p.record(args, "exit", out.Code, api.Clip(strings.Join(strings.Fields(out.Stdout+out.Stderr), " "), 300))
	if out.Code != 0 && (strings.Contains(out.Stdout, "is frozen") || strings.Contains(out.Stdout, "disk space")) {
		<-p.calm
	}
	return snapshot
}

// start looks whether a start that was refused has been stored, before it tries once more.
func (p *planCaller) start() bool {
	entries, _ := json.Marshal(p.members) // it holds only strings and booleans
	file := p.Write(filepath.Join(p.notesDir, p.name+".json"), string(entries))
	p.runID = p.command("--tasks", file).RunID
	if p.runID == "" && (p.disturbance.freezes || p.disturbance.fillsDisk) {
		<-p.calm
		p.runID = p.command("status", p.members[0].Name).RunID
		if p.runID == "" {
			p.runID = p.command("--tasks", file).RunID
		}
	}
	if p.runID == "" {
		p.report(breachUnexplained, "its start was refused")
	}
	return p.runID != ""
}

func (p *planCaller) driveToEnd() (tasks []api.Task, allOK bool) {
	for range 20 {
		tasks = p.command("wait", p.runID).Tasks
		if len(tasks) != planSize {
			return nil, false
		}
		var notOK []string
		for i := range tasks {
			p.noteFailure(&tasks[i])
			if tasks[i].Status != api.OK {
				notOK = append(notOK, tasks[i].TaskID)
			}
		}
		switch {
		case len(notOK) == 0:
			return tasks, true
		case slices.ContainsFunc(tasks, func(t api.Task) bool { return t.Status == api.Orphaned }):
			p.command("recover", p.runID)
			p.tally.add("plans recovered", 1)
		default:
			p.command(append([]string{"retry"}, notOK...)...)
			p.tally.add("plans retried", 1)
		}
	}
	return tasks, false
}

// noteFailure wants a cause for each failure. No parents' work conflicts here, and no check fails on whole work.
func (p *planCaller) noteFailure(task *api.Task) {
	p.record(task.TaskID, task.Status, string(task.Error))
	isExplained := true
	switch api.Value(task.ErrorKind) {
	case api.KindDependency:
		isExplained = strings.Contains(string(task.Error), "it depends on")
	case api.KindWorkspace, api.KindCheck:
		isExplained = p.disturbance.fillsDisk
		if isExplained {
			<-p.calm
		}
	}
	if !isExplained {
		p.report(breachUnexplained, "%s failed: %s", task.TaskID, task.Error)
	}
}

func (p *planCaller) auditPrompts(tasks []api.Task) {
	for place, m := range p.members {
		requests := m.prompt.Requests()
		if len(requests) == 0 {
			p.report(breachFalseOK, "%s is ok, and the model never had its prompt", m.Name)
			continue
		}
		if tasks[place].Answer != m.answer() {
			p.report(breachFalseOK, "%s has the answer %q", m.Name, tasks[place].Answer)
		}
		alone := &taskCaller{fixture: p.fixture, prompts: []*prompt{m.prompt}}
		alone.auditOnce(m.prompt, &tasks[place], p.report)
		for _, parent := range m.parents {
			p.tally.add("parents awaited", 1)
			if !wasOKBefore(&tasks[parent], requests[0].At) {
				p.report(breachEarly, "%s was sent before %s was ok", m.Name, p.members[parent].Name)
			}
			if !hasAnswerOnce(requests[0], m.Prompt, p.members[parent].answer()) {
				p.report(breachLost, "the prompt of %s does not hold the answer of %s once", m.Name, p.members[parent].Name)
			}
		}
	}
}

func wasOKBefore(parent *api.Task, at time.Time) bool {
	return slices.ContainsFunc(parent.History, func(r api.Round) bool { return r.Status == api.OK && r.EndedAt <= api.Seconds(at) })
}

func hasAnswerOnce(request kit.Request, prompt, answer string) bool {
	return slices.ContainsFunc(request.Messages, func(m kit.Message) bool {
		return m.Role == "user" && strings.Contains(m.Text, prompt) && strings.Count(m.Text, answer) == 1
	})
}

// auditWork applies some tasks alone, and then the run.
func (p *planCaller) auditWork() {
	for _, m := range p.members {
		if m.Worktree && p.oneIn(3) {
			p.command("apply", m.Name)
		}
	}
	p.command("apply", p.runID)
	tasks := p.command("status", p.runID).Tasks
	for place, m := range p.members {
		isWhole := p.Read(m.Name) == m.fileContent() && len(tasks) == planSize && api.Value(tasks[place].Work) == api.WorkApplied
		if m.Worktree && !isWhole {
			p.report(breachLost, "the work of %s is not applied whole: %q", m.Name, p.Read(m.Name))
		}
	}
}

func TestTheAuditCatchesAChildThatIsSentEarly(t *testing.T) {
	parent := &api.Task{History: []api.Round{{Status: api.Failed, EndedAt: 1}, {Status: api.OK, EndedAt: 3}}}
	assert.Equal(t, "after its failure, and after its ok", []bool{wasOKBefore(parent, api.Time(2)), wasOKBefore(parent, api.Time(4))}, []bool{false, true})
}
