package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf16"

	"de-run/internal/api"
)

// JSON encodes a value as raw UTF-8, indented or on one line, with no control code left in it.
func JSON(value any, indent bool) (string, error) {
	raw, err := api.Marshal(value)
	if err != nil {
		return "", err
	}
	if indent {
		var indented bytes.Buffer
		if err := json.Indent(&indented, raw, "", "  "); err != nil {
			return "", err
		}
		raw = indented.Bytes()
	}
	var out strings.Builder
	out.Grow(len(raw))
	for _, c := range string(raw) {
		if c == '\n' || !isControl(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}

// JSONLines encodes each value on a line of its own.
func JSONLines[T any](values []T) (string, error) {
	var lines strings.Builder
	for _, value := range values {
		line, err := JSON(value, false)
		if err != nil {
			return "", err
		}
		lines.WriteString(line)
	}
	return lines.String(), nil
}
