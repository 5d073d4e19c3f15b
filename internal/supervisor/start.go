package supervisor

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/panics"
	"de-run/internal/proc"
	"de-run/internal/runner"
	"de-run/internal/task"
	"de-run/internal/turns"
)

// startRun stores a run whole or not at all. A run that is stored already is left as it is.
// The copying ends with ctx, since a caller that has given up will start the run again.
func (s *supervisor) startRun(ctx context.Context, run *api.Start, env api.Env) (notes []api.Message, err error) {
	// The ID names a folder that is about to be emptied.
	isPlainRunID := strings.HasPrefix(run.RunID, "run_") && filepath.Base(run.RunID) == run.RunID
	if !isPlainRunID || len(run.Tasks) == 0 {
		return nil, api.Usage("usage.unknown_id", "id", run.RunID)
	}
	defer s.runs.enter(run.RunID)()
	if stored, err := s.isStored(run.RunID); stored || err != nil {
		return nil, err
	}
	if err := s.readySandboxes(ctx, run, env); err != nil {
		return nil, err
	}
	// A predecessor may have died in the middle of this very request.
	if err := s.removeRunFiles(run.RunID, env); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.Home.Run(run.RunID), 0o700); err != nil {
		return nil, api.Fail(api.KindCrash, "store.unwritable", "path", s.Home, "cause", err)
	}
	if err := s.storeContents(run.RunID, run.Contents); err != nil {
		_ = s.removeRunFiles(run.RunID, env) // clean removes what this cannot
		return nil, err
	}
	copies := s.beginCopying(run, env)
	notes, err = s.awaitCopies(ctx, run, copies)
	if err == nil {
		onVariables, accepted := s.notesOnVariables(run, env)
		defer accepted()
		notes = append(notes, onVariables...)
		err = s.acceptRun(run, env)
	}
	if err != nil {
		copies.stop()
		<-copies.ended
		_ = s.removeRunFiles(run.RunID, env) // clean removes what this cannot
		return nil, err
	}
	notes = append(notes, s.notesOnMemory(env)...)
	return append(notes, s.notesOnSurroundings(env)...), nil
}

// notesOnSurroundings names what in the supervisor's own lot may harm a caller's tasks.
func (s *supervisor) notesOnSurroundings(env api.Env) (notes []api.Message) {
	notes = s.notesOnSandbox()
	if names := proc.AttributesOutOfReach(env); len(names) > 0 {
		notes = append(notes, api.NewMessage("supervisor.restricted", "names", strings.Join(names, ", ")))
	}
	notes = append(notes, s.notesOnRate(env)...)
	if network := s.Home.NetworkFileSystem(); network != "" {
		notes = append(notes, api.NewMessage("store.network", "path", s.Home, "type", network, "cause", ""))
	}
	return notes
}

func (s *supervisor) isStored(runID string) (bool, error) {
	first, err := s.Store.Get(api.TaskID(runID, 1), false)
	return len(first) > 0, err
}

// acceptRun puts the runners on the roster before it stores their tasks, so that
// a supervisor which closes meanwhile stops those tasks rather than leaving them orphaned.
func (s *supervisor) acceptRun(run *api.Start, env api.Env) error {
	var states []task.State
	var runners []*runner.Runner
	var slots []*turns.Turn
	var refusal error
	for i, newTask := range run.Tasks {
		state, effects := task.New(api.TaskID(run.RunID, i+1), newTask.Spec, newTask.Prompt, time.Now())
		state.AttachToFirstPrompt(newTask.Files)
		var slot *turns.Turn
		if !state.AwaitsParents {
			slot = s.RequestSlot(&state, env)
			refusal = cmp.Or(refusal, runner.NoteFirstAnswer(&state, slot))
		}
		states = append(states, state)
		slots = append(slots, slot)
		runners = append(runners, runner.ForNewTask(s.Services, state, effects, env, slot))
	}
	err := refusal
	if err == nil {
		err = s.addAndStore(runners, states)
	}
	if err != nil {
		// The last goes first, so that no slot passes to a task which is about to give it up.
		for _, slot := range slices.Backward(slots) {
			slot.Release()
		}
		return err
	}
	s.LogToRun(states[0].ID, "accepted, in a run of %d", len(states))
	for _, added := range runners {
		s.roster.start(added)
	}
	return nil
}

func (s *supervisor) addAndStore(runners []*runner.Runner, states []task.State) error {
	if err := s.roster.add(runners...); err != nil {
		return err
	}
	err := panics.Catch(func() error { return s.Store.Create(states) })
	if err != nil {
		for _, added := range runners {
			s.roster.remove(added)
		}
	}
	return err
}
