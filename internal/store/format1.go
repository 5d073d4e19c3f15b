package store

import (
	"encoding/json"
	"strings"
)

// keyTree maps each key of a JSON object to the keys below it. Below a nil entry, anything may stand.
type keyTree map[string]keyTree

func keysNamed(names string) keyTree {
	tree := keyTree{}
	for name := range strings.FieldsSeq(names) {
		tree[name] = nil
	}
	return tree
}

func (t keyTree) with(name string, below keyTree) keyTree {
	t[name] = below
	return t
}

// format1Keys are the keys of a task's state that the first release knows. This list never changes.
func format1Keys() keyTree {
	spec := keysNamed(`dir title name project origin session model agent timeout parallel
		read_only worktree setup check rounds schema max_steps max_tokens ask`).
		with("engine", keysNamed("name path"))
	fault := keysNamed("kind code args engine").with("where", keysNamed("code args"))
	prompt := keysNamed("text source")
	step := keysNamed("task_id n round kind child tool text state exit_code error at")
	report := keysNamed("message_id text answer complete finish actions tokens spins upstream idle_since abort refused").
		with("activity", keysNamed("repeated repeats").with("calls", step)).
		with("retry", keysNamed("attempt message next rate_limited")).
		with("fault", fault)
	round := keysNamed("n model model_source anchor mark started_at ended_at status output").
		with("prompt", prompt).
		with("report", report).
		with("fault", fault).
		with("changed", keysNamed("path status additions deletions from")).
		with("check", keysNamed("command exit_code output"))
	return keysNamed(`id stage outcome ends halt has_slot session open checks resends tried unwanted
		hold_until stalled discarded updated_at`).
		with("spec", spec).
		with("fault", fault).
		with("pending", prompt).
		with("commands", keysNamed("id task_id verb text")).
		with("asks", keysNamed("id kind text options redirect")).
		with("round", round)
}

// format1SafeKeys adds the keys that are only shown, so that a task runs the same if the first release drops them.
func format1SafeKeys() keyTree {
	keys := format1Keys().with("warnings", nil).with("wait", nil)
	keys["round"]["report"].with("consumption", nil)
	keys["round"]["report"]["activity"]["calls"].with("last_lines", nil)
	keys["asks"].with("only_options", nil) // an ask lasts only as long as the supervisor that stored it
	return keys
}

func (t keyTree) coversJSON(text string) (bool, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // a schema or an answer may hold a number that no float can
	var value any
	if err := decoder.Decode(&value); err != nil {
		return false, err
	}
	return t.covers(value), nil
}

// covers reports whether the tree has every key of an object, or of each object in a list.
func (t keyTree) covers(value any) bool {
	if t == nil {
		return true
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if !t.covers(item) {
				return false
			}
		}
	case map[string]any:
		for key, item := range value {
			below, known := t[key]
			if !known || !below.covers(item) {
				return false
			}
		}
	}
	return true
}
