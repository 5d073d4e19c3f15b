package home

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestAMemoryBudgetNeedsAUnit(t *testing.T) {
	for text, want := range map[string]int{"": 0, "1M": 1, "1500mb": 1500, "2.5G": 2560, "4 GiB": 4096} {
		got, err := MemoryBudgetOf(api.Env{"DE_RUN_MEMORY=" + text})
		assert.NoError(t, err)
		assert.Equal(t, text, got, want)
	}
	for _, text := range []string{"4", "0G", "-1G", "G", "1e3M", "50%", "9999999999999999999G"} {
		_, err := ReadSettings(api.Env{"DE_RUN_HOME=state", "DE_RUN_MEMORY=" + text}, t.TempDir())
		assert.Equal(t, text, api.Value(api.AsFault(err, api.KindCrash, "")).Code, "usage.memory")
	}
}
