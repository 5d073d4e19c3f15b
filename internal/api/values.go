package api

import (
	"bytes"
	"encoding/json"
	"time"
)

// Marshal returns one line of JSON, with a newline at its end, and leaves <, > and & unescaped.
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

// Value returns what p points at, or the zero value for nil.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// Clip shortens text to at most n characters, the last an ellipsis.
func Clip(text string, n int) string {
	count := 0
	previousStart := 0
	for start := range text {
		count++
		if count > n {
			return text[:previousStart] + "…"
		}
		previousStart = start
	}
	return text
}

// Seconds is a time as JSON shows it: seconds since 1970.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Time is the reverse of Seconds.
func Time(seconds float64) time.Time { return time.UnixMicro(int64(seconds * 1e6)) }
