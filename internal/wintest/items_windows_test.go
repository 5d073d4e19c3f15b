package wintest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestItemsStayTextInACheck(t *testing.T) {
	c := newCaller(t)
	items := []string{`%PATH% 100%.txt`, `-dash.txt`, `a & echo b ^ (c) !d! 'e'.txt`, `子 目录\文件.txt`}
	assert.NoError(t, os.Mkdir(filepath.Join(c.dir, "子 目录"), 0o700))
	for _, item := range items {
		assert.NoError(t, os.WriteFile(filepath.Join(c.dir, item), nil, 0o600))
	}
	s := decode[api.Snapshot](c, 0, "start", "--wait", "--rounds", "1", "--each", `**\*.txt`, "--prompt", "{} "+says("done"), "--check", role(`echo {} "{}" '{}'`))
	assert.Equal(t, "tasks", len(s.Tasks), len(items))
	for i, task := range s.Tasks {
		assert.Equal(t, "title", task.Title, items[i])
		word := strings.Replace(items[i], "-dash", `.\-dash`, 1)
		assert.Equal(t, task.Check.Command, task.Check.Output, fmt.Sprintf("%q", []string{word, word, word}))
	}
}
