package engine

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

func readBack(t *testing.T, s *Session) (task.Report, []api.Step) {
	t.Helper()
	r := s.newReader(0)
	assert.NoError(t, r.catchUp(t.Context()))
	return r.summary(nil), r.takeSteps()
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
		messages []said
		answer   string
		complete bool
	}{
		"a plain reply":                {[]said{prompt, report}, "report", true},
		"narration first":              {[]said{prompt, reply("tool-calls", text("Let me look."), bash("ls")), report}, "report", true},
		"several texts":                {[]said{prompt, reply("stop", text("a"), text("b"))}, "a\n\nb", true},
		"no reply":                     {[]said{prompt}, "", false},
		"narration, then nothing":      {[]said{prompt, reply("tool-calls", text("Let me look."), bash("ls")), reply("stop")}, "", false},
		"only reasoning":               {[]said{prompt, reply("stop", `"type":"reasoning","text":"hm"`)}, "", false},
		"only the engine's words":      {[]said{prompt, reply("stop", synthetic("note"), text("old")+`,"ignored":true`)}, "", false},
		"length":                       {[]said{prompt, reply("length", text("half"))}, "half", false},
		"a cut stream":                 {[]said{prompt, reply("unknown", text("half"))}, "half", false},
		"a cut stream, continued":      {[]said{prompt, reply("unknown", text("half")), reply("stop", text("rest"))}, "half\n\nrest", true},
		"a cut stream, then nothing":   {[]said{prompt, reply("unknown", text("half")), reply("stop")}, "half", false},
		"stop before it is completed":  {[]said{prompt, report.with(`"time":{"completed":0}`)}, "report", false},
		"stop with an error":           {[]said{prompt, report.with(failed)}, "report", false},
		"stop with a call":             {[]said{prompt, reply("stop", text("first"), bash("ls"))}, "", false},
		"stop with text after a call":  {[]said{prompt, reply("stop", bash("ls"), text("Running it."))}, "", false},
		"a call that the provider ran": {[]said{prompt, reply("stop", text("Searching."), searched, text("report"))}, "report", true},
		"a call torn by a retry":       {[]said{prompt, reply("stop", torn, text("report"))}, "report", true},
		"an unanswered later prompt":   {[]said{prompt, report, prompt}, "report", false},

		"compaction midway":            {[]said{prompt, reply("tool-calls", bash("ls")), compact, summed, goOn, report}, "report", true},
		"an overflow":                  {[]said{prompt, reply(""), compact, summed, prompt, report}, "report", true},
		"a summary last":               {[]said{prompt, reply("tool-calls", bash("ls")), compact, summed}, "", false},
		"a filler":                     {[]said{prompt, report, compact, summed, goOn, reply("stop", text("filler"))}, "report\n\nfiller", true},
		"an empty filler":              {[]said{prompt, report, compact, summed, goOn, reply("stop")}, "report", true},
		"more work, then nothing":      {[]said{prompt, report, compact, summed, goOn, reply("tool-calls", bash("ls")), reply("stop")}, "report", false},
		"narration, then a compaction": {[]said{prompt, reply("stop", bash("ls"), text("Running it.")), compact, summed, goOn, reply("stop")}, "", false},

		"a child yet to report":   {[]said{prompt, started, reply("stop", text("started"))}, "started", false},
		"a child that reported":   {[]said{prompt, started, reply("stop", text("started")), woken, report}, "report", true},
		"nothing after the child": {[]said{prompt, started, reply("stop", text("started")), woken, reply("stop")}, "", false},
	} {
		got, _ := readBack(t, tree(t, map[string][]said{"root": test.messages, "child": {prompt, report}}))
		assert.Equal(t, name, []any{got.Answer, got.Complete}, []any{test.answer, test.complete})
		assert.Equal(t, name+": the summary is in the text", strings.Contains(got.Text, "SUMMARY"), false)
	}
}

func TestCountsCoverTheWholeTree(t *testing.T) {
	byParts := reply("stop", text("report")).with(`"tokens":{"total":0,"input":1,"output":2,"reasoning":4,"cache":{"read":8,"write":16}}`)
	got, _ := readBack(t, tree(t, map[string][]said{
		"root":  {prompt, reply("tool-calls", text("Asking."), delegate("child", false), delegate("deleted", false)), compact, summed, goOn, byParts},
		"child": {prompt, reply("tool-calls", delegate("grand", true)), reply("stop"), user(synthetic("task grand completed")), reply("stop", text("child's"))},
		"grand": {prompt, reply("tool-calls", bash("ls"), bash("ls")), reply("stop", text("grand's"))},
	}))
	assert.Equal(t, "report", []any{got.Complete, got.Text, got.Tokens, got.Actions, got.Activity.Repeated},
		[]any{true, "Asking.\n\nreport", 7*10 + 31, map[string]int{"task": 3, "bash": 2}, "bash ls"})
}

func TestSpinsAreCallsWithoutProgress(t *testing.T) {
	cut, again := reply("unknown"), reply("stop", text("again"))
	for name, test := range map[string]struct {
		messages []said
		spins    int
	}{
		"cut streams":        {[]said{prompt, cut, cut, cut}, 3},
		"a tool between":     {[]said{prompt, cut, cut, reply("tool-calls", bash("ls")), cut}, 1},
		"endless compaction": {[]said{prompt, again, compact, summed, goOn, again, compact, summed, goOn, again}, 3},
		"woken by children":  {[]said{prompt, again, user(synthetic("a")), again, user(synthetic("b")), again}, 1},
	} {
		got, _ := readBack(t, tree(t, map[string][]said{"root": test.messages}))
		assert.Equal(t, name, got.CallsWithoutTool, test.spins)
	}
}

func TestNoPartOfASecretIsKept(t *testing.T) {
	// Each secret stands across the place where its step is cut.
	got, steps := readBack(t, tree(t, map[string][]said{"root": {
		prompt, reply("tool-calls", bash(strings.Repeat("x", 485)+password)), reply("stop", text(strings.Repeat("x", 985)+password)),
	}}))
	all := fmt.Sprint(got, steps)
	assert.Equal(t, "steps and secrets", []any{len(steps), strings.Contains(all, password[:8]), strings.HasSuffix(got.Answer, "[redacted]")}, []any{2, false, true})
}

func TestRecallTakesOnlyTheOpenRound(t *testing.T) {
	earlier, report, other := reply("stop", text("earlier")), reply("stop", text("report")), user(text("somebody else's"))
	for name, test := range map[string]struct {
		after  []said
		answer string
	}{
		"answered":                  {[]said{prompt, report}, "report"},
		"never stored":              {nil, ""},
		"another prompt came first": {[]said{other, report}, ""},
		"another prompt came later": {[]said{prompt, reply("tool-calls", bash("ls")), other, report}, ""},
		"an overflow copied it":     {[]said{prompt, reply(""), compact, summed, prompt, report}, "report"},
	} {
		s := tree(t, map[string][]said{"root": append([]said{prompt, earlier}, test.after...)})
		state := &task.State{Session: "root", Round: task.Round{Prompt: task.Prompt{Text: "do it"}, Placement: task.Placement{Cursor: "root1"}}}
		got, _, err := s.server.Recall(t.Context(), state, Place{})
		assert.NoError(t, err)
		assert.Equal(t, name, []any{got.Answer, got.Complete}, []any{test.answer, test.answer != ""})
	}
}

func TestALongTranscriptIsReadOnceAndOnlyBackToTheAnchor(t *testing.T) {
	const total, anchor = 2000, 1499
	served := 0
	s := &Session{ID: "root", Seat: task.Placement{Cursor: fmt.Sprint("m", anchor)}, server: handledBy(t, func(w http.ResponseWriter, r *http.Request) {
		end := total
		if cursor := r.FormValue("before"); cursor != "" {
			end, _ = strconv.Atoi(cursor)
		}
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		var page []string
		for i := max(end-limit, 0); i < end; i++ {
			page = append(page, fmt.Sprintf(`{"info":{"id":"m%d",%s}}`, i, reply("tool-calls").info))
		}
		if served += len(page); end > limit {
			w.Header().Set("X-Next-Cursor", strconv.Itoa(end-limit))
		}
		_, _ = fmt.Fprintf(w, "[%s]", strings.Join(page, ","))
	})}
	r := s.newReader(0)
	for _, most := range []int{700, 3} {
		served = 0
		assert.NoError(t, r.catchUp(t.Context()))
		assert.Equal(t, "first message and tokens", []any{r.report().MessageID, r.report().Tokens}, []any{"m1500", 500 * 10})
		if served > most {
			t.Errorf("%d messages were read, want at most %d", served, most)
		}
	}
}
