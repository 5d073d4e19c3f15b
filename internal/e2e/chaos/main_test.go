// Package chaos has callers start, redirect and cancel tasks at random while their
// processes are killed or frozen and their disk is full, and then holds what de-run said against what the model saw.
package chaos

import (
	"flag"
	"testing"

	kit "de-run/internal/testkit"
	"de-run/internal/testkit/harness"
)

var (
	taskCount   = flag.Int("tasks", len(disturbances)*batchSize, "how many tasks to run")
	laneCount   = flag.Int("lanes", 4, "how many homes are at work at once; on the real engines there is one for each")
	seed        = flag.Uint64("seed", 1, "decides what the callers do; the timing is the machine's")
	realEngines = flag.Bool("real", false, "run on the real engines, and not on the stand-in")

	suite *harness.Suite
	model *kit.Model
)

func TestMain(m *testing.M) {
	harness.Main(m, func(s *harness.Suite) {
		suite = s
		model = s.Model
	})
}

// engines has one engine for each product.
func engines() []kit.Engine {
	if *realEngines {
		return []kit.Engine{kit.DevEco, kit.OpenCode}
	}
	return []kit.Engine{suite.StandIn.Playing(kit.DevEco), suite.StandIn.Playing(kit.OpenCode)}
}
