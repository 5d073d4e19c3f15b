package mcp

import (
	"encoding/json"
	"maps"
	"slices"
)

// taskKeys are the keys of one task, or the defaults, as the caller wrote them.
type taskKeys map[string]json.RawMessage

// rivalKeys give one thing in two ways. A task's own key replaces the default in either.
var rivalKeys = [][]string{{"prompt", "prompt_file"}, {"timeout", "round_timeout"}}

// UnmarshalJSON gives each task the defaults that it has no key of its own for.
func (in *startInput) UnmarshalJSON(raw []byte) error {
	type plainInput startInput
	if err := decodeStrictly(raw, (*plainInput)(in)); err != nil || len(in.Defaults) == 0 {
		return err
	}
	var given struct{ Tasks []taskKeys }
	if err := json.Unmarshal(raw, &given); err != nil {
		return err
	}
	for i, own := range given.Tasks {
		merged, err := json.Marshal(own.over(in.Defaults))
		if err != nil {
			return err
		}
		if err := in.Tasks[i].UnmarshalJSON(merged); err != nil {
			return err
		}
	}
	return nil
}

// has is false for a null, which is a key left out.
func (own taskKeys) has(key string) bool { return own[key] != nil && string(own[key]) != "null" }

// over returns the defaults with a task's own keys on top.
func (own taskKeys) over(defaults taskKeys) taskKeys {
	merged := maps.Clone(defaults)
	for _, rivals := range rivalKeys {
		if slices.ContainsFunc(rivals, own.has) {
			maps.DeleteFunc(merged, func(key string, _ json.RawMessage) bool { return slices.Contains(rivals, key) })
		}
	}
	for key, value := range own {
		if own.has(key) {
			merged[key] = value
		}
	}
	// As in a tasks file, a task's own files and locks cannot displace those that were meant for every task.
	for _, key := range []string{"file", "lock"} {
		if own.has(key) && defaults.has(key) {
			merged[key] = joinLists(asList(defaults[key]), asList(own[key]))
		}
	}
	return merged
}

// joinLists returns a value that is no list as it is, for the decoder to refuse.
func joinLists(first, second json.RawMessage) json.RawMessage {
	var joined []json.RawMessage
	for _, value := range []json.RawMessage{first, second} {
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			return value
		}
		joined = append(joined, list...)
	}
	raw, _ := json.Marshal(joined) // its parts were decoded from JSON
	return raw
}
