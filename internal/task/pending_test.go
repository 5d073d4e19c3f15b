package task

import (
	"strings"
	"testing"
	"time"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

func TestPendingTextHasALimit(t *testing.T) {
	state, _ := New("task_1_1", api.Spec{}, "first", time.Time{})
	half := strings.Repeat("x", maxPendingBytes/2)
	isTaken := func(verb api.Verb) bool {
		var effects []Effect
		state, effects = Apply(state, time.Time{}, Commanded{api.Command{Verb: verb, Text: half}}, timing.Task{})
		return effects[len(effects)-1].(Confirm).Receipt.Fault == nil
	}
	assert.Equal(t, "taken", []bool{isTaken(api.Queue), isTaken(api.Queue), isTaken(api.Send)}, []bool{true, false, true})
}
