package chaos

import (
	"time"

	"golang.org/x/sys/unix"

	"de-run/internal/proc"
)

var disturbancesOfThisSystem = []disturbance{{name: "a full disk", victim: proc.RoleSupervisor, strike: fillDisk, fillsDisk: true}}

// fillDisk lets the supervisor, and the git that it runs, write no byte to any file. Unlike a real full disk, no reserve helps.
func fillDisk(_ *batchRunner, victims []int, lasting time.Duration) {
	for _, victim := range victims {
		var before unix.Rlimit
		// A victim may have ended meanwhile.
		if unix.Prlimit(victim, unix.RLIMIT_FSIZE, nil, &before) == nil {
			_ = unix.Prlimit(victim, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: before.Max}, nil)
			defer func() { _ = unix.Prlimit(victim, unix.RLIMIT_FSIZE, &before, nil) }()
		}
	}
	time.Sleep(lasting)
}
