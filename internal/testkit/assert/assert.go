// Package assert has the two checks that the tests of every package make.
package assert

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// NoError ends the test if err is set.
func NoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports a difference, and lets the test go on.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}
