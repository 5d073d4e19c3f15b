package task

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestRefusedWritesAddUpToALimit(t *testing.T) {
	refusal := func(path int) api.Message { return api.NewMessage("refused", "paths", path) }
	other := api.NewMessage("other")
	state := afterEvents(
		WritesRefused{[]api.Message{other, refusal(1)}}, WritesRefused{[]api.Message{refusal(2)}}, WritesRefused{[]api.Message{refusal(1)}})
	assert.Equal(t, "with a repeat", state.Warnings, []api.Message{other, refusal(2), refusal(1)})

	many := []api.Message{other}
	for path := range maxRefusalsKept + 2 {
		many = append(many, refusal(path))
	}
	assert.Equal(t, "past the limit", afterEvents(WritesRefused{many}).Warnings, append([]api.Message{other}, many[3:]...))
}
