package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"de-run/internal/api"
	"de-run/internal/schema"
)

const (
	maxPromptBytes = 1 << 20
	// A prompt file may be in UTF-16, which takes up to twice the bytes, and a byte order mark.
	maxPromptFileBytes = 2*maxPromptBytes + 2
	maxSchemaBytes     = 1 << 20
)

// PromptSource is a prompt's Text, or the File that holds it. "-" for either means standard input.
type PromptSource struct{ Text, File string }

func (a *App) readPrompt(ctx context.Context, source PromptSource) (string, error) {
	if source.Text == "-" {
		source.File = "-"
	}
	if source.File == "" {
		return source.Text, checkPrompt(source.Text)
	}
	text, err := a.readText(ctx, source.File, maxPromptFileBytes, api.Usage("usage.prompt_size"))
	if err != nil {
		return "", err
	}
	return string(text), checkPrompt(string(text))
}

func checkPrompt(text string) error {
	switch {
	case len(text) > maxPromptBytes:
		return api.Usage("usage.prompt_size")
	case strings.TrimSpace(text) == "":
		return api.Usage("usage.no_prompt")
	case !utf8.ValidString(text):
		return api.Usage("usage.prompt_encoding")
	}
	return nil
}

// readSchema takes a schema or, as a JSON string, the text or the path of one. It returns the schema once it is known to be usable.
func (a *App) readSchema(ctx context.Context, raw json.RawMessage) (json.RawMessage, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	var pathOrText string
	if json.Unmarshal(raw, &pathOrText) == nil {
		var err error
		raw, err = a.parseSchema(ctx, pathOrText)
		if err != nil {
			return nil, err
		}
	}
	if len(raw) > maxSchemaBytes {
		return nil, api.Usage("usage.schema_size", "file", "schema")
	}
	prepared, err := schema.Prepare(raw)
	if err != nil {
		return nil, api.Usage("usage.schema", "cause", err)
	}
	return prepared, nil
}

func (a *App) parseSchema(ctx context.Context, pathOrText string) (json.RawMessage, error) {
	name, text := "schema", []byte(pathOrText)
	if !a.isJSONInPlaceOfPath(pathOrText) {
		name = pathOrText
		var err error
		text, err = a.readText(ctx, name, maxSchemaBytes, api.Usage("usage.schema_size", "file", name))
		if err != nil {
			return nil, err
		}
	}
	body, _ := withoutFence(withUnixLineEnds(text))
	value, err := parseLenientJSON(body, name)
	if err != nil {
		return nil, err
	}
	return value.Pack(), nil
}

// isJSONInPlaceOfPath is false for the name of a file that exists, whatever it begins with.
func (a *App) isJSONInPlaceOfPath(text string) bool {
	if strings.IndexAny(strings.TrimSpace(text), "{[") != 0 {
		return false
	}
	_, err := os.Stat(a.absolutePath(text))
	return err != nil
}

// readText reads a file, or standard input for "-", and returns tooLarge if it has more than maxBytes.
func (a *App) readText(ctx context.Context, path string, maxBytes int64, tooLarge error) ([]byte, error) {
	raw, err := a.readBytes(ctx, path, maxBytes+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, api.Usage("usage.file", "file", api.Clip(path, 300), "cause", pathErr.Err)
	}
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > maxBytes {
		return nil, tooLarge
	}
	return decodeText(raw, path)
}

func (a *App) readBytes(ctx context.Context, path string, maxBytes int64) ([]byte, error) {
	open, err := a.inputOpener(path)
	if err != nil {
		return nil, err
	}
	// A named pipe may never open, and any pipe may never close, while Ctrl-C must still work.
	var raw []byte
	done := make(chan error, 1)
	go func() {
		source, err := open()
		if err == nil {
			defer source.Close()
			raw, err = io.ReadAll(io.LimitReader(source, maxBytes))
		}
		done <- err
	}()
	select {
	case err := <-done:
		return raw, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// inputOpener returns what opens a file, or standard input. Standard input can be had only once.
func (a *App) inputOpener(path string) (func() (io.ReadCloser, error), error) {
	// Under its other names, standard input would be read even where it carries MCP's messages.
	isStdin := slices.Contains([]string{"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}, path)
	if !isStdin {
		return func() (io.ReadCloser, error) { return os.Open(a.absolutePath(path)) }, nil
	}
	if a.Stdin == nil {
		return nil, api.Usage("usage.stdin")
	}
	stdin := io.NopCloser(a.Stdin)
	a.Stdin = nil
	return func() (io.ReadCloser, error) { return stdin, nil }, nil
}

// decodeText takes UTF-8, and UTF-16 with the byte order mark that PowerShell writes.
func decodeText(raw []byte, fileName string) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, api.Usage("usage.encoding", "file", fileName)
	}
	return text, nil
}
