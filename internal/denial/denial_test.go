package denial

import (
	"fmt"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestPathsAreFoundInEachProgramsWords(t *testing.T) {
	for line, want := range map[string][]string{
		"bash: line 1: /a b/c: Permission denied":                             {"/a b/c"},
		"bash: a.txt: Permission denied":                                      {"a.txt"},
		"sh: 1: cannot create /a/b: Permission denied":                        {"/a/b"},
		"sh: 1: cannot create out: Permission denied":                         {"out"},
		"zsh:1: permission denied: /a/b":                                      {"/a/b"},
		"sed: couldn't open temporary file /a/sedX1: Permission denied":       {"/a/sedX1"},
		"mkdir: cannot create directory ‘/a/b’: Permission denied":            {"/a/b"},
		"mv: cannot move 'a' to '/b/a': Permission denied":                    {"a", "/b/a"},
		"fatal: Unable to create '/r/.git/index.lock': Permission denied":     {"/r/.git/index.lock"},
		"error: could not lock config file /h/.gitconfig: Permission denied":  {"/h/.gitconfig.lock"},
		"go: creating work dir: mkdir /tmp/go-build1: permission denied":      {"/tmp/go-build1"},
		"Error: EACCES: permission denied, open '/a/b'":                       {"/a/b"},
		"PermissionError: [Errno 13] Permission denied: '/a/b'":               {"/a/b"},
		"java.io.FileNotFoundException: /a/b (Permission denied)":             {"/a/b"},
		"touch: /a/b: Operation not permitted":                                {"/a/b"},
		"touch: 无法创建 '/a/b': 权限不够":                                            {"/a/b"},
		"git@host: Permission denied (publickey).":                            nil,
		"mount: permission denied":                                            nil,
		`src/a.go:12: return errors.New("open /a: permission denied")`:        nil,
		"cat: /a/b: No such file or directory":                                nil,
		"bash: /" + strings.Repeat("a", maxLineBytes) + ": Permission denied": nil,
	} {
		assert.Equal(t, line, Paths("before\n"+line+"\r\nafter"), want)
	}
}

func TestAProgramThatIsNotExecutableIsNoDeniedWrite(t *testing.T) {
	const output = "bash: line 1: ./gradlew: Permission denied\nbash: line 1: out.txt: Permission denied\n"
	for command, want := range map[string][]string{
		"./gradlew test; echo x >out.txt":        {"out.txt"},
		"(A=1 ./gradlew | tail) && cat >out.txt": {"out.txt"},
		"echo x >./gradlew; echo x >out.txt":     {"./gradlew", "out.txt"},
		"./gradlew 'unclosed":                    {"./gradlew", "out.txt"},
	} {
		assert.Equal(t, command, PathsOfCommand(command, output), want)
	}
}

func TestManyDenialsAreBounded(t *testing.T) {
	var output strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&output, "rm: cannot remove '/a/%d': Permission denied\n", i)
	}
	assert.Equal(t, "paths", len(Paths(output.String())), maxPaths)
}
