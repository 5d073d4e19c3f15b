package runner

import (
	"fmt"
	"slices"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/store"
	"de-run/internal/task"
)

// saveLater gathers progress, and stores a large state less often.
func (r *Runner) saveLater() {
	if r.saveDue != nil {
		return
	}
	delay := r.services.Timing.Runner.SaveDelay
	const pausePerSaveTime = 20
	r.saveDue = time.After(delay + pausePerSaveTime*min(r.lastSaveTook, delay/2))
}

// addPendingSteps keeps only the latest form of a step that changes again and again, as a running command's does.
func (r *Runner) addPendingSteps(steps []api.Step) {
	for _, step := range steps {
		last := len(r.pendingSteps) - 1
		if last >= 0 && r.pendingSteps[last].Key == step.Key {
			r.pendingSteps[last] = step
			continue
		}
		r.pendingSteps = append(r.pendingSteps, step)
	}
}

func (r *Runner) saveAndRunEffects() {
	callerWaits := len(r.callers) > 0
	err := r.saveMaybeUsingReserve(&r.state, r.pendingEffects, callerWaits)
	if err == nil {
		r.runEffects()
		return
	}
	if !r.saveFailed {
		r.services.Log.Error("a task cannot be stored", "task", r.taskID, "cause", err)
	}
	r.saveFailed = true
	r.saveDue = time.After(r.services.Timing.Runner.SaveRetry)
	r.confirmUnstoredCancels()
	r.endJobThatCannotStart()
}

func (r *Runner) saveMaybeUsingReserve(state *task.State, effects []task.Effect, mayUseReserve bool) error {
	if !mayUseReserve {
		return r.save(state, effects)
	}
	return r.services.Store.UsingReserve(func() error { return r.save(state, effects) })
}

func (r *Runner) save(state *task.State, effects []task.Effect) error {
	began := time.Now()
	steps := slices.Concat(r.pendingSteps, lifecycleSteps(state, effects))
	if err := r.storeChange(store.Change{State: state, Effects: effects, Steps: steps}); err != nil {
		return err
	}
	r.pendingSteps = nil
	r.saveDue = nil
	r.saveFailed = false
	r.forgetUnstoredCancel()
	r.lastSaveTook = time.Since(began)
	r.live.Store(state.Stage != task.Ended)
	return nil
}

// lifecycleSteps are the log steps that stand around the engine's own: a round's prompt, its check and its end.
func lifecycleSteps(state *task.State, effects []task.Effect) (steps []api.Step) {
	add := func(round *task.Round, step api.Step) {
		step.Key = fmt.Sprint(step.Kind, round.N)
		step.Round = round.N
		step.At = state.UpdatedAt
		steps = append(steps, step)
	}
	for _, effect := range effects {
		switch e := effect.(type) {
		case task.Submit:
			add(&state.Round, api.Step{Kind: "prompt", Text: api.Clip(state.Round.Prompt.Text, 1000), Files: api.NamesOf(state.Round.Prompt.Files)})
		case task.Record:
			if check := e.Round.Check; check != nil {
				add(&e.Round, api.Step{Kind: "check", Text: check.Command, ExitCode: &check.ExitCode, Detail: detailOfCheck(check)})
			}
			add(&e.Round, api.Step{Kind: "end", State: string(e.Round.Status)})
		}
	}
	return steps
}

// detailOfCheck takes an output that about fills what is kept of a check's for one that was cut.
func detailOfCheck(check *api.Check) *api.StepDetail {
	detail := api.NewStepDetail(check.Command, check.Output)
	detail.OutputCut = detail.OutputCut || len(check.Output) > proc.TailBytes*9/10
	return detail
}
