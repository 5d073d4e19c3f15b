package app

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"de-run/internal/api"
	"de-run/internal/home"
)

// The limits on input.
const (
	maxPrompt    = 1 << 20
	maxTasksFile = 16 << 20
	maxTasks     = 1000
	maxParallel  = 6
)

// Text is a prompt: typed, or in File. "-" for either is standard input.
type Text struct{ Typed, File string }

func (a *App) prompt(ctx context.Context, t Text) (string, error) {
	if t.Typed == "-" {
		t.File = "-"
	}
	if t.File == "" {
		return t.Typed, checkPrompt(t.Typed)
	}
	// UTF-16 takes up to twice the bytes.
	text, err := a.readText(ctx, t.File, 2*maxPrompt+2, api.Usage("usage.prompt_size"))
	if err != nil {
		return "", err
	}
	return string(text), checkPrompt(string(text))
}

func checkPrompt(text string) error {
	switch {
	case len(text) > maxPrompt:
		return api.Usage("usage.prompt_size")
	case strings.TrimSpace(text) == "":
		return api.Usage("usage.no_prompt")
	case !utf8.ValidString(text):
		return api.Usage("usage.prompt_encoding")
	}
	return nil
}

// readText reads a file, or standard input for "-", and stops at the limit.
func (a *App) readText(ctx context.Context, path string, limit int64, tooLarge error) ([]byte, error) {
	source, err := a.open(path)
	var raw []byte
	if err == nil {
		defer source.Close()
		// A pipe may never close, and Ctrl-C must still work.
		done := make(chan struct{})
		go func() {
			defer close(done)
			raw, err = io.ReadAll(io.LimitReader(source, limit+1))
		}()
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, api.Usage("usage.file", "file", path, "cause", e.Err)
	}
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge
	}
	return decodeText(raw, path)
}

// open gives standard input out only once.
func (a *App) open(path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(home.Absolute(a.Env, a.Cwd, path))
	}
	stdin := a.Stdin
	if a.Stdin = nil; stdin == nil {
		return nil, api.Usage("usage.stdin")
	}
	return io.NopCloser(stdin), nil
}

// decodeText takes UTF-8, and UTF-16 with the byte order mark that PowerShell writes.
func decodeText(raw []byte, name string) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, api.Usage("usage.encoding", "file", name)
	}
	return text, nil
}
