package proc

import (
	"fmt"
	"slices"
	"strings"
)

// Seatbelt is the sandbox of macOS. This file only writes a command line, so it is tested on any system.

// seatbeltProgram is named by its whole path, since the task's PATH may lead to a writable place.
const seatbeltProgram = "/usr/bin/sandbox-exec"

// seatbeltProfileStart refuses every write but those to devices that hold nobody's data. The last rule that matches wins.
const seatbeltProfileStart = `(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")
  (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (regex #"^/dev/ttys[0-9]+$") (regex #"^/dev/fd/[0-9]+$"))
`

// seatbeltCommand runs argv with only the given places writable. Each path is a parameter, so none can be read as a part of the profile.
func seatbeltCommand(writable, argv []string) []string {
	var profile strings.Builder
	profile.WriteString(seatbeltProfileStart)
	var parameters []string
	for i, place := range writable {
		name := fmt.Sprintf("WRITABLE_%d", i)
		fmt.Fprintf(&profile, "(allow file-write* (subpath (param %q)))\n", name)
		parameters = append(parameters, "-D"+name+"="+place)
	}
	return slices.Concat([]string{seatbeltProgram, "-p", profile.String()}, parameters, []string{"--"}, argv)
}
