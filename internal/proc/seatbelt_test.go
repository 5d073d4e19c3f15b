package proc

import (
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestPathsStayOutOfTheSeatbeltProfile(t *testing.T) {
	const odd = "/a \"b\")) (allow default)\n\\c=d"
	command := seatbeltCommand([]string{"/project", odd}, []string{"/bin/sh", "-c", "true"})
	profile := command[2]
	assert.Equal(t, "the command", command, []string{
		"/usr/bin/sandbox-exec", "-p", profile, "-DWRITABLE_0=/project", "-DWRITABLE_1=" + odd, "--", "/bin/sh", "-c", "true",
	})
	assert.Equal(t, "writes are denied first", strings.HasPrefix(profile, "(version 1)\n(allow default)\n(deny file-write*)\n"), true)
	assert.Equal(t, "what follows the devices", strings.TrimPrefix(profile, seatbeltProfileStart),
		"(allow file-write* (subpath (param \"WRITABLE_0\")))\n(allow file-write* (subpath (param \"WRITABLE_1\")))\n")
	assert.Equal(t, "brackets", strings.Count(profile, "("), strings.Count(profile, ")"))
}
