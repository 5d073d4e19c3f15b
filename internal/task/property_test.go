package task

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"de-run/internal/api"
)

// TestMain fixes the seed, so that a run proves the same each time. To search
// further: go test ./internal/task -rapid.seed=0 -rapid.checks=100000
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.steps": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestAnyOrderOfEventsKeepsThePromises(t *testing.T) {
	reached := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, drawSpec(t), "<first>")
		// A task that is mostly left alone gets further than one that is not.
		calm := pick(t, "calm", 1, 4, 16)
		step := func(e Event) {
			e = drawSeen(t, w, e)
			t.Logf("%T%+v", e, e)
			for _, effect := range w.step(e) {
				if r, ok := effect.(Record); ok {
					reached[string(r.Round.Status)], reached[string(r.Round.Prompt.Source)] = true, true
				}
			}
			reached[w.state.Round.ModelSource] = true
			reached["inherited"] = reached["inherited"] || w.answersTaken
			reached["retested"] = reached["retested"] || w.retests > 0
			reached["steered"] = reached["steered"] || len(w.inSession) > 0
			reached["steered late"] = reached["steered late"] || w.state.Round.Prompt.EndsInSteer
			reached[string(w.state.Stage)], reached[string(w.state.Status())] = true, true
		}
		t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
			if w.state.Stage == Ended || rapid.IntRange(0, calm).Draw(t, "who") == calm {
				step(drawDisturbance(t, w))
				return
			}
			for _, e := range drawWork(t, w) {
				step(e)
			}
		}})
		// Left alone it comes to an end, whatever the model does, and every command has had its reply.
		for turns := 0; w.state.Stage != Ended; turns++ {
			w.need(turns < 5000, "it does not end")
			for _, e := range drawEnding(t, w) {
				step(e)
			}
		}
	})
	for _, want := range []string{
		"ok", "failed", "incomplete", "cancelled", "interrupted", "timeout", "orphaned", "interrupting",
		"checking", "holding", "recovering", "order", "follow_up", "repair", "fix", "resume", "resolve", "retested",
		"continue", "restart", "recheck", "fallback", "steered", "steered late", "inherited",
	} {
		if !reached[want] && !t.Failed() {
			t.Errorf("no order of events reached %s", want)
		}
	}
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func drawSpec(t *rapid.T) api.Spec {
	spec := api.Spec{Options: api.Options{
		Timeout: pick(t, "timeout", 900, 3), MaxSteps: pick(t, "steps", 0, 2), MaxTokens: pick(t, "tokens", 0, 100),
		Ask: rapid.Bool().Draw(t, "ask"), Worktree: rapid.Bool().Draw(t, "worktree"),
	}}
	if rapid.Bool().Draw(t, "schema") {
		spec.Schema = []byte(testSchema)
	}
	spec.After = pick(t, "after", nil, nil, []string{"task_0_1"})
	spec.Retries = pick(t, "retries", nil, new(0), new(1))
	spec.FallbackModels = pick(t, "fallbacks", nil, []string{"spare1"}, []string{"spare1", "spare2"})
	spec.Rounds = rapid.IntRange(0, 3).Draw(t, "rounds")
	if spec.Rounds > 0 {
		spec.Check = "make test"
	}
	return spec
}

// drawDisturbance is what may come at any moment.
func drawDisturbance(t *rapid.T, w *world) Event {
	verb := pick(t, "verb", "steer", api.Send, api.Queue, api.Cancel, api.Recover, "change", "crash", "change", api.Queue, api.Allow, api.Deny, api.Reply, api.Stop, "tick", "late turn", api.Discard, "new verb")
	switch {
	case verb == "crash":
		return SupervisorDied{}
	case verb == "steer":
		return w.steerCommand(fmt.Sprintf("<text %d>", w.serial))
	case verb == "change":
		return drawChangingCommand(t, w)
	case verb == "late turn":
		return BackOffEnded{}
	case verb == "tick":
		return Ticked{pick(t, "time", time.Second, time.Minute, time.Hour)}
	case w.state.Outcome == api.Orphaned && rapid.Bool().Draw(t, "recover"):
		return w.command(api.Recover, "")
	case (verb == api.Allow || verb == api.Deny) && rapid.Bool().Draw(t, "names its ask"):
		return w.answer(verb, fmt.Sprint("a", w.serial-rapid.IntRange(0, 3).Draw(t, "age")))
	case (verb == api.Send || verb == api.Queue) && pick(t, "sync", false, w.state.Spec.Worktree, false, true):
		return w.syncCommand(verb, pick(t, "text", "", fmt.Sprintf("<text %d>", w.serial)))
	case verb == api.Send || verb == api.Queue || verb == api.Reply:
		return w.command(verb, fmt.Sprintf("<text %d>", w.serial))
	}
	return w.command(verb, "")
}

// drawWork is what the job under way may report.
func drawWork(t *rapid.T, w *world) []Event {
	switch pick(t, "work", "end", "end", "end", "progress", "next try", "yield", "ask", "withdraw", "tick", "unproven") {
	case "yield":
		if w.doing(Submit{}) {
			return []Event{AskedToYield{}}
		}
	case "progress":
		if w.doing(Prepare{}) && !w.state.AwaitsParents {
			return []Event{SlotGranted{}}
		}
		if w.doing(Submit{}) {
			return []Event{Progressed{Report{
				MessageID: "msg", Tokens: pick(t, "tokens", 10, 200), CallsWithoutTool: pick(t, "spins", 0, 1, maxCallsWithoutTool),
				Actions: map[string]int{"bash": pick(t, "calls", 1, 3)}, Retry: pick(t, "retry", nil, &Retry{RateLimited: true}),
			}}}
		}
	case "next try":
		if w.doing(Submit{}) {
			return []Event{w.engineRetries(pick(t, "wait", time.Minute, time.Hour), pick(t, "spent", false, true))}
		}
	case "ask":
		if w.doing(Submit{}) {
			return []Event{w.ask(pick(t, "kind", api.AskPermission, api.AskQuestion), "")}
		}
	case "withdraw":
		if len(w.asks) > 0 {
			return []Event{AskClosed{pick(t, "ask", w.asks...).ID}}
		}
	case "tick":
		return []Event{Ticked{pick(t, "time", time.Second, time.Minute, time.Hour)}}
	case "unproven":
		if w.job != nil {
			return []Event{StopUnconfirmed{api.Fail(api.KindEngine, "engine.unproven")}}
		}
	}
	return drawEnding(t, w)
}

func (w *world) ask(kind, redirect string) Event {
	w.serial++
	return Asked{Ask{Ask: api.Ask{ID: fmt.Sprint("a", w.serial), Kind: kind, Text: "may I"}, Redirect: redirect}}
}

func (w *world) askChoice() Event {
	w.serial++
	return Asked{Ask{Ask: api.Ask{ID: fmt.Sprint("a", w.serial), Kind: api.AskQuestion, Options: []string{"Yes", "No"}, OnlyOptions: true}}}
}

// drawEnding ends the job. One that was told to stop may have finished all the same.
func drawEnding(t *rapid.T, w *world) []Event {
	switch w.job.(type) {
	case nil:
		return []Event{BackOffEnded{}}
	case Prepare:
		if w.state.AwaitsParents {
			return []Event{pick[Event](t, "parents", HandedOver{Text: parentsAnswers}, parentHasFailed)}
		}
		if w.jobSyncs != "" && (!w.stopping || rapid.Bool().Draw(t, "has slot")) {
			return []Event{w.synced(pick(t, "merge", "clean", "marked", "clean", "unmarked", "refused"))}
		}
		if pick(t, "prepared", true, true, true, true, false) {
			return []Event{w.prepared()}
		}
		if pick(t, "spent", false, true) {
			return []Event{w.foundSpent()}
		}
		if w.stopping {
			return []Event{PrepareFailed{}}
		}
		return []Event{PrepareFailed{api.Fail(api.KindEngine, "engine.exited")}}
	case RunCheck:
		if !pick(t, "starts", true, true, true, true, false) {
			return []Event{checkMissing}
		}
		return []Event{Checked{Check: api.Check{ExitCode: pick(t, "exit", 1, 0, -1)}, Copy: w.copyReport()}}
	}
	if !w.state.RoundOpen {
		return []Event{Finished{}}
	}
	w.hasMarkers = w.hasMarkers && rapid.Bool().Draw(t, "leaves markers")
	if pick(t, "provider fails", false, false, true) {
		failure := pick(t, "failure", "limited", "overloaded", "broken", "quota", "login", "login-unseen", "told to wait")
		if failure == "told to wait" {
			return []Event{w.toldToWait(pick(t, "wait", time.Minute, time.Hour))}
		}
		return []Event{w.finished(failure)}
	}
	ending := pick(t, "ending", "answer", "prose", "denied", "answer", "error", "rejected", "empty", "unseen", "costly", "call", "thought", "quote", "overflow")
	if ending == "denied" && w.doing(Submit{}) {
		return []Event{w.ask(api.AskPermission, "/worktree"), w.finished(ending)}
	}
	return []Event{w.finished(ending)}
}

// finished ends the job with one of the endings, judged as the runner would judge it.
func (w *world) finished(ending string) Finished {
	report, providerFailed := failedEndings[ending]
	if !providerFailed {
		report = endings[ending]
	}
	finished := Finished{Report: report, Copy: w.copyReport()}
	switch {
	case w.state.Spec.Schema == nil:
	case finished.Report.Answer == fitting:
		finished.Output = []byte(fitting)
	default:
		finished.SchemaProblem = "no JSON found"
	}
	return finished
}

var checkMissing = Checked{Check: api.Check{ExitCode: 127}, CannotStart: api.Fail(api.KindCheck, "task.check_not_found")}

const (
	writtenCall = "I will look.<tool_call>read<arg_key>filePath</arg_key><arg_value>a</arg_value></tool_call>"
	onlyThought = "<think>What now?</think>"
)

// endings are the reports that a driver can give for a round that is over.
var endings = map[string]Report{
	"answer":   {MessageID: "msg", Ending: Answered, Answer: fitting},
	"prose":    {MessageID: "msg", Ending: Answered, Answer: "It is done."},
	"costly":   {MessageID: "msg", Ending: Answered, Answer: fitting, Tokens: 200, Actions: map[string]int{"bash": 3}},
	"call":     {MessageID: "msg", Ending: Answered, Answer: writtenCall},
	"thought":  {MessageID: "msg", Ending: Answered, Answer: onlyThought},
	"quote":    {MessageID: "msg", Ending: Answered, Answer: "```\n" + writtenCall + "\n```"},
	"overflow": {MessageID: "msg", Overflow: api.Fail(api.KindContext, "engine.context")},
	"empty":    {MessageID: "msg", Ending: Empty},
	"length":   {MessageID: "msg", Ending: TooLong, Answer: fitting},
	"aborted":  {MessageID: "msg", Fault: api.Fail(api.KindEngine, "engine.aborted"), Abort: []byte("{}")},
	"no-plan":  {MessageID: "msg", Ending: PlanRefused},
	"denied":   {MessageID: "msg", Ending: Denied},
	"error":    {MessageID: "msg", Fault: api.Fail(api.KindProvider, "engine.provider")},
	"rejected": {MessageID: "msg", Fault: api.Fail(api.KindRateLimit, "engine.new_sessions"), Ending: Rejected},
	"unseen":   {Fault: api.Fail(api.KindCrash, "engine.died")},
}
