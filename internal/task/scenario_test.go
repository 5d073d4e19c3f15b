package task

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"de-run/internal/api"
)

// TestScenarios plays the events in testdata, a line each, and shows where each
// leaves the task and what it sets off. `go test -rewrite` renews the traces.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			spec := api.Spec{Options: api.Options{Timeout: 900, Ask: d.HasArg("ask"), Worktree: d.HasArg("worktree")}}
			for name, field := range map[string]*int{"timeout": &spec.Timeout, "rounds": &spec.Rounds, "steps": &spec.MaxSteps, "tokens": &spec.MaxTokens} {
				d.MaybeScanArgs(t, name, field)
			}
			if d.HasArg("lock") {
				spec.Lock = []string{"phone"}
			}
			if d.HasArg("after") {
				spec.After = []string{"task_0_1"}
			}
			if d.HasArg("schema") {
				spec.Schema = []byte(testSchema)
			}
			if spec.Rounds > 0 {
				spec.Check = "make test"
			}
			if d.HasArg("retries") {
				spec.Retries = new(int)
				d.ScanArgs(t, "retries", spec.Retries)
			}
			d.MaybeScanArgs(t, "fallbacks", &spec.FallbackModels)
			w := newWorld(t, spec, "FIRST")
			var trace strings.Builder
			for line := range strings.SplitSeq(d.Input, "\n") {
				effects := w.step(w.parse(line))
				fmt.Fprintf(&trace, "%-19s %s\n", line, strings.Join(append([]string{describeState(&w.state)}, describeEffects(&w.state, effects)...), "; "))
			}
			return trace.String()
		})
	})
}

func (w *world) parse(line string) Event {
	word, rest, _ := strings.Cut(line, " ")
	number, _ := strconv.Atoi(rest)
	progress := Report{MessageID: "msg"}
	switch word {
	case "slot":
		return SlotGranted{}
	case "locks":
		return LocksGranted{}
	case "handed-over":
		return HandedOver{Text: parentsAnswers}
	case "parent-failed":
		return parentHasFailed
	case "no-slot":
		return Waiting{Block: SlotBlock()}
	case "wait-over":
		return Waiting{}
	case "prepared":
		return w.prepared()
	case "prepared-no-steer":
		return Prepared{Session: "ses", Placement: Placement{Model: w.jobModel}, CannotSteer: true}
	case "steer":
		return w.steerCommand(rest)
	case "seen":
		progress.SeenSteers = w.oldestSteers(number)
	case "seen-and":
		finished := w.finished(rest)
		finished.Report.SeenSteers = w.oldestSteers(len(w.inSession))
		return finished
	case "yield":
		return AskedToYield{}
	case "paced":
		return Waiting{Block: &Block{Kind: api.BlockedByPace}}
	case "found-spent":
		return w.foundSpent()
	case "told-to-wait":
		return w.toldToWait(time.Duration(number) * time.Second)
	case "next-try":
		return w.engineRetries(time.Duration(number)*time.Second, false)
	case "quota-spent":
		return w.engineRetries(2*time.Second, true)
	case "retry", "send", "queue":
		return w.changing(api.Verb(word), rest)
	case "prepare-failed":
		return PrepareFailed{api.Fail(api.KindEngine, "engine.exited")}
	case "finished":
		_, known := endings[rest]
		_, isFailure := failedEndings[rest]
		w.need(known || isFailure || rest == "", "no ending is called %s", rest)
		return w.finished(rest)
	case "sync":
		return w.syncCommand(api.Send, rest)
	case "queue-sync":
		return w.syncCommand(api.Queue, rest)
	case "synced":
		return w.synced(rest)
	case "resolved":
		w.hasMarkers = false
		return w.finished(rest)
	case "copy-gone":
		finished := w.finished(rest)
		finished.Copy.Fault = copyGone
		return finished
	case "checked":
		return Checked{Check: api.Check{ExitCode: number}, Copy: w.copyReport()}
	case "check-missing":
		return checkMissing
	case "allow-ask":
		return w.answer(api.Allow, rest)
	case "unconfirmed":
		return StopUnconfirmed{api.Fail(api.KindEngine, "engine.unproven")}
	case "backed-off":
		return BackOffEnded{}
	case "crash":
		return SupervisorDied{}
	case "tick":
		return Ticked{time.Duration(number) * time.Second}
	case "asked":
		if rest == "original" {
			return w.ask(api.AskPermission, "/worktree")
		}
		if rest == "choice" {
			return w.askChoice()
		}
		return w.ask(rest, "")
	case "ask-closed":
		return AskClosed{rest}
	case "steps":
		progress.Actions = map[string]int{"bash": number}
	case "tokens":
		progress.Tokens = number
	case "toolless":
		progress.CallsWithoutTool = number
	case "limited":
		progress.Retry = &Retry{RateLimited: true}
	default:
		return w.command(api.Verb(word), rest)
	}
	return Progressed{progress}
}

func describeState(s *State) string {
	text := string(s.Status()) + describeFault(s.Fault)
	if block := s.Blocked(); block != nil {
		text += " on " + block.Kind
	}
	if s.HoldsLocks {
		text += " holding locks"
	}
	if s.Stage == Ended && len(s.Pending) > 0 {
		text += fmt.Sprintf(" with %d pending", len(s.Pending))
	}
	return text + describeSteers(s)
}

func describeFault(f *api.Fault) string {
	if f == nil {
		return ""
	}
	if f.Where != nil {
		return " (" + f.Where.Code + ": " + f.Code + ")"
	}
	return " (" + f.Code + ")"
}

func describeEffects(s *State, effects []Effect) (words []string) {
	for _, effect := range effects {
		text := strings.TrimPrefix(fmt.Sprintf("%T", effect), "task.")
		switch e := effect.(type) {
		case Save:
			continue
		case Submit:
			if p := s.Round.Prompt; p.isAutomatic() {
				text += " " + string(p.Source)
			} else {
				text += " " + strings.NewReplacer(overrideMark, "+", goOnAfterSync, "go-on", continuePrompt().Text, "continue", fixPrompt(api.Check{ExitCode: 1}, false).Text, "fix").Replace(p.Text)
			}
			if merge := s.Round.Prompt.Merge; merge != nil {
				text += fmt.Sprint(" after a merge ", merge.Marked, merge.Unmarked)
			}
			if s.Round.Model != ownModel {
				text += " on " + s.Round.Model
			}
		case Steer:
			text += " " + e.Text
		case MarkSpent:
			text += fmt.Sprint(" ", e.Model, " ", e.Until.Sub(api.Time(s.UpdatedAt)))
		case BackOff:
			text += fmt.Sprint(" ", e.Until.Sub(api.Time(s.UpdatedAt)))
		case Respond:
			text += fmt.Sprintf(" %s allow=%t %q", e.ID, e.Allow, api.Clip(e.Text, 24))
			if e.RefusesQuestion {
				text += " refused"
			}
		case Record:
			text += fmt.Sprint(" ", e.Round.N, " ", e.Round.Status)
		case Confirm:
			r := e.Receipt
			text += fmt.Sprint(" ", r.CommandID, " ", r.Status, describeFault(r.Fault))
			if r.Left != "" {
				text += " left " + string(r.Left)
			}
			if r.Dropped != nil {
				text += fmt.Sprint(" dropped ", r.Dropped)
			}
			if r.Released != nil {
				text += strings.ReplaceAll(fmt.Sprint(" released ", r.Released), overrideMark, "+")
			}
		}
		words = append(words, text)
	}
	return words
}
