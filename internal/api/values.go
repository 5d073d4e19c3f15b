package api

import (
	"bytes"
	"encoding/json"
)

// Marshal is JSON on one line, with its end, that leaves <, > and & as they are.
func Marshal(value any) ([]byte, error) {
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return raw.Bytes(), err
}

// OrNull is nil for a zero value, which JSON then shows as null.
func OrNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Value is the reverse of OrNull.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// Clip shortens text to at most n characters, the last an ellipsis.
func Clip(text string, n int) string {
	count, last := 0, 0
	for i := range text {
		if count++; count > n {
			return text[:last] + "…"
		}
		last = i
	}
	return text
}
