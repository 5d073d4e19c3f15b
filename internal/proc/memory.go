package proc

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// UsableMemory is the bytes that this process and its children may use: the machine's, or fewer if a cgroup says so.
// It is 0 if the machine's memory cannot be read.
func UsableMemory() uint64 {
	machine, err := mem.VirtualMemory()
	if err != nil {
		return 0
	}
	return min(machine.Total, cgroupMemoryLimit(os.DirFS("/")))
}

// cgroupMemoryLimit is the lowest limit of this process's cgroups, in either version. With none, it is the largest number.
func cgroupMemoryLimit(root fs.FS) uint64 {
	limit := uint64(math.MaxUint64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has cgroups
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		switch {
		case controllers == "":
			limit = min(limit, lowestUpFrom(root, "sys/fs/cgroup", group, "memory.max"))
		case slices.Contains(strings.Split(controllers, ","), "memory"):
			limit = min(limit, lowestUpFrom(root, "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"))
		}
	}
	return limit
}

// lowestUpFrom reads a file of a group and of each group above it, whose limits bind too.
// That also finds the limit in a container, which sees its own group at the top of the mount.
func lowestUpFrom(root fs.FS, mount, group, file string) uint64 {
	lowest := uint64(math.MaxUint64)
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		text, _ := fs.ReadFile(root, path.Join(mount, group, file)) // a group with no limit has no file, or the word max
		limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64)
		if err == nil {
			lowest = min(lowest, limit)
		}
		if group == "/" {
			return lowest
		}
	}
}
