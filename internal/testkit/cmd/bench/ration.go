package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit"
)

// The batch that each row of the ration section runs.
const (
	rationRuns       = 4
	rationTasksInRun = 6
	rationTasks      = rationRuns * rationTasksInRun
	requestsInTask   = 5
	replyTime        = time.Second
)

// benchRate lets a row take about 75 s, and still spans five windows.
var benchRate = api.Rate{Count: 25, Window: 15 * time.Second}

// shortMinute stands for DevEco's minute, in de-run and in the provider alike.
const shortMinute = 20 * time.Second

// rationGoal is the most time against the ideal, and the most refusals for each hundred requests served.
type rationGoal struct{ time, refused float64 }

func (b *bench) ration() {
	rules := testkit.ProviderRules{Ration: api.Ration{Requests: benchRate}, ReplyTime: replyTime}
	ideal := benchRate.Window * rationTasks * requestsInTask / time.Duration(benchRate.Count)
	b.section(func() {
		fmt.Printf("  given: %s\n", benchRate)
		provider := b.newProvider(rules)
		b.runRationed(b.newWarmUser(provider, "DE_RUN_RATE=mock="+benchRate.String()), provider, ideal, rationGoal{time: 1.25, refused: 10})
	})
	b.section(func() {
		fmt.Printf("  unknown: %s\n", benchRate)
		provider := b.newProvider(rules)
		b.runRationed(b.newWarmUser(provider), provider, ideal, rationGoal{time: 1.6, refused: 30})
	})
	b.section(b.devEcoRation)
}

func (b *bench) devEcoRation() {
	ration := api.Ration{Requests: api.Rate{Count: 50, Window: shortMinute}, NewSessions: api.Rate{Count: 5, Window: shortMinute}}
	fmt.Printf("  DevEco's, on the stand-in: %s, and %s new sessions\n", ration.Requests, ration.NewSessions)
	provider := b.newProvider(testkit.ProviderRules{Ration: ration, ReplyTime: replyTime, SpeaksAsDevEco: true})
	standIn := must(testkit.BuildStandIn(b.scratch)).Playing(testkit.DevEco)
	retimed := must(testkit.Build(b.scratch, "de-run/internal/testkit/cmd/retimed"))
	u := &user{binary: retimed, Home: must(testkit.NewHome(must(os.MkdirTemp(b.scratch, "home")), standIn, provider.URL()))}
	u.Env = append(u.Env,
		u.Var("CONFIG_CONTENT", fmt.Sprintf(`{"provider": {"deveco": {"options": {"baseURL": %q}, "models": {"GLM": {}}}}}`, provider.URL())),
		fmt.Sprintf(`DE_RUN_TEST_TIMING={"Engine.DevEcoWindow": %q, "Task.BackOff": %[1]q}`, shortMinute),
	)
	u.project = u.newProject()
	b.cleanUps = append(b.cleanUps, func() { u.deRun("shutdown", "--force") })
	// The limit on sessions is the tighter one. The last task cannot begin before this window, and then needs its replies.
	lastWindow := (rationTasks - 1) / ration.NewSessions.Count
	ideal := time.Duration(lastWindow)*shortMinute + requestsInTask*replyTime
	b.runRationed(u, provider, ideal, rationGoal{time: 1.25, refused: 10})
}

func (b *bench) newProvider(rules testkit.ProviderRules) *testkit.RationedProvider {
	provider := b.model.Rationed(rules)
	b.cleanUps = append(b.cleanUps, provider.Close)
	return provider
}

// newWarmUser has the rationed provider as mock. Its engine is warmed on another provider, so that de-run has seen nothing of mock.
func (b *bench) newWarmUser(provider *testkit.RationedProvider, env ...string) *user {
	const entry = `{"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": %q, "apiKey": "key"},
		"models": {"m": {"tool_call": true, "limit": {"context": 100000, "output": 4000}}}}`
	config := fmt.Sprintf(`{"share": "disabled", "model": "mock/m", "enabled_providers": ["mock", "free"], "provider": {"mock": `+entry+`, "free": `+entry+`}}`,
		provider.URL(), b.model.URL())
	u := b.newUser(env...)
	u.Env = append(u.Env, u.Var("CONFIG_CONTENT", config))
	wantAnswer(u.deRun("--prompt", b.model.Script(testkit.Bash("true"), testkit.Say(answer)).Prompt, "--model", "free/m", "--wait"))
	return u
}

// runRationed starts the runs together, and times them until the last task has ended.
func (b *bench) runRationed(u *user, provider *testkit.RationedProvider, ideal time.Duration, goal rationGoal) {
	var ends [rationRuns]api.Snapshot
	var runs sync.WaitGroup
	began := time.Now()
	for i := range rationRuns {
		runs.Go(func() {
			args := []string{"--wait", "--json"}
			for range rationTasksInRun {
				args = append(args, "--prompt", b.rationedPrompt())
			}
			out, _ := u.command(u.binary, args...).Output() // a task that failed is counted below
			check(json.Unmarshal(out, &ends[i]))
		})
	}
	runs.Wait()
	took := time.Since(began)
	ok := 0
	for _, end := range ends {
		ok += len(slices.DeleteFunc(end.Tasks, func(task api.Task) bool { return task.Status != api.OK }))
	}
	served, refused := provider.Counts()
	fmt.Printf("  %.1f s against %.0f s; %d requests served, %d refused\n", took.Seconds(), ideal.Seconds(), served, refused)
	atLeast("tasks ok", float64(ok), rationTasks, "")
	atMost("time against the ideal", took.Seconds()/ideal.Seconds(), goal.time, "x")
	atMost("refused against served", 100*float64(refused)/float64(served), goal.refused, "%")
}

// rationedPrompt varies its commands, or the engine would take the task for a loop.
func (b *bench) rationedPrompt() string {
	var replies []testkit.Reply
	for i := range requestsInTask - 1 {
		replies = append(replies, testkit.Bash(fmt.Sprint("echo ", i)))
	}
	return b.model.Script(append(replies, testkit.Say(answer))...).Prompt
}
