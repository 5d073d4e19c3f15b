package proc

import (
	"encoding/json"

	"de-run/internal/api"
)

// AttributesVar carries a caller's attributes in its environment, and so to whatever is started for that caller.
// Callers that differ in them share no engine. The guard takes the variable out, and gives its child what it says.
const AttributesVar = "DE_RUN_PROCESS"

// attributes are what a process inherits besides its environment.
type attributes struct {
	Umask int `json:"umask"`
	Nice  int `json:"nice"`
	// Limits is keyed by the names in resources.
	Limits map[string]limit `json:"limits"`
	// CPUs is empty where the system has no affinity.
	CPUs []int `json:"cpus,omitempty"`
}

type limit struct {
	Soft uint64 `json:"soft"`
	Hard uint64 `json:"hard"`
}

// attributesIn is nil for a caller that sent none.
func attributesIn(env api.Env) (found *attributes) {
	if json.Unmarshal([]byte(env.Get(AttributesVar)), &found) != nil {
		return nil
	}
	return found
}
