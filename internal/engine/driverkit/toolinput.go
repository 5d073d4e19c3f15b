package driverkit

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// ReadableInput has a line for each field, with a string as it is and not as JSON. The shortest
// go first, so that the cut of a file's content cannot hide the file's name.
func ReadableInput(raw json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(raw, &fields) != nil {
		return string(raw)
	}
	var lines []string
	for key, value := range fields {
		text := string(value)
		_ = json.Unmarshal(value, &text) // any other value stays JSON
		lines = append(lines, key+": "+text)
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return strings.Join(lines, "\n")
}
