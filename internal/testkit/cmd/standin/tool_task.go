package main

import (
	"context"
	"errors"
	"fmt"
)

type taskInput struct {
	Description, Prompt string
	Agent               string `json:"subagent_type"`
	Background          bool
}

// runTask hands a prompt to a child session.
func runTask(ctx context.Context, c call, input taskInput) (string, error) {
	r := c.round
	if err := c.permit(ctx, "task", input.Agent); err != nil {
		return "", err
	}
	if _, found := r.instance.agent(input.Agent); !found {
		return "", fmt.Errorf("unknown agent type: %s", input.Agent)
	}
	if input.Background && r.engine.product.getenv("EXPERIMENTAL_BACKGROUND_SUBAGENTS") != "true" {
		return "", errors.New("background subagents are not enabled")
	}
	child := r.engine.createSession(session{
		ParentID: r.session.ID, Title: input.Description, Directory: r.session.Directory, Permission: r.session.Permission.forChild(),
	})
	c.part.State.Metadata = toolMetadata{SessionID: child.ID, Background: input.Background}
	r.engine.savePart(c.part)
	done := r.engine.prompt(r.instance, child, prompt{Model: r.prompt.Model, Agent: input.Agent, Parts: []part{{Type: partText, Text: input.Prompt}}})
	// An abort of the parent misses a child that started just after it.
	if ctx.Err() != nil {
		r.engine.abort(child.ID)
	}
	if done == nil {
		return "", errors.New("the child did not take its prompt")
	}
	if input.Background {
		go r.engine.wakeParent(r.instance, child, prompt{Model: r.prompt.Model, Agent: r.prompt.Agent}, done)
		return "Background task " + child.ID + " has started.", nil
	}
	<-done
	last := r.engine.lastMessage(child.ID)
	// DevEco gives the parent of a child that failed an empty result, and no error.
	if last.Info.Error != nil && (!r.engine.product.isDevEco() || ctx.Err() != nil) {
		return "", last.Info.Error
	}
	return last.text(), nil
}

// wakeParent gives the result of a background child to its parent, as a new prompt.
func (e *engine) wakeParent(in *instance, child session, wake prompt, childDone <-chan struct{}) {
	<-childDone
	last := e.lastMessage(child.ID)
	wasAborted := last.Info.Error != nil && last.Info.Error.Name == errorAborted
	parent, found := e.store.session(child.ParentID)
	if wasAborted || !found {
		return
	}
	wake.Parts = []part{{Type: partText, Synthetic: true, Text: "Background task " + child.ID + " completed:\n" + last.text()}}
	e.prompt(in, parent, wake)
}
