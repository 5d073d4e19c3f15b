package view

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestEveryCommandOutsideTheCatalogueCanBeReworded(t *testing.T) {
	files, err := filepath.Glob("*.go")
	assert.NoError(t, err)
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		assert.NoError(t, err)
		for _, line := range regexp.MustCompile(`.*"de-run [a-z].*`).FindAllString(string(source), -1) {
			if !strings.Contains(line, ".Command(") {
				t.Errorf("%s: pass this command through Messages.Command, so that mcp --text gives it as a tool call:\n%s", file, line)
			}
		}
	}
}
