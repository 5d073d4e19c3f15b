package proc

import "golang.org/x/sys/unix"

func ownNice() int {
	nice, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	if err != nil {
		return 0
	}
	return nice
}

// macOS has no affinity, and Go cannot set its signal mask.

func ownCPUs() []int { return nil }

func setCPUs([]int) {}

func unblockSignals() {}
