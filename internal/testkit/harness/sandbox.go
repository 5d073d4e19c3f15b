package harness

import (
	"os"
	"path/filepath"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

// ReadyForSandbox keeps the temporary folder of confined tasks among the test's own files. It needs a private home.
func (c Caller) ReadyForSandbox() Caller {
	c.T.Helper()
	// A sandbox opens the engine's folders under DevEco's name, but the build that plays DevEco writes under its own.
	if c.Home.Engine.IsReal() && c.Home.Engine.Name == testkit.DevEco.Name {
		for _, parent := range []string{".local/share", ".local/state", ".cache"} {
			own := filepath.Join(c.Home.Dir, parent, testkit.OpenCode.Name)
			assert.NoError(c.T, os.MkdirAll(own, 0o700))
			assert.NoError(c.T, os.Symlink(own, filepath.Join(c.Home.Dir, parent, testkit.DevEco.Name)))
		}
	}
	return c.WithEnv("TMPDIR=" + c.InNewDir("t").Dir)
}
