package opencode

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/task"
	"de-run/internal/testkit/assert"
)

func readBack(t *testing.T, s *session) (task.Report, []api.Step) {
	t.Helper()
	r := newReader(s, 0)
	assert.NoError(t, r.catchUp(t.Context()))
	return r.reportWithFailure(nil), r.takeSteps()
}

func TestWhatIsACompleteAnswer(t *testing.T) {
	const (
		searched = `"type":"tool","tool":"web","metadata":{"providerExecuted":true},"state":{"status":"completed","input":{}}`
		torn     = `"type":"tool","tool":"bash","state":{"status":"error","input":{},"metadata":{"interrupted":true}}`
		failed   = `"error":{"name":"APIError","data":{"message":"no"}}`
	)
	report := reply("stop", text("report"))
	started, woken := reply("tool-calls", delegate("child", true)), user(synthetic("task child completed"))
	for name, test := range map[string]struct {
		messages []fakeMessage
		answer   string
		complete bool
	}{
		"a plain reply":                {[]fakeMessage{prompt, report}, "report", true},
		"narration first":              {[]fakeMessage{prompt, reply("tool-calls", text("Let me look."), bash("ls")), report}, "report", true},
		"several texts":                {[]fakeMessage{prompt, reply("stop", text("a"), text("b"))}, "a\n\nb", true},
		"no reply":                     {[]fakeMessage{prompt}, "", false},
		"narration, then nothing":      {[]fakeMessage{prompt, reply("tool-calls", text("Let me look."), bash("ls")), reply("stop")}, "", false},
		"only reasoning":               {[]fakeMessage{prompt, reply("stop", `"type":"reasoning","text":"hm"`)}, "", false},
		"only the engine's words":      {[]fakeMessage{prompt, reply("stop", synthetic("note"), text("old")+`,"ignored":true`)}, "", false},
		"length":                       {[]fakeMessage{prompt, reply("length", text("half"))}, "half", false},
		"a cut stream":                 {[]fakeMessage{prompt, reply("unknown", text("half"))}, "half", false},
		"a cut stream, continued":      {[]fakeMessage{prompt, reply("unknown", text("half")), reply("stop", text("rest"))}, "half\n\nrest", true},
		"a cut stream, then nothing":   {[]fakeMessage{prompt, reply("unknown", text("half")), reply("stop")}, "half", false},
		"stop before it is completed":  {[]fakeMessage{prompt, report.with(`"time":{"completed":0}`)}, "report", false},
		"stop with an error":           {[]fakeMessage{prompt, report.with(failed)}, "report", false},
		"stop with a call":             {[]fakeMessage{prompt, reply("stop", text("first"), bash("ls"))}, "", false},
		"stop with text after a call":  {[]fakeMessage{prompt, reply("stop", bash("ls"), text("Running it."))}, "", false},
		"a call that the provider ran": {[]fakeMessage{prompt, reply("stop", text("Searching."), searched, text("report"))}, "report", true},
		"a call torn by a retry":       {[]fakeMessage{prompt, reply("stop", torn, text("report"))}, "report", true},
		"an unanswered later prompt":   {[]fakeMessage{prompt, report, prompt}, "report", false},

		"compaction midway":            {[]fakeMessage{prompt, reply("tool-calls", bash("ls")), compact, summaryReply, goOn, report}, "report", true},
		"an overflow":                  {[]fakeMessage{prompt, reply(""), compact, summaryReply, prompt, report}, "report", true},
		"a summary last":               {[]fakeMessage{prompt, reply("tool-calls", bash("ls")), compact, summaryReply}, "", false},
		"a filler":                     {[]fakeMessage{prompt, report, compact, summaryReply, goOn, reply("stop", text("filler"))}, "report\n\nfiller", true},
		"an empty filler":              {[]fakeMessage{prompt, report, compact, summaryReply, goOn, reply("stop")}, "report", true},
		"more work, then nothing":      {[]fakeMessage{prompt, report, compact, summaryReply, goOn, reply("tool-calls", bash("ls")), reply("stop")}, "report", false},
		"narration, then a compaction": {[]fakeMessage{prompt, reply("stop", bash("ls"), text("Running it.")), compact, summaryReply, goOn, reply("stop")}, "", false},

		"a child yet to report":   {[]fakeMessage{prompt, started, reply("stop", text("started"))}, "started", false},
		"a child that reported":   {[]fakeMessage{prompt, started, reply("stop", text("started")), woken, report}, "report", true},
		"nothing after the child": {[]fakeMessage{prompt, started, reply("stop", text("started")), woken, reply("stop")}, "", false},
	} {
		got, _ := readBack(t, tree(t, map[string][]fakeMessage{"root": test.messages, "child": {prompt, report}}))
		assert.Equal(t, name, []any{got.Answer, got.Ending == task.Answered}, []any{test.answer, test.complete})
		assert.Equal(t, name+": the summary is in the text", strings.Contains(got.Text, "SUMMARY"), false)
	}
}

func TestTheEnginesReasonsBecomeNeutralEndings(t *testing.T) {
	const limited = `"error":{"name":"APIError","data":{"message":"New session request rate exceeded"}}`
	for name, test := range map[string]struct {
		replies []fakeMessage
		want    task.Ending
	}{
		"none":                   {nil, task.NoReply},
		"an answer":              {[]fakeMessage{reply("stop", text("report"))}, task.Answered},
		"no text":                {[]fakeMessage{reply("stop")}, task.Empty},
		"the output limit":       {[]fakeMessage{reply("length", text("half"))}, task.TooLong},
		"a filter":               {[]fakeMessage{reply("content-filter", text("half"))}, task.Cut},
		"a denied call":          {[]fakeMessage{reply("tool-calls", bash("ls"))}, task.Denied},
		"a refused session":      {[]fakeMessage{reply("").with(limited)}, task.Rejected},
		"refused after its work": {[]fakeMessage{reply("tool-calls", bash("ls")), reply("").with(limited)}, task.NoReply},
	} {
		got, _ := readBack(t, tree(t, map[string][]fakeMessage{"root": append([]fakeMessage{prompt}, test.replies...)}))
		assert.Equal(t, name, got.Ending, test.want)
	}
}

func TestCountsCoverTheWholeTree(t *testing.T) {
	byParts := reply("stop", text("report")).with(`"tokens":{"total":0,"input":1,"output":2,"reasoning":4,"cache":{"read":8,"write":16}}`)
	got, _ := readBack(t, tree(t, map[string][]fakeMessage{
		"root":  {prompt, reply("tool-calls", text("Asking."), delegate("child", false), delegate("deleted", false)), compact, summaryReply, goOn, byParts},
		"child": {prompt, reply("tool-calls", delegate("grand", true)), reply("stop"), user(synthetic("task grand completed")), reply("stop", text("child's"))},
		"grand": {prompt, reply("tool-calls", bash("ls"), bash("ls")), reply("stop", text("grand's"))},
	}))
	assert.Equal(t, "report", []any{got.Ending == task.Answered, got.Text, got.Tokens, got.Actions, got.Activity.Repeated},
		[]any{true, "Asking.\n\nreport", 7*10 + 31, map[string]int{"task": 3, "bash": 2}, "bash ls"})
}

func TestModelCallsWithoutAToolAreCounted(t *testing.T) {
	cut, again := reply("unknown"), reply("stop", text("again"))
	for name, test := range map[string]struct {
		messages []fakeMessage
		want     int
	}{
		"cut streams":        {[]fakeMessage{prompt, cut, cut, cut}, 3},
		"a tool between":     {[]fakeMessage{prompt, cut, cut, reply("tool-calls", bash("ls")), cut}, 1},
		"endless compaction": {[]fakeMessage{prompt, again, compact, summaryReply, goOn, again, compact, summaryReply, goOn, again}, 3},
		"woken by children":  {[]fakeMessage{prompt, again, user(synthetic("a")), again, user(synthetic("b")), again}, 1},
	} {
		got, _ := readBack(t, tree(t, map[string][]fakeMessage{"root": test.messages}))
		assert.Equal(t, name, got.CallsWithoutTool, test.want)
	}
}

func TestNoPartOfASecretIsKept(t *testing.T) {
	// Each secret stands across the place where its step is cut.
	got, steps := readBack(t, tree(t, map[string][]fakeMessage{"root": {
		prompt, reply("tool-calls", bash(strings.Repeat("x", 485)+password)), reply("stop", text(strings.Repeat("x", 985)+password)),
	}}))
	all := fmt.Sprint(got, steps)
	assert.Equal(t, "steps and secrets", []any{len(steps), strings.Contains(all, password[:8]), strings.HasSuffix(got.Answer, "[redacted]")}, []any{2, false, true})
}

func TestReadingBackTakesOnlyTheOpenRound(t *testing.T) {
	earlier, report, other := reply("stop", text("earlier")), reply("stop", text("report")), user(text("somebody else's"))
	for name, test := range map[string]struct {
		after  []fakeMessage
		answer string
	}{
		"answered":                  {[]fakeMessage{prompt, report}, "report"},
		"never stored":              {nil, ""},
		"another prompt came first": {[]fakeMessage{other, report}, ""},
		"another prompt came later": {[]fakeMessage{prompt, reply("tool-calls", bash("ls")), other, report}, ""},
		"an overflow copied it":     {[]fakeMessage{prompt, reply(""), compact, summaryReply, prompt, report}, "report"},
	} {
		s := tree(t, map[string][]fakeMessage{"root": append([]fakeMessage{prompt, earlier}, test.after...)})
		open := &task.Round{Prompt: task.Prompt{Text: "do it"}, Placement: task.Placement{Cursor: "root1"}}
		got, _, err := (&directory{server: s.server}).ReadRound(t.Context(), "root", open)
		assert.NoError(t, err)
		assert.Equal(t, name, []any{got.Answer, got.Ending == task.Answered}, []any{test.answer, test.answer != ""})
	}
}

func TestALongTranscriptIsReadOnceAndOnlyBackToTheCursor(t *testing.T) {
	const total, roundStart = 2000, 1499
	served := 0
	s := &session{id: "root", placement: task.Placement{Cursor: fmt.Sprint("m", roundStart)}, server: handledBy(t, func(w http.ResponseWriter, r *http.Request) {
		end := total
		if cursor := r.FormValue("before"); cursor != "" {
			end, _ = strconv.Atoi(cursor)
		}
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		var page []string
		for i := max(end-limit, 0); i < end; i++ {
			page = append(page, fmt.Sprintf(`{"info":{"id":"m%d",%s}}`, i, reply("tool-calls").info))
		}
		served += len(page)
		if end > limit {
			w.Header().Set("X-Next-Cursor", strconv.Itoa(end-limit))
		}
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(page, ","))
	})}
	r := newReader(s, 0)
	for _, most := range []int{700, 3} {
		served = 0
		assert.NoError(t, r.catchUp(t.Context()))
		assert.Equal(t, "first message and tokens", []any{r.report().MessageID, r.report().Tokens}, []any{"m1500", 500 * 10})
		if served > most {
			t.Errorf("%d messages were read, want at most %d", served, most)
		}
	}
}

func TestReasoningAloneIsToldFromAnEmptyReply(t *testing.T) {
	const reasoning = `"type":"reasoning","text":"hm"`
	for want, last := range map[task.Ending]fakeMessage{
		task.OnlyThought: reply("stop", reasoning),
		task.Empty:       reply("stop"),
		task.TooLong:     reply("length", reasoning),
		task.Answered:    reply("stop", reasoning, text("report")),
	} {
		report, _ := readBack(t, tree(t, map[string][]fakeMessage{"root": {prompt, reply("tool-calls", reasoning, bash("ls")), last}}))
		assert.Equal(t, "ending", report.Ending, want)
	}
}
