package proc

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// startTimeOf is the zero time for a process that is gone. It goes by the process's age, since a creation time can be a second off.
func startTimeOf(pid int) time.Time {
	// The field is counted from the one after the program's name, and holds hundredths of a second since boot.
	const startField, ticksPerSecond = 19, 100
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= startField {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(string(fields[startField]), 10, 64) // the kernel writes a number
	return bootTime().Add(time.Duration(ticks) * (time.Second / ticksPerSecond))
}

// bootTime takes the closest of a few readings, since the thread can be held up between the two clocks.
func bootTime() (boot time.Time) {
	for range 3 {
		var sinceBoot unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // every kernel that Go runs on has this clock
		reading := time.Now().Round(0).Add(-time.Duration(sinceBoot.Nano()))
		if boot.IsZero() || reading.Before(boot) {
			boot = reading
		}
	}
	return boot
}
