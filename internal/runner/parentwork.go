package runner

import (
	"context"

	"de-run/internal/task"
)

// takeParentsWork does what a child needs of its parents' files. The parents are all ok, and in the order of Spec.After.
// It runs before the child has a slot, and may run again after a stop, a crash or a parent's new round. The text
// that it returns goes below the parents' answers. An error fails the child unsent, and a retry comes here again.
func (j job) takeParentsWork(_ context.Context, _ []task.State) (task.HandedOver, error) {
	return task.HandedOver{}, nil
}
