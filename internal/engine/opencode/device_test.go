package opencode

import (
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestWhichEnginesPassDeniesToChildren(t *testing.T) {
	for build, want := range map[string]bool{
		"deveco 0.1.0": false, "deveco 0.1.2": true, "deveco 0.2.6": true,
		"opencode 1.4.0": false, "opencode 1.15.5": false, "opencode 1.17.11": true, "opencode 1.100.0": true,
	} {
		product, version, _ := strings.Cut(build, " ")
		assert.Equal(t, build, childrenInheritDenies(product, version), want)
	}
}
