package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"de-run/internal/api"
	"de-run/internal/task"
)

// handOver takes the answers and the work of parents that are all ok. Nothing of it
// counts until its event is stored, so it runs again after a stop, a failure or a crash.
func (j job) handOver(ctx context.Context) (task.HandedOver, error) {
	runID, _ := api.SplitID(j.state.ID)
	turn := j.services.Turns.Handover(runID)
	defer turn.Release()
	if err := j.awaitTurn(ctx, turn); err != nil {
		return task.HandedOver{}, err
	}
	parents, answers, err := j.readAnswers()
	if err != nil {
		return task.HandedOver{}, err
	}
	work, workErr := j.takeParentsWork(ctx, parents)
	// A parent that was sent a new round meanwhile has changed its files under the copying.
	if err := j.checkUnmoved(parents); err != nil {
		return task.HandedOver{}, err
	}
	if workErr != nil {
		return task.HandedOver{}, workErr
	}
	text, files := task.QuoteAnswers(answers, j.services.Home.MoreAnswers(j.state.ID))
	for _, file := range files {
		if err := writeWhole(file); err != nil {
			return task.HandedOver{}, err
		}
	}
	return task.HandedOver{Text: text + work.Text, Warnings: work.Warnings}, nil
}

// readAnswers holds one whole answer at a time. The parents that it returns have neither reports nor prompts.
func (j job) readAnswers() (parents []task.State, answers []task.Answer, err error) {
	for _, parentID := range j.state.Spec.After {
		parent, err := j.readParent(parentID)
		if err != nil {
			return nil, nil, err
		}
		if parent.Status() != api.OK {
			return nil, nil, errParentMoved
		}
		if parent.ID != parentID {
			continue // an attempt that has lost, whose winner is a parent too
		}
		answer := parent.Answer(j.services.Home.ParentAnswer(j.state.ID, parentID, parent.Ends))
		if answer.Size > len(answer.Start) {
			if err := writeWhole(task.AnswerFile(answer.Path, parent.AnswerText())); err != nil {
				return nil, nil, err
			}
		}
		parent.Round = task.Round{N: parent.Round.N, Changed: parent.Round.Changed}
		parents = append(parents, *parent)
		answers = append(answers, answer)
	}
	return parents, answers, nil
}

func (j job) checkUnmoved(parents []task.State) error {
	for i := range parents {
		now, err := j.readParent(parents[i].ID)
		if err != nil {
			return err
		}
		if now.Status() != api.OK || now.Ends != parents[i].Ends {
			return errParentMoved
		}
	}
	return nil
}

// writeWhole never shows half a file, since another child of the same parent may be reading it.
func writeWhole(file task.TextFile) error {
	draft := file.Path + "." + api.NewID("")
	err := errors.Join(os.MkdirAll(filepath.Dir(draft), 0o700), os.WriteFile(draft, []byte(file.Text), 0o600))
	if err == nil {
		err = os.Rename(draft, file.Path)
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(draft) // it may never have been made
	// Windows replaces no file that is open.
	existing, readErr := os.ReadFile(file.Path)
	if readErr == nil && string(existing) == file.Text {
		return nil
	}
	return api.Fail(api.KindCrash, "store.unwritable", "path", file.Path, "cause", err)
}
