package turns

import (
	"de-run/internal/sched"
)

// What an engine is taken to need, in MB: with its guard and one directory at work, and for each further directory.
const (
	EngineMB    = 600
	DirectoryMB = 30
)

func memoryClaim(budgetMB, neededMB int) []sched.Claim {
	return []sched.Claim{{Counter: "memory", Limit: budgetMB, Units: neededMB, FirstOfDepthFits: true}}
}

// EngineRoom is the memory for one engine process, for as long as it lives. Each depth may have one engine
// whatever the budget, or parents could use it all up and wait for children that need one more.
func (d *Dispenser) EngineRoom(depth, budgetMB int) *Turn {
	return d.request(sched.Requested{Depth: depth, Claims: memoryClaim(budgetMB, EngineMB)})
}

// DirectoryRoom counts the memory of one more directory in an engine. It is granted at once, since a new engine would need more.
func (d *Dispenser) DirectoryRoom(depth, budgetMB int) *Turn {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hold(sched.Held{Depth: depth, Claims: memoryClaim(budgetMB, DirectoryMB)})
}
