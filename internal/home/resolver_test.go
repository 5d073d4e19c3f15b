package home

import (
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestAResolverAgreesWithCanonical(t *testing.T) {
	top := t.TempDir()
	assert.NoError(t, os.MkdirAll(filepath.Join(top, "real", "sub"), 0o700))
	for link, target := range map[string]string{"link": "real/sub", "real/sub/up": "..", "dangling": "absent", "loop": "loop"} {
		assert.NoError(t, os.Symlink(target, filepath.Join(top, link)))
	}
	resolver := Resolver{}
	for _, name := range []string{"real", "link", "link/up/sub", "link/up/absent/a", "link/absent", "dangling", "dangling/a", "loop/a", "link"} {
		path := filepath.Join(top, name)
		assert.Equal(t, name, resolver.Canonical(path), Canonical(path))
	}
}
