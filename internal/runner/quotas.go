package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/sched"
	"de-run/internal/task"
)

// Quotas knows which models are spent, so that the tasks which are queued for one are not sent. It lives only in memory.
type Quotas struct {
	mu    sync.Mutex
	spent sched.Spent[*api.Fault]
	// marked is closed by the next mark. It is nil while nobody waits for one.
	marked chan struct{}
}

func (q *Quotas) withMarks(use func(*sched.Spent[*api.Fault])) {
	q.mu.Lock()
	defer q.mu.Unlock()
	use(&q.spent)
}

func (q *Quotas) mark(quota sched.Quota, mark task.MarkSpent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.spent.Mark(time.Now(), quota, mark.Until, mark.Fault)
	if q.marked != nil {
		close(q.marked)
		q.marked = nil
	}
}

func (q *Quotas) nextMark() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.marked == nil {
		q.marked = make(chan struct{})
	}
	return q.marked
}

func (q *Quotas) hasMarkOn(model string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.spent.HasMarkOn(time.Now(), model)
}

// defaultModelOf stands for the model that a new session gets when none is named. Only an engine can say which that is,
// so without a mark under this name each queued task would run its setup and load its directory just to fail.
func defaultModelOf(spec *api.Spec) string { return "the default of the agent " + spec.Agent }

// quotaOf reads the engine's config, so it is called only once some quota is spent.
func (s *Services) quotaOf(model string, spec *api.Spec, env api.Env) sched.Quota {
	sums := s.Pool.Fingerprint(engine.Launch{Engine: spec.Engine, Env: env}, spec.Dir)
	quota := sched.Quota{Model: model, Login: sums.Key + sums.Global + sums.Login}
	if model == defaultModelOf(spec) {
		quota.Login += sums.Project
	}
	return quota
}

// markSpentQuotas must come before the task's slot passes to another, which would be sent to the same model.
func (r *Runner) markSpentQuotas(effects []task.Effect) {
	for _, effect := range effects {
		mark, isMark := effect.(task.MarkSpent)
		if !isMark {
			continue
		}
		for _, name := range namesOfModel(mark.Model, &r.state) {
			r.services.Quotas.mark(r.services.quotaOf(name, &r.state.Spec, r.env), mark)
		}
	}
}

// namesOfModel adds the name of the default to a model that the open round got as such.
func namesOfModel(model string, state *task.State) []string {
	wasDefault := state.Round.N == 1 && state.Spec.Session == "" && state.NamedModel() == "" && model == state.Round.Model
	if wasDefault {
		return []string{model, defaultModelOf(&state.Spec)}
	}
	return []string{model}
}

// noteAnswer takes away the mark on a model that has just answered.
func (j job) noteAnswer() {
	quotas := &j.services.Quotas
	for _, name := range namesOfModel(j.state.Round.Model, &j.state) {
		if quotas.hasMarkOn(name) {
			quota := j.services.quotaOf(name, &j.state.Spec, j.env)
			quotas.withMarks(func(spent *sched.Spent[*api.Fault]) { spent.Served(quota, api.Time(j.state.Round.StartedAt)) })
		}
	}
}

// refuseSpent fails if the model was found spent after the caller last asked for the task.
func (j job) refuseSpent(model string) error {
	quotas := &j.services.Quotas
	if !quotas.hasMarkOn(model) {
		return nil
	}
	quota := j.services.quotaOf(model, &j.state.Spec, j.env)
	var fault *api.Fault
	quotas.withMarks(func(spent *sched.Spent[*api.Fault]) { fault, _ = spent.Find(time.Now(), quota, j.askedAt) })
	if fault == nil {
		return nil
	}
	return fault
}

// expectedModel is the next round's model as far as it is known without an engine. It is empty if no model may be called.
func (j job) expectedModel() string {
	state := &j.state
	if state.SyncDue() != "" || state.RecheckDue() {
		return ""
	}
	model := cmp.Or(state.NamedModel(), state.LastOwnModel())
	if model == "" && state.Session == "" {
		return defaultModelOf(&state.Spec)
	}
	return model
}

// unlessSpent runs a wait, and gives it up as soon as the model is known to be spent.
func (j job) unlessSpent(ctx context.Context, model string, wait func(context.Context) error) error {
	marked := j.services.Quotas.nextMark()
	if err := j.refuseSpent(model); err != nil {
		return err
	}
	waitCtx, giveUp := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-waitCtx.Done():
				return
			case <-marked:
			}
			marked = j.services.Quotas.nextMark()
			if err := j.refuseSpent(model); err != nil {
				giveUp(err)
			}
		}
	})
	err := wait(waitCtx)
	giveUp(nil)
	watcher.Wait()
	if spent, isSpent := errors.AsType[*api.Fault](context.Cause(waitCtx)); isSpent {
		return spent
	}
	if err != nil {
		return err
	}
	return j.refuseSpent(model)
}

// checkFallbacks finds a wrong name before the first prompt, and not hours later when the fallback is needed.
func (j job) checkFallbacks(directory engine.Directory) error {
	if j.state.Round.N > 0 || len(j.state.Spec.FallbackModels) == 0 {
		return nil
	}
	var connected []string
	for _, model := range directory.Models().Models {
		connected = append(connected, model.Model)
	}
	for _, name := range j.state.Spec.FallbackModels {
		if !slices.Contains(connected, name) {
			return api.Fail(api.KindModel, "task.fallback_unknown", "model", api.Clip(name, 200), "meant", api.Closest(name, connected))
		}
	}
	return nil
}
