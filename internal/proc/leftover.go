package proc

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/timing"
)

// Description is what can be read of a process. What cannot be read is empty.
type Description struct {
	Identity
	Name, Program, Dir string
	Args               []string
	Env                api.Env
}

// StartedBetween is as exact as the system's record of creation times.
func (id Identity) StartedBetween(from, to time.Time) bool {
	return id.startedAfter(from) && id.Created <= to.UnixMilli()+clockSlack
}

func descriptionOf(pid int) Description {
	p := processOf(pid)
	d := Description{Identity: identify(pid)}
	d.Name, _ = p.Name()
	d.Program, _ = p.Exe()
	d.Dir, _ = p.Cwd()
	d.Args, _ = p.CmdlineSlice()
	d.Env, _ = p.Environ()
	d.Tag = d.Env.Get(TagVar)
	return d
}

// Choice says which processes EndChosen ends.
type Choice struct {
	// TagPrefix starts the tag of every process that IsChosen is asked about.
	TagPrefix string
	IsChosen  func(Description) bool
	// IsSpared saves a process and its descendants, even below a chosen one.
	IsSpared func(Description) bool
}

// EndChosen kills the chosen processes with their descendants. A nil error is proof that they are gone.
func EndChosen(choice Choice, limits timing.Proc) error {
	deadline := time.Now().Add(limits.Kill)
	var known []Identity
	for {
		var err error
		known, err = choice.find(known)
		if err != nil || len(known) == 0 {
			return err
		}
		for _, p := range known {
			_ = processOf(p.PID).Kill() // the next pass shows whether it worked
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d does not end", known[0].PID)
		}
		time.Sleep(limits.KillPoll)
	}
}

// find lists the living processes that are chosen or known, and their descendants, less the spared ones.
func (c Choice) find(known []Identity) ([]Identity, error) {
	found, err := withDescendants(func(p Identity, _ int) bool {
		hasPrefix := strings.HasPrefix(tagOf(p.PID), c.TagPrefix)
		return p.isAmong(known) || hasPrefix && c.IsChosen(descriptionOf(p.PID))
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(p Identity) bool { return !p.Alive() || c.hasSparedAncestor(p.PID, parents) }), nil
}

// hasSparedAncestor looks at the process and at those above it, as far as they have the prefix.
func (c Choice) hasSparedAncestor(pid int, parents map[int]int) bool {
	// Windows keeps a dead parent's ID, so the parents may form a loop.
	for range len(parents) {
		if c.IsSpared(descriptionOf(pid)) {
			return true
		}
		pid = parents[pid]
		if pid == 0 || !strings.HasPrefix(tagOf(pid), c.TagPrefix) {
			break
		}
	}
	return false
}
