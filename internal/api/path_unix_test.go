//go:build unix

package api

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestEverySpellingOfADirectoryHasOneCanonicalForm(t *testing.T) {
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	if err := errors.Join(os.Mkdir(at("Shop"), 0o700), os.Symlink("Shop", at("link"))); err != nil {
		t.Fatal(err)
	}
	shop, err := filepath.EvalSymlinks(at("Shop"))
	if err != nil {
		t.Fatal(err)
	}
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
