package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	kit "de-run/internal/testkit"
)

// course is how a round on a prompt goes when nothing disturbs it.
type course int

const (
	answers course = iota
	fails
	neverEnds
)

// delivery is what the caller knows of a command.
type delivery int

const (
	unknown delivery = iota
	accepted
	refused
)

// prompt is one text that a caller gave, with the model's script for it.
type prompt struct {
	*kit.Script
	child   *kit.Script
	replies []kit.Reply
	kind    string
	course  course
	// value is the JSON that the model means as its answer. notAnswers are the texts that only look like an answer.
	value      string
	notAnswers []string
	// trace is a file that grows while its tools run.
	trace string

	queued   bool
	delivery delivery
	// maybeCancelled means that a cancel may have come while it waited.
	maybeCancelled bool
	// stoppedAt is when a command that ends its work was first confirmed, and traceSizeAtStop the size of its trace then.
	stoppedAt       time.Time
	traceSizeAtStop int64
}

func (p *prompt) String() string { return p.Prompt + " (" + p.kind + ")" }

func (p *prompt) requests() []kit.Request {
	if p.child == nil {
		return p.Requests()
	}
	return slices.Concat(p.Requests(), p.child.Requests())
}

// reply is what the model answered to the script's nth call.
func (p *prompt) reply(n int) kit.Reply { return p.replies[min(n, len(p.replies)-1)] }

func (p *prompt) forgetStop() { p.stoppedAt = time.Time{} }

func (p *prompt) traceSize() int64 {
	info, err := os.Stat(p.trace)
	if err != nil {
		return 0
	}
	return info.Size()
}

var promptKinds = map[course][]string{
	answers: {"reply", "tool", "child", "ask", "retry", "repair", "mend",
		"many commands", "written call", "thought", "JSON in prose", "two values", "thought and answer", "quoted call",
		"overload", "broken stream", "spent quota", "refused login"},
	fails:     {"refusal", "empty", "length", "cut", "loop", "lie", "only written calls", "only thoughts", "lasting overload"},
	neverEnds: {"command", "stubborn command", "child command", "stall"},
}

// finishedMark is what a brief command prints if nothing ends it early.
const finishedMark = "ran to its end"

var (
	writtenCalls = []string{
		"Let me look.\n<tool_call>read<arg_key>filePath</arg_key><arg_value>README</arg_value></tool_call>",
		"<function=bash>\n<parameter=command>ls</parameter>\n</function>",
		`<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>`,
	}
	thoughts = []string{`<think>It could be {"answer":"a guess"}.</think>`, "<think>\nFirst I will read the code"}
)

// newPrompt writes a script. Its last reply repeats, so that a prompt sent twice would be answered twice.
func (c *taskCaller) newPrompt(courses ...course) *prompt {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := fmt.Sprint(c.name, "-", len(c.prompts)+1)
	p := &prompt{course: courses[c.random.IntN(len(courses))], trace: filepath.Join(c.notesDir, name)}
	p.kind = promptKinds[p.course][c.random.IntN(len(promptKinds[p.course]))]
	p.value = fmt.Sprintf(`{"answer":%q}`, name)
	answer := kit.Say(p.value)
	writtenCall := writtenCalls[c.random.IntN(len(writtenCalls))]
	thought := thoughts[c.random.IntN(len(thoughts))]
	p.notAnswers = []string{writtenCall, thought}
	brief := kit.Bash(fmt.Sprintf("echo >>%s; sleep 0.3; echo >>%[1]s; echo %s", p.trace, finishedMark))
	endless := kit.Bash(fmt.Sprintf("while echo >>%s; do sleep 0.2; done", p.trace))
	breakCheck := kit.Bash("echo 1 >" + c.checkExitFile())
	mendCheck := kit.Bash("echo 0 >" + c.checkExitFile())
	switch p.kind {
	case "reply":
		p.replies = []kit.Reply{answer}
	case "tool":
		p.replies = []kit.Reply{brief, answer}
	case "child":
		p.child = model.Script(brief, kit.Say("the child's own answer"))
		p.replies = []kit.Reply{kit.Delegate(p.child.Prompt), answer}
	case "ask":
		p.replies = []kit.Reply{kit.Read(c.checkExitFile()), answer}
	case "retry":
		p.replies = []kit.Reply{{Status: []int{429, 500, 503}[c.random.IntN(3)], Text: "later", RetryAfter: 1}, answer}
	case "overload":
		p.replies = []kit.Reply{brief, overloaded, answer}
	case "lasting overload":
		p.replies = []kit.Reply{overloaded}
	case "broken stream":
		p.replies = []kit.Reply{brief, {Finish: "cut"}, answer}
	case "spent quota":
		p.replies = []kit.Reply{spentQuotas[c.random.IntN(len(spentQuotas))], answer}
	case "refused login":
		p.replies = []kit.Reply{loginRefused, answer}
	case "repair":
		p.replies = []kit.Reply{kit.Say("prose from " + name), answer}
	case "mend":
		p.replies = []kit.Reply{breakCheck, answer, mendCheck, answer}
	case "many commands":
		// These begin and end while a neighbour is being stopped.
		p.replies = []kit.Reply{brief, brief, brief, answer}
	case "written call":
		p.replies = []kit.Reply{kit.Say(writtenCall), answer}
	case "thought":
		p.replies = []kit.Reply{kit.Say(thought), answer}
	case "JSON in prose":
		p.replies = []kit.Reply{kit.Say("Two bugs: `{\"answer\":\"an example\"}` is mutated, and never read."), answer}
	case "two values":
		p.replies = []kit.Reply{kit.Say(`{"answer":"one"}` + "\n" + `{"answer":"another"}`), answer}
	case "thought and answer":
		p.replies = []kit.Reply{kit.Say(thoughts[0] + "\n" + p.value)}
	case "quoted call":
		p.replies = []kit.Reply{kit.Say("It prints:\n```xml\n" + writtenCalls[1] + "\n```\n\n" + p.value)}
	case "only written calls":
		p.replies = []kit.Reply{kit.Say(writtenCall)}
	case "only thoughts":
		p.replies = []kit.Reply{kit.Say(thought)}
	case "stubborn command":
		p.replies = []kit.Reply{kit.Bash(fmt.Sprintf("trap '' TERM; while echo >>%s; do sleep 0.2; done", p.trace))}
	case "refusal":
		p.replies = []kit.Reply{brief, {Status: 400, Text: "refused"}}
	case "empty":
		brief.Text = answer.Text
		p.replies = []kit.Reply{brief, {}}
	case "length", "cut":
		p.replies = []kit.Reply{{Text: answer.Text, Finish: p.kind}}
	case "loop":
		p.replies = []kit.Reply{kit.Bash("echo >>" + p.trace)}
	case "lie":
		p.replies = []kit.Reply{breakCheck, kit.Say("all is well, says " + name)}
	case "command":
		p.replies = []kit.Reply{endless}
	case "child command":
		p.child = model.Script(endless, kit.Reply{Stall: true, Repeat: true})
		p.replies = []kit.Reply{kit.Delegate(p.child.Prompt), endless}
	case "stall":
		p.replies = []kit.Reply{{Text: answer.Text, Stall: true}}
	}
	p.replies[len(p.replies)-1].Repeat = true
	p.Script = model.Script(p.replies...)
	if p.kind == "spent quota" {
		c.quotaPrompts.Store(p, nil)
	}
	c.prompts = append(c.prompts, p)
	return p
}
