//go:build unix

package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
)

var (
	// today is the binary that is held to the records.
	today string
	// standIn plays the engine for the few commands that need one.
	standIn string
	model   *testkit.Model
)

func TestMain(m *testing.M) {
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "compat")
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "de-run/cmd/de-run", "de-run/internal/testkit/cmd/standin")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-buildvcs=false")
	if out, err := build.CombinedOutput(); err != nil {
		return 1, fmt.Errorf("building: %w\n%s", err, out)
	}
	today = filepath.Join(dir, "de-run")
	standIn = filepath.Join(dir, "standin")
	model = testkit.NewModel()
	defer model.Close()
	return m.Run(), nil
}

// record is the folder that holds what one release did.
type record string

func forEachRelease(t *testing.T, test func(*testing.T, record)) {
	t.Parallel()
	entries, err := os.ReadDir("testdata")
	assert.NoError(t, err)
	if len(entries) == 0 {
		t.Fatal("no release is pinned")
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) { test(t, record(filepath.Join("testdata", entry.Name()))) })
	}
}

func (r record) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(string(r), name))
	assert.NoError(t, err)
	if len(content) == 0 {
		t.Fatalf("%s of %s is empty", name, r)
	}
	return string(content)
}

func (r record) write(t *testing.T, name, content string) {
	t.Helper()
	assert.NoError(t, os.WriteFile(filepath.Join(string(r), name), []byte(content), 0o644))
}

// decodeAll reads a stream of JSON values.
func decodeAll[T any](text string) ([]T, error) {
	var values []T
	decoder := json.NewDecoder(bytes.NewBufferString(text))
	for {
		var value T
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// encodeAll writes one value on each line.
func encodeAll[T any](t *testing.T, values ...T) string {
	t.Helper()
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		assert.NoError(t, encoder.Encode(value))
	}
	return text.String()
}

func prompt(replies ...testkit.Reply) string { return model.Script(replies...).Prompt }
