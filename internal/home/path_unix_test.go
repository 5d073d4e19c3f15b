//go:build unix

package home

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestEverySpellingOfADirectoryHasOneCanonicalForm(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	assert.NoError(t, errors.Join(os.Mkdir(at("Shop"), 0o700), os.Symlink("Shop", at("link"))))
	shop, err := filepath.EvalSymlinks(at("Shop"))
	assert.NoError(t, err)
	want := map[string]string{"Shop": shop, "link": shop, "link/since/removed": shop + "/since/removed", "SHOP": shop}
	if _, err := os.Stat(at("SHOP")); err != nil {
		want["SHOP"] = filepath.Dir(shop) + "/SHOP" // this volume tells cases apart
	}
	for name, path := range want {
		if got := Canonical(at(name)); got != path {
			t.Errorf("%s is %s, want %s", name, got, path)
		}
	}
}
