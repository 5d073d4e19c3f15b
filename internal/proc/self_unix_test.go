//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestAProgramThatWasRemovedIsCopiedFromItsOpenFile(t *testing.T) {
	installed := filepath.Join(t.TempDir(), "de-run")
	assert.NoError(t, os.WriteFile(installed, []byte("program"), 0o700))
	held, err := os.Open(installed)
	assert.NoError(t, err)
	defer held.Close()
	assert.NoError(t, os.Remove(installed))
	for range 2 {
		path, remove, err := temporaryCopy(held)
		assert.NoError(t, err)
		content, err := os.ReadFile(path)
		assert.NoError(t, err)
		assert.Equal(t, "content", string(content), "program")
		assert.Equal(t, "it can be run", IsOnPath("de-run", ".", filepath.Dir(path)), true)
		remove()
		assert.Equal(t, "it stays", IsOnPath("de-run", filepath.Dir(path), "/"), false)
	}
}
